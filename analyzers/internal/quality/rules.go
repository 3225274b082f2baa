// Package quality judges how well an agent can use what a server offers, and
// whether real clients accept it. This is advice, and so ranks low or info.
package quality

import (
	"fmt"
	"slices"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Rules returns the rules of the quality and compat families, and the passive one of ops.
func Rules() []rule.Rule {
	return slices.Concat(descriptionRules(), parameterRules(), annotationRules(), listingRules(), errorRules(), compatRules(), availabilityRules())
}

var tools = []record.Kind{record.KindTool}

// onTools makes a rule about one tool. A tool that is not an object is left to the protocol rules.
func onTools(judge func(*rule.Pass, *rule.Definition), doc record.Rule) rule.Rule {
	return rule.Rule{Rule: doc, Kinds: tools, Definition: func(p *rule.Pass, def *rule.Definition) {
		if def.Value.Kind() == wire.Object {
			judge(p, def)
		}
	}}
}

// onToolList makes a rule about a whole list of tools.
func onToolList(judge func(*rule.Pass, []*rule.Definition), doc record.Rule) rule.Rule {
	return rule.Rule{Rule: doc, Kinds: tools, Listing: func(p *rule.Pass, listing *rule.Listing) {
		if listing.Complete {
			judge(p, listing.Definitions)
		}
	}}
}

// places gathers the spots of one fault in one definition into one finding.
type places struct {
	first wire.Value
	names []string
}

func (s *places) add(at wire.Value, name string) {
	if s.names == nil {
		s.first = at
	}
	s.names = append(s.names, name)
}

// report completes the format with the places' names.
func (s *places) report(p *rule.Pass, format string) {
	if s.names != nil {
		p.Report(rule.Problem{Message: fmt.Sprintf(format, quoteNames(slices.Compact(slices.Sorted(slices.Values(s.names))))), At: s.first})
	}
}

// quoteNames quotes the first few names.
func quoteNames(names []string) string {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, `"`+name+`"`)
	}
	return text.List(quoted, 5)
}
