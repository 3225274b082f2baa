package baseline

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Ignore is a list of places that are left out of every comparison.
type Ignore []pattern

// pattern matches a path step by step.
type pattern []*regexp.Regexp

// NewIgnore reads the ignore paths of a target.
func NewIgnore(drift configs.Drift) (Ignore, error) {
	var ignore Ignore
	for _, path := range drift.Ignore {
		var steps pattern
		for _, step := range wire.SplitPointer("/" + strings.TrimSuffix(strings.TrimPrefix(path, "/"), "/")) {
			literal := regexp.QuoteMeta(strings.ToValidUTF8(step, "\uFFFD"))
			steps = append(steps, regexp.MustCompile(`(?s)^`+strings.ReplaceAll(literal, `\*`, `.*`)+`$`))
		}
		if !slices.ContainsFunc(Sections, func(s Section) bool { return steps[0].MatchString(s.Member) }) {
			return nil, fmt.Errorf("drift.ignore: %q must begin with /tools, /prompts, /resources, /resourceTemplates or /server", path)
		}
		ignore = append(ignore, steps)
	}
	return ignore, nil
}

// within returns what is left of the pattern inside one definition.
func (p pattern) within(kind record.Kind, name string) (rest pattern, applies bool) {
	switch {
	case !p[0].MatchString(SectionOf(kind).Member):
		return nil, false
	case kind == record.KindServer || len(p) == 1:
		return p[1:], true
	}
	return p[2:], p[1].MatchString(name)
}

// covers reports whether a whole definition is ignored, its coming and going included.
func (ignore Ignore) covers(kind record.Kind, name string) bool {
	return slices.ContainsFunc(ignore, func(p pattern) bool {
		rest, applies := p.within(kind, name)
		return applies && len(rest) == 0
	})
}

func (ignore Ignore) prune(kind record.Kind, name string, tree *node) {
	for _, p := range ignore {
		if rest, applies := p.within(kind, name); applies && len(rest) > 0 && tree != nil {
			rest.prune(tree)
		}
	}
}

func (p pattern) prune(n *node) {
	for name, member := range n.members {
		switch {
		case !p[0].MatchString(name):
		case len(p) == 1:
			n.remove(name)
		default:
			p[1:].prune(member)
		}
	}
	kept := n.items[:0]
	for i, item := range n.items {
		if p[0].MatchString(strconv.Itoa(i)) {
			if len(p) == 1 {
				continue
			}
			p[1:].prune(item)
		}
		kept = append(kept, item)
	}
	n.items = kept
}
