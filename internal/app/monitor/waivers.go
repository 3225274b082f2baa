package monitor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/app/enforce"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/poison"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

// ErrConflict refuses a decision on something that has changed, or that someone else has decided.
var ErrConflict = errors.New("it has changed or is decided already")

// Waiving is an operator's decision on a finding.
type Waiving struct {
	// Waiver is nil to lift one.
	Waiver *record.Waiver
	// Instances limits it to those whose ids start so.
	Instances []string
	// Seen, unless nil, are the instances that the operator was shown. Any other refuses the decision.
	Seen []string
	// Replace lets it take the place of another owner's waiver.
	Replace bool
}

// Waive keeps a finding, or some of its instances, from paging until the waiver expires.
func (m *Monitor) Waive(actor, id string, asked Waiving) (record.Finding, error) {
	finding, err := m.store.Finding(id)
	if err != nil {
		return finding, err
	}
	decision := state.Waiving{Replace: asked.Replace}
	if decision.Waiver, err = asked.waiver(); err != nil {
		return finding, err
	}
	if decision.Instances, err = instanceIDs(finding, asked.Instances); err != nil {
		return finding, err
	}
	decision.Check = func(now record.Finding) error {
		if err := checkUnchanged(now, asked.Seen); err != nil {
			return err
		}
		return checkUndecided(now, decision)
	}
	if finding, err = m.waiveOne(actor, finding.ID, decision); err != nil {
		return finding, err
	}
	return finding, m.waiveTwins(actor, finding, decision)
}

func (w Waiving) waiver() (*record.Waiver, error) {
	switch {
	case w.Waiver == nil:
		return nil, nil
	case strings.TrimSpace(w.Waiver.Owner) == "" || strings.TrimSpace(w.Waiver.Reason) == "":
		return nil, kindError{ErrInvalid, "a waiver needs an owner and a reason"}
	case !w.Waiver.Expires.After(time.Now()):
		return nil, kindError{ErrInvalid, "a waiver needs an expiry in the future"}
	case w.Waiver.AllInstances && len(w.Instances) > 0:
		return nil, kindError{ErrInvalid, "a waiver is for all instances or for some, not both"}
	}
	waiver := *w.Waiver
	waiver.Reason, waiver.Expires = redact.Mask(waiver.Reason), waiver.Expires.UTC()
	return &waiver, nil
}

// instanceIDs completes the starts of ids.
func instanceIDs(finding record.Finding, prefixes []string) (ids []string, err error) {
	var all []string
	for _, in := range finding.Instances.All() {
		all = append(all, in.ID)
	}
	for _, prefix := range prefixes {
		matches := slices.DeleteFunc(slices.Clone(all), func(id string) bool { return prefix == "" || !strings.HasPrefix(id, prefix) })
		if len(matches) == 0 {
			return nil, kindError{ErrNotFound, fmt.Sprintf("the finding %s has no instance %q; %s", finding.ID, prefix, text.Hint(prefix, all))}
		} else if len(matches) > 1 {
			return nil, kindError{ErrInvalid, fmt.Sprintf("several instances start with %q; give more of the id", prefix)}
		}
		ids = append(ids, matches[0])
	}
	return ids, nil
}

func checkUnchanged(finding record.Finding, seen []string) error {
	var gained []string
	for _, in := range finding.Instances.All() {
		if seen != nil && !slices.ContainsFunc(seen, func(prefix string) bool { return prefix != "" && strings.HasPrefix(in.ID, prefix) }) {
			gained = append(gained, in.ID)
		}
	}
	if len(gained) == 0 {
		return nil
	}
	return kindError{ErrConflict, fmt.Sprintf("the finding %s has changed since you saw it: it gained %s (%s); look at it again",
		finding.ID, text.Count(len(gained), "instance"), text.List(gained, 5))}
}

// checkUndecided lets an owner renew a waiver, and nobody overwrite another's unawares.
func checkUndecided(finding record.Finding, decision state.Waiving) error {
	if len(decision.Instances) > 0 && finding.Waiver != nil && finding.Waiver.AllInstances {
		return kindError{ErrConflict, fmt.Sprintf("%s has waived all instances of the finding %s; lift that waiver first", finding.Waiver.Owner, finding.ID)}
	}
	if decision.Waiver == nil || decision.Replace {
		return nil
	}
	type part struct {
		name   string
		waiver *record.Waiver
	}
	var parts []part
	if len(decision.Instances) == 0 {
		parts = append(parts, part{"the finding " + finding.ID, finding.Waiver})
	}
	for _, in := range finding.Instances.All() {
		if slices.Contains(decision.Instances, in.ID) {
			parts = append(parts, part{"the instance " + in.ID, in.Waiver})
		}
	}
	for _, p := range parts {
		if p.waiver != nil && p.waiver.Owner != decision.Waiver.Owner {
			return kindError{ErrConflict, fmt.Sprintf("%s is already waived by %s until %s (%s); to take that waiver's place, add --replace",
				p.name, p.waiver.Owner, p.waiver.Expires.Format(time.RFC3339), p.waiver.Reason)}
		}
	}
	return nil
}

