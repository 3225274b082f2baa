package pipeline

import (
	"slices"

	"github.com/mcpvigil/mcpvigil/internal/judge/finding"
	"github.com/mcpvigil/mcpvigil/internal/store/spool"
	"github.com/mcpvigil/mcpvigil/record"
)

// These bound a batch that a stalled disk keeps waiting. Mild findings may
// fill only half of it, so that they never crowd out a severe one.
const (
	maxPendingFindings = 20_000
	maxPendingRechecks = 2_000
)

// reasonFindingsFull labels the count of findings past that bound.
const reasonFindingsFull = "findings_full"

// pending is the next batch. Repeats of a finding, and losses of one kind, are merged.
type pending struct {
	record.Batch
	bytes    int64
	position map[string]int // of each finding, by id
}

func (p *pending) empty() bool {
	return len(p.Exchanges)+len(p.Findings)+len(p.Rechecks)+len(p.Gaps) == 0
}

// judged tells the counter of each finding for which there is no room.
func (p *pending) judged(findings []record.Finding, rechecks []record.Recheck, counter Counter) {
	for _, f := range findings {
		if !p.found(f) {
			counter.Dropped(f.Target, reasonFindingsFull, 1)
		}
	}
	p.Rechecks = append(p.Rechecks, rechecks...)
	if excess := len(p.Rechecks) - maxPendingRechecks; excess > 0 {
		p.Rechecks = slices.Delete(p.Rechecks, 0, excess)
	}
}

func (p *pending) found(f record.Finding) (kept bool) {
	if at, repeated := p.position[f.ID]; repeated {
		other := p.Findings[at]
		if other.LastSeen.After(f.LastSeen) {
			f, other = other, f
		}
		// A mild instance must not take the place of a severe one.
		if f.Instances != nil && f.Lifetime == record.LifetimeEvent && !f.Severity.AtLeast(other.Severity) {
			other.LastSeen = f.LastSeen
			f, other = other, f
		}
		f.Count += other.Count
		if other.FirstSeen.Before(f.FirstSeen) {
			f.FirstSeen = other.FirstSeen
		}
		finding.MergeInstances(&f, &other)
		p.Findings[at] = f
		return true
	}
	room := maxPendingFindings
	if !f.Severity.AtLeast(record.SeverityMedium) {
		room /= 2
	}
	if len(p.Findings) >= room {
		return false
	}
	if p.position == nil {
		p.position = map[string]int{}
	}
	p.position[f.ID] = len(p.Findings)
	p.Findings = append(p.Findings, f)
	return true
}

func (p *pending) lost(gap record.Gap) { p.Gaps = spool.AddGap(p.Gaps, gap) }
