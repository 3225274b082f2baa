package active

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/auth"
	"github.com/mcpvigil/mcpvigil/active/internal/compliance"
	"github.com/mcpvigil/mcpvigil/active/internal/conformance"
	"github.com/mcpvigil/mcpvigil/active/internal/inject"
	"github.com/mcpvigil/mcpvigil/active/internal/invoke"
	"github.com/mcpvigil/mcpvigil/active/internal/isolation"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/active/internal/sequence"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/modules"
	"github.com/mcpvigil/mcpvigil/record"
)

// allFamilies lists the families in the order in which they run: those that
// may bring a server down come last.
func allFamilies() []probe.Family {
	return []probe.Family{
		listing,
		invoke.Reach, sequence.Family, invoke.Repeat, invoke.Read, auth.Family, isolation.Family, conformance.Family,
		compliance.Protocol, inject.Family, invoke.Fuzz, compliance.Transport, invoke.Load, invoke.Stress,
	}
}

// listing does nothing when it runs, because every scan lists first.
var listing = probe.Family{
	Name: "listing", Summary: "lists every page and judges the definitions; always runs",
	Profiles: Profiles(), Rules: []record.Rule{probe.EndlessList},
	Modules: slices.Sorted(maps.Keys(modules.Rules)),
	Run:     func(context.Context, *probe.Scan) {},
}

// Family describes a group of probes that can be chosen or skipped.
type Family struct {
	Name     string   `json:"name"`
	Summary  string   `json:"summary"`
	Profiles []string `json:"profiles"`
}

// Families describes the families, in the order in which they run.
func Families() []Family {
	var described []Family
	for _, family := range allFamilies() {
		profiles := slices.DeleteFunc(Profiles(), func(profile string) bool { return !inProfile(family, profile) })
		if family.Name == conformance.Family.Name {
			profiles = profiles[:0]
		}
		described = append(described, Family{family.Name, family.Summary, profiles})
	}
	return described
}

// Profiles names the usual choices of families. The default is "full".
func Profiles() []string { return []string{"quick", "security", "compliance", "full"} }

// Rules describes the rules that need a probe, in order of id.
func Rules() []record.Rule {
	var rules []record.Rule
	for _, family := range allFamilies() {
		rules = append(rules, family.Rules...)
	}
	slices.SortStableFunc(rules, func(a, b record.Rule) int { return strings.Compare(a.ID, b.ID) })
	return slices.CompactFunc(rules, func(a, b record.Rule) bool { return a.ID == b.ID })
}

func inProfile(family probe.Family, profile string) bool {
	// "dev" and "all" are inspector-assessment's words.
	return slices.Contains([]string{"", "full", "dev", "all"}, profile) || slices.Contains(family.Profiles, profile)
}

func isNamed(family probe.Family, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return name == family.Name || slices.ContainsFunc(family.Modules, func(module string) bool { return strings.EqualFold(module, name) })
	})
}

// families returns those that the settings choose.
func (o *Options) families() (chosen []probe.Family, err error) {
	all := allFamilies()
	if !inProfile(listing, o.Profile) {
		return nil, fmt.Errorf("unknown profile %q; %s", o.Profile, text.Hint(o.Profile, Profiles()))
	}
	var names []string
	for _, family := range all {
		names = append(names, family.Name)
	}
	for _, name := range slices.Concat(o.Only, o.Skip) {
		if !slices.ContainsFunc(all, func(family probe.Family) bool { return isNamed(family, name) }) {
			return nil, fmt.Errorf("unknown probe family %q; %s", name, text.Hint(name, names))
		}
	}
	for _, family := range all {
		wanted := isNamed(family, o.Only...) || (len(o.Only) == 0 && inProfile(family, o.Profile))
		if family.Name == conformance.Family.Name {
			if wanted && len(o.Only) > 0 && len(o.Conformance) == 0 {
				err = cmp.Or(err, errors.New("the family \"conformance\" needs the suite's program: give --conformance"))
			}
			wanted = len(o.Conformance) > 0
		}
		if o.Preflight {
			wanted = family.Name == "reach"
		}
		switch {
		case family.Name != listing.Name && (!wanted || isNamed(family, o.Skip...)):
		case !family.Stress || o.allowsStress():
			chosen = append(chosen, family)
		case slices.Contains(o.Only, family.Name):
			err = cmp.Or(err, fmt.Errorf("the family %q is %w: its active.stress is not true", family.Name, ErrAboveCeiling))
		}
	}
	return chosen, err
}
