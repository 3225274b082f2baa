package usage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/mcp/schema"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/internal/store/database"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// The latest refused calls are read in full: so many in all, and so many of one tool.
	maxSample       = 500
	maxSampleOfTool = 200
	maxProblems     = 10 // of one call
	maxArgumentName = 100
	maxMistakes     = 100
	// shortestQuote is the least length of a value that an error does not hold by chance.
	shortestQuote = 3
	maxErrorText  = 2000
)

// Mistake is one way in which agents get an argument wrong.
type Mistake struct {
	Target   string `json:"target"`
	Tool     string `json:"tool"`
	Argument string `json:"argument"`
	Problem  string `json:"problem"`
	// Count is how many of the Sampled latest calls that the server refused had this problem.
	Count   int `json:"count"`
	Sampled int `json:"sampled"`
	// Example is the id of the latest.
	Example uint64 `json:"example"`
}

type problem struct{ argument, what string }

func findMistakes(ctx context.Context, db *database.DB, tools []*toolCounts) ([]Mistake, error) {
	// Tools with few refusals come first, and leave what they do not need to the others.
	tools = slices.DeleteFunc(tools, func(t *toolCounts) bool { return len(t.refused) == 0 })
	slices.SortFunc(tools, func(a, b *toolCounts) int {
		return cmp.Or(cmp.Compare(len(a.refused), len(b.refused)), cmp.Compare(a.Target, b.Target), cmp.Compare(a.Name, b.Name))
	})
	samples, left := map[uint64]*sample{}, maxSample
	for i, tool := range tools {
		s := &sample{tool: tool, size: min(len(tool.refused), maxSampleOfTool, left/(len(tools)-i))}
		for _, id := range tool.refused[len(tool.refused)-s.size:] {
			samples[id] = s
		}
		left -= s.size
	}
	mistakes := []Mistake{}
	filter := traffic.Filter{Query: traffic.Query{OldestFirst: true, Limit: maxSample}, IDs: slices.Sorted(maps.Keys(samples)), WithoutMedia: true}
	for more := len(samples) > 0; more; {
		found, err := db.Find(ctx, filter)
		if err != nil {
			return nil, err
		}
		for _, ex := range found.Exchanges {
			mistakes = samples[ex.ID].count(mistakes, ex)
		}
		more, filter.After = found.More, found.Next
	}
	slices.SortStableFunc(mistakes, func(a, b Mistake) int { return cmp.Compare(b.Count, a.Count) })
	return mistakes[:min(len(mistakes), maxMistakes)], nil
}

// sample is the refused calls of one tool that are read.
type sample struct {
	tool     *toolCounts
	size     int
	input    wire.Value
	compiled *schema.Schema // on first use, if the tool is listed with a schema
}

// count adds what is wrong with one call to mistakes.
func (s *sample) count(mistakes []Mistake, ex *record.Exchange) []Mistake {
	if !hasBodies(ex) {
		return mistakes
	}
	if s.compiled == nil {
		definition, _ := wire.Parse(s.tool.definition) // an unlisted tool has none
		if s.input = definition.Get("inputSchema"); s.input.Exists() {
			s.compiled = schema.Compile(s.input)
		}
	}
	request, response := bodies(ex)
	arguments := request.Get("params").Get("arguments")
	problems := schemaProblems(s.input, s.compiled, arguments)
	if len(problems) == 0 {
		problems = quotedValues(arguments, response)
	}
	for _, p := range problems[:min(len(problems), maxProblems)] {
		m := Mistake{Target: s.tool.Target, Tool: s.tool.Name, Argument: text.Clip(p.argument, maxArgumentName), Problem: p.what, Sampled: s.size}
		at := slices.IndexFunc(mistakes, func(old Mistake) bool { old.Count, old.Example = 0, 0; return old == m })
		if at < 0 {
			at, mistakes = len(mistakes), append(mistakes, m)
		}
		mistakes[at].Count++
		mistakes[at].Example = ex.ID
	}
	return mistakes
}

// schemaProblems says how arguments break a tool's schema, which may be missing.
func schemaProblems(input wire.Value, compiled *schema.Schema, arguments wire.Value) (problems []problem) {
	if compiled == nil {
		return nil
	}
	for name := range input.Get("required").Items() {
		if !arguments.Get(name.Text()).Exists() && len(problems) < maxProblems {
			problems = append(problems, problem{name.Text(), "missing"})
		}
	}
	if arguments.Kind() != wire.Object {
		return problems
	}
	result := compiled.Validate(arguments)
	if result.Status != schema.Invalid {
		return problems
	}
	for name, value := range arguments.Members() {
		within := result.At.Exists() && result.At.Offset() >= value.Offset() && result.At.Offset() < value.Offset()+len(value.Raw())
		switch properties := input.Get("properties"); {
		case len(problems) == maxProblems:
		case properties.Exists() && !properties.Get(name.Text()).Exists():
			problems = append(problems, problem{name.Text(), "not a parameter of the tool"})
		case within && !wire.HasPlaceholder(result.At.Raw()): // what was sent in its place is not known
			problems = append(problems, problem{name.Text(), result.Reason})
		}
	}
	return problems
}

// quotedValues blames the arguments whose values an error repeats, as in "no such file: /x".
func quotedValues(arguments, response wire.Value) (problems []problem) {
	message := response.Get("error").Get("message").Text()
	for block := range response.Get("result").Get("content").Items() {
		message = block.Get("text").Text()
		break
	}
	message = text.Clip(message, maxErrorText)
	for name, value := range arguments.Members() {
		if given := value.Text(); len(given) >= shortestQuote && strings.Contains(message, given) {
			problems = append(problems, problem{name.Text(), "the error quotes its value"})
		}
	}
	return problems
}
