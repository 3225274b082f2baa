package finding

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/naming"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// MaxInstances is how many instances a finding carries. The rest are counted.
	MaxInstances = 100
	maxContent   = 300
)

// Instance is one secret or passage behind a Problem. A waiver covers only the
// instances that it was given for. Only Content is required.
type Instance struct {
	// Content tells it from the others: a passage, or a secret's placeholder.
	// Give all of it: it is redacted whole, and white space does not count.
	Content string
	// These default to the Problem's.
	Message  string
	At       wire.Value
	Severity record.Severity
}

// setInstances gives f the distinct instances of a problem.
func (c *Collector) setInstances(f *record.Finding, found []Instance) {
	if len(found) == 0 {
		return
	}
	configured := ConfiguredSeverity(c.Rules, f.Rule)
	list, known := make(record.Instances, 0, min(len(found), MaxInstances)), map[string]bool{}
	for _, in := range found {
		if known[in.Content] {
			continue
		}
		known[in.Content] = true
		made := record.Instance{Message: f.Message, Pointer: f.Pointer, Severity: cmp.Or(configured, in.Severity, f.Severity), Count: 1}
		if len(list) == MaxInstances && mildest(list).Severity.AtLeast(made.Severity) {
			f.InstancesOmitted++ // before the cost of redacting it
			continue
		}
		content := strings.Join(strings.Fields(c.Redact(in.Content)), " ")
		made.ID, made.Content = naming.InstanceID(content), Excerpt(content, "", maxContent)
		if in.Message != "" {
			made.Message = Excerpt(c.Redact(in.Message), "", MaxMessage)
		}
		if in.At.Exists() {
			made.Pointer = c.Name(in.At.Pointer())
		}
		f.InstancesOmitted += addInstance(&list, made)
	}
	f.Instances = &list
}

// MergeInstances gives f the instances of both sightings of one finding.
func MergeInstances(f, other *record.Finding) {
	f.InstancesOmitted += other.InstancesOmitted
	if other.Instances == nil {
		return
	}
	earlier, later := f.Instances.All(), other.Instances.All()
	if len(earlier) == 0 || len(later) > 0 && later[0].FirstSeen.Before(earlier[0].FirstSeen) {
		earlier, later = later, earlier
	}
	list := record.Instances(slices.Clone(earlier))
	for _, in := range later {
		f.InstancesOmitted += addInstance(&list, in)
	}
	f.Instances = &list
}

// addInstance returns how many sightings found no room. The mildest go first.
func addInstance(list *record.Instances, in record.Instance) (omitted int64) {
	if at := slices.IndexFunc(*list, func(kept record.Instance) bool { return kept.ID == in.ID }); at >= 0 {
		kept := &(*list)[at]
		if in.FirstSeen.Before(kept.FirstSeen) {
			*kept, in = in, *kept
		}
		if kept.Count += in.Count; in.LastSeen.After(kept.LastSeen) {
			kept.LastSeen = in.LastSeen
		}
		return 0
	}
	if len(*list) >= MaxInstances {
		weakest := mildest(*list)
		if weakest.Severity.AtLeast(in.Severity) {
			return in.Count
		}
		omitted = weakest.Count
		*list = slices.DeleteFunc(*list, func(kept record.Instance) bool { return kept.ID == weakest.ID })
	}
	*list = append(*list, in)
	return omitted
}

func mildest(list []record.Instance) record.Instance {
	at := 0
	for i := range list {
		if list[i].Severity != list[at].Severity && list[at].Severity.AtLeast(list[i].Severity) {
			at = i
		}
	}
	return list[at]
}

// SeenIn notes on f's instances the redacted exchange that showed them. If the
// exchange has no id yet, the store adds it, and finds it by the time at which it ended.
func SeenIn(f *record.Finding, ex *record.Exchange) {
	if f.Instances == nil {
		return
	}
	list, ended := slices.Clone(*f.Instances), ex.Time.Add(ex.Duration).In(time.UTC)
	for i := range list {
		in := &list[i]
		in.Exchange, in.Caller, in.Replica = ex.ID, cmp.Or(ex.Identity, ex.Session), ex.Replica
		in.FirstSeen, in.LastSeen = ended, ended
	}
	f.Instances = &list
}