// waiveTwins repeats a decision where traffic and a scan have shown the same
// fault, since the other finding would go on paging.
func (m *Monitor) waiveTwins(actor string, finding record.Finding, decision state.Waiving) error {
	related, err := m.store.Findings(storage.FindingQuery{Target: finding.Target, Rule: finding.Rule, Subject: finding.Subject})
	for _, other := range related {
		if err != nil || other.Origin == finding.Origin || other.Kind != finding.Kind || other.Subject != finding.Subject {
			continue
		}
		twin := state.Waiving{Waiver: decision.Waiver, Replace: decision.Replace}
		whole := finding.Instances == nil || other.Instances == nil ||
			len(decision.Instances) == 0 && (decision.Waiver == nil || decision.Waiver.AllInstances)
		if !whole {
			twin.Instances = sharedInstances(finding, other, decision.Instances)
		}
		if len(twin.Instances) > 0 || whole && faultOf(other) == faultOf(finding) {
			_, err = m.waiveOne(actor, other.ID, twin)
		}
	}
	return err
}

// sharedInstances returns those of both findings that are among only, if that is not empty.
func sharedInstances(a, b record.Finding, only []string) (ids []string) {
	for _, in := range a.Instances.All() {
		if (len(only) == 0 || slices.Contains(only, in.ID)) && a.Fault == b.Fault &&
			slices.ContainsFunc(b.Instances.All(), func(other record.Instance) bool { return other.ID == in.ID }) {
			ids = append(ids, in.ID)
		}
	}
	return ids
}

// narrowWaivers keeps a waiver of format 1 from unblocking whatever its tool says next.
func (m *Monitor) narrowWaivers(batches []record.Batch) {
	for _, batch := range batches {
		for i := range batch.Findings {
			if batch.Findings[i].Rule != poison.DefinitionRule.ID {
				continue
			}
			if stored, err := m.store.Finding(batch.Findings[i].ID); err == nil {
				if err := enforce.NarrowWaiver(m.dir, stored); err != nil {
					m.logger.Warn("cannot tell enforcement what a waiver covers", "id", stored.ID, "error", err)
				}
			}
		}
	}
}

func (m *Monitor) waiveOne(actor, id string, decision state.Waiving) (record.Finding, error) {
	finding, err := m.store.Decide(id, decision)
	if err != nil {
		return record.Finding{}, err
	}
	entry := state.AuditEntry{Actor: actor, Action: "waiver lifted", Target: finding.Target, Subject: finding.ID}
	entry.What = finding.Rule
	if finding.Subject != "" {
		entry.What += fmt.Sprintf(" on %s %s", finding.Kind, finding.Subject)
	}
	covered := decision.Instances
	if waiver := decision.Waiver; waiver != nil {
		entry.What += fmt.Sprintf(", owned by %s until %s", waiver.Owner, waiver.Expires.Format(time.RFC3339))
		entry.Reason = waiver.Reason
		entry.Action = "finding waived"
		entry.Detail = fmt.Sprintf("by %s until %s: %s", waiver.Owner, waiver.Expires.Format(time.RFC3339), waiver.Reason)
		covered = nil
		for _, in := range finding.Instances.All() {
			if in.Waiver != nil && *in.Waiver == *waiver {
				covered = append(covered, in.ID)
			}
		}
	}
	if decision.Waiver != nil && decision.Waiver.AllInstances {
		entry.Detail += " (all instances, also those to come)"
		entry.What += " (all instances, also those to come)"
	} else if len(covered) > 0 {
		entry.Detail = strings.TrimSpace(fmt.Sprintf("%s (%s: %s)", entry.Detail, text.Count(len(covered), "instance"), text.List(covered, 20)))
		entry.What += " (" + text.Count(len(covered), "instance") + ")"
	}
	m.audit(entry)
	// A waiver that came with a rejection must not unblock, so the gates hear of this decision alone.
	decided := finding
	if finding.Instances != nil && (decision.Waiver != nil || len(covered) > 0) {
		decided.Instances = new(slices.DeleteFunc(slices.Clone(*finding.Instances), func(in record.Instance) bool { return !slices.Contains(covered, in.ID) }))
	}
	if err := enforce.NoteWaiver(m.dir, decided); err != nil {
		return finding, fmt.Errorf("the waiver is stored, but enforcement does not know of it: %w", err)
	}
	return finding, nil
}
