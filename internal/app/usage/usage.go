// Package usage says how agents use each tool: how often, how well and at what cost in tokens.
package usage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/caller"
	"github.com/mcpvigil/mcpvigil/internal/store/database"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
	"github.com/mcpvigil/mcpvigil/record"
)

// bytesPerToken is the usual rule of thumb for English and JSON.
const bytesPerToken = 4

func tokens(size int64) int64 { return (size + bytesPerToken - 1) / bytesPerToken }

// Query selects live tool calls. Only the times are required.
type Query struct {
	Target, Tool string
	User         caller.Selector
	Since, Until time.Time
	// Step is the length of a point. It is raised if there would be too many.
	Step time.Duration
	// Targets are those whose listed tools are wanted, called or not.
	Targets []string
	// Approved returns a target's tool definitions, for when no listing is recorded.
	Approved func(target string) [][]byte
}

// Usage answers a Query. Tokens are estimates, and leave out images, audio and files.
type Usage struct {
	Since        time.Time `json:"since"`
	Until        time.Time `json:"until"`
	StepSeconds  int64     `json:"step_seconds"`
	Calls        int64     `json:"calls"`
	Errors       int64     `json:"errors"`
	Users        int       `json:"users"`
	ResultBytes  int64     `json:"result_bytes"`
	ResultTokens int64     `json:"result_tokens"`
	// Tools has the most called first.
	Tools        []Tool    `json:"tools"`
	Targets      []Target  `json:"targets"`
	Arguments    []Mistake `json:"arguments"`
	Loops        []Loop    `json:"loops"`
	LoopsOmitted int       `json:"loops_omitted,omitempty"`
	Series       []Point   `json:"series"`
}

// Tool is the use of one tool. Each round of an input_required exchange is a call.
type Tool struct {
	Target    string `json:"target"`
	Name      string `json:"name"`
	Calls     int64  `json:"calls"`
	Errors    int64  `json:"errors"`
	Cancelled int64  `json:"cancelled"`
	Users     int    `json:"users"`
	// Failures divides Errors by outcome.
	Failures       map[record.Outcome]int64 `json:"failures"`
	MeanMS         float64                  `json:"mean_ms"`
	P50MS          float64                  `json:"p50_ms"`
	P95MS          float64                  `json:"p95_ms"`
	ResultBytes    int64                    `json:"result_bytes"`
	MaxResultBytes int64                    `json:"max_result_bytes"`
	ResultTokens   int64                    `json:"result_tokens"`
	LastCalled     time.Time                `json:"last_called,omitzero"`
	// Listed says that the target's latest listing has it, where its definition costs this much.
	Listed           bool  `json:"listed"`
	DefinitionBytes  int64 `json:"definition_bytes"`
	DefinitionTokens int64 `json:"definition_tokens"`
}

// Target is what a target's listing costs. Its tokens are those of each listing.
type Target struct {
	Target        string `json:"target"`
	Listings      int64  `json:"listings"`
	Tools         int    `json:"tools"`
	UnusedTools   int    `json:"unused_tools"`
	ListingTokens int64  `json:"listing_tokens"`
	UnusedTokens  int64  `json:"unused_tokens"`
}

// Point counts the calls that began in one step.
type Point struct {
	Time         time.Time `json:"time"`
	Calls        int64     `json:"calls"`
	Errors       int64     `json:"errors"`
	ResultBytes  int64     `json:"result_bytes"`
	ResultTokens int64     `json:"result_tokens"`
	P50MS        float64   `json:"p50_ms"`
	P95MS        float64   `json:"p95_ms"`
}

// Measure reads the digests that the recording keeps of its calls, the latest
// listings, and a sample of the calls that failed.
func Measure(ctx context.Context, db *database.DB, q Query) (Usage, error) {
	c := newCounter(q)
	within := traffic.Filter{Query: traffic.Query{Target: q.Target, Since: q.Since, Until: q.Until}, User: q.User}
	if err := db.EachCall(ctx, within, c.add); err != nil {
		return Usage{}, err
	}
	u := Usage{
		Since: q.Since.UTC(), Until: q.Until.UTC(), StepSeconds: int64(c.step / time.Second), Users: len(c.callers),
		Tools: []Tool{}, Targets: []Target{}, Series: c.series(),
	}
	for _, name := range q.Targets {
		definitions, err := listedTools(ctx, db, name, q.Approved)
		if err != nil {
			return Usage{}, err
		}
		for tool, definition := range definitions {
			if q.Tool == "" || q.Tool == tool {
				c.target([]byte(name)).tool([]byte(tool)).definition = definition
			}
		}
	}
	var tools []*toolCounts
	for _, name := range slices.Sorted(maps.Keys(c.targets)) {
		u.addTarget(c.targets[name])
		tools = slices.AppendSeq(tools, maps.Values(c.targets[name].tools))
	}
	slices.SortFunc(u.Tools, func(a, b Tool) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Target, b.Target), cmp.Compare(a.Name, b.Name))
	})
	u.Loops, u.LoopsOmitted = c.longestLoops()
	var err error
	u.Arguments, err = findMistakes(ctx, db, tools)
	return u, err
}

func (u *Usage) addTarget(counts *targetCounts) {
	target := Target{Target: counts.name, Listings: counts.listings}
	for _, counted := range counts.tools {
		tool := counted.result()
		u.Tools = append(u.Tools, tool)
		u.Calls, u.Errors = u.Calls+tool.Calls, u.Errors+tool.Errors
		u.ResultBytes, u.ResultTokens = u.ResultBytes+tool.ResultBytes, u.ResultTokens+tool.ResultTokens
		if tool.Listed {
			target.Tools, target.ListingTokens = target.Tools+1, target.ListingTokens+tool.DefinitionTokens
		}
		if tool.Calls == 0 {
			target.UnusedTools, target.UnusedTokens = target.UnusedTools+1, target.UnusedTokens+tool.DefinitionTokens
		}
	}
	u.Targets = append(u.Targets, target)
}
