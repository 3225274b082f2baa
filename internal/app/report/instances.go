package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/record"
)

// shownInstances is how many of a finding's instances a report spells out.
const shownInstances = 10

// InstanceLines describes up to limit of a finding's instances, a line each, and
// then what is left out. Those that still count come first. The text is not escaped.
func InstanceLines(f record.Finding, limit int) (lines []string) {
	counts := func(in record.Instance) bool {
		return in.Waiver == nil && (in.State == "" || in.State == record.StateOpen)
	}
	all := f.Instances.All()
	all = slices.Concat(
		slices.DeleteFunc(slices.Clone(all), func(in record.Instance) bool { return !counts(in) }),
		slices.DeleteFunc(slices.Clone(all), counts))
	for _, in := range all[:min(len(all), limit)] {
		var facts []string
		if in.Exchange != 0 {
			facts = append(facts, fmt.Sprintf("exchange %d", in.Exchange))
		}
		facts = append(facts, flowFacts(in.Flow)...)
		if in.Caller != "" {
			facts = append(facts, "caller "+in.Caller)
		}
		facts = append(facts, text.Count(int(in.Count), "time"))
		if in.State != f.State && in.State != "" {
			facts = append(facts, string(in.State))
		}
		if in.Waiver != nil {
			facts = append(facts, "waived by "+in.Waiver.Owner)
		}
		lines = append(lines, fmt.Sprintf("instance %s: %s (%s)", in.ID, text.Clip(in.Content, 100), strings.Join(facts, ", ")))
	}
	if rest := len(all) - limit; rest > 0 {
		lines = append(lines, fmt.Sprintf("%d more instances in --format json", rest))
	}
	if f.InstancesOmitted > 0 {
		lines = append(lines, text.Count(int(f.InstancesOmitted), "sighting")+" of further instances, for which there was no room")
	}
	return lines
}

// flowFacts names the results that led to an instance's call.
func flowFacts(flow *record.Flow) (facts []string) {
	if flow != nil && flow.Destination.Exchange != 0 {
		facts = append(facts, fmt.Sprintf("supplied by exchange %d", flow.Destination.Exchange))
	}
	if flow != nil && flow.Data != nil && flow.Data.Exchange != 0 {
		facts = append(facts, fmt.Sprintf("data from exchange %d", flow.Data.Exchange))
	}
	return facts
}

// instanceLines says nothing of a lone instance that adds nothing to the evidence.
func instanceLines(f record.Finding) []string {
	if all := f.Instances.All(); len(all) == 1 && all[0].Exchange == 0 && all[0].Caller == "" && f.InstancesOmitted == 0 {
		return nil
	}
	return InstanceLines(f, shownInstances)
}
