package usage

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/mcp/schema"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/internal/store/database"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
)

const (
	// The latest refused calls are read in full: so many in all, and so many of one tool.
	maxSample       = 500
	maxSampleOfTool = 200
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
	mistakes, left := []Mistake{}, maxSample
	for i, tool := range tools {
		count := min(len(tool.refused), maxSampleOfTool, left/(len(tools)-i))
		found, err := tool.mistakesIn(ctx, db, tool.refused[len(tool.refused)-count:])
		if err != nil {
			return nil, err
		}
		mistakes, left = append(mistakes, found...), left-count
	}
	slices.SortStableFunc(mistakes, func(a, b Mistake) int { return cmp.Compare(b.Count, a.Count) })
	return mistakes[:min(len(mistakes), maxMistakes)], nil
}

func (t *toolCounts) mistakesIn(ctx context.Context, db *database.DB, ids []uint64) (mistakes []Mistake, err error) {
	definition, _ := wire.Parse(t.definition) // an unlisted tool has no schema
	input := definition.Get("inputSchema")
	var compiled *schema.Schema
	if input.Exists() {
		compiled = schema.Compile(input)
	}
	for _, id := range ids {
		found, err := db.Find(ctx, traffic.Filter{Query: traffic.Query{After: id - 1, Before: id + 1, Limit: 1}, WithoutMedia: true})
		if err != nil {
			return nil, err
		}
		if len(found.Exchanges) == 0 || !hasBodies(found.Exchanges[0]) {
			continue
		}
		request, response := bodies(found.Exchanges[0])
		arguments := request.Get("params").Get("arguments")
		problems := schemaProblems(input, compiled, arguments)
		if len(problems) == 0 {
			problems = quotedValues(arguments, response)
		}
		for _, p := range problems {
			p.argument = text.Clip(p.argument, 100)
			at := slices.IndexFunc(mistakes, func(m Mistake) bool { return m.Argument == p.argument && m.Problem == p.what })
			if at < 0 {
				at, mistakes = len(mistakes), append(mistakes, Mistake{Target: t.Target, Tool: t.Name, Argument: p.argument, Problem: p.what, Sampled: len(ids)})
			}
			mistakes[at].Count++
			mistakes[at].Example = id
		}
	}
	return mistakes, nil
}

// schemaProblems says how arguments break a tool's schema, which may be missing.
func schemaProblems(input wire.Value, compiled *schema.Schema, arguments wire.Value) (problems []problem) {
	const most = 10
	if compiled == nil {
		return nil
	}
	for name := range input.Get("required").Items() {
		if !arguments.Get(name.Text()).Exists() && len(problems) < most {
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
		case len(problems) == most:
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
