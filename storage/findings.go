package storage

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/record"
)

// FindingQuery selects findings. Its zero value selects the open ones of every
// origin, waived or not.
type FindingQuery struct {
	Target string
	// Rule is an id, or a family such as "drift/*".
	Rule        string
	Origin      record.Origin
	Subject     string
	MinSeverity record.Severity
	// State is open by default. AnyState overrides it.
	State    record.State
	AnyState bool
}

func (q *FindingQuery) matches(f *record.Finding) bool {
	return (q.AnyState || f.State == cmp.Or(q.State, record.StateOpen)) &&
		(q.Target == "" || q.Target == f.Target) &&
		(q.Rule == "" || state.MatchesRule(q.Rule, f.Rule)) &&
		(q.Origin == "" || q.Origin == f.Origin) &&
		(q.Subject == "" || q.Subject == f.Subject) &&
		(q.MinSeverity == "" || f.Severity.AtLeast(q.MinSeverity))
}

// Findings returns the matching findings, most severe first. It reads memory only.
func (s *Store) Findings(query FindingQuery) ([]record.Finding, error) {
	findings := s.state.Findings(query.matches)
	slices.SortFunc(findings, func(a, b record.Finding) int {
		if a.Severity != b.Severity {
			return cmp.Or(cmp.Compare(b.Severity.Rank(), a.Severity.Rank()), cmp.Compare(a.Severity, b.Severity))
		}
		return cmp.Or(cmp.Compare(a.Target, b.Target), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.ID, b.ID))
	})
	return findings, nil
}

// Finding returns a finding in any state by its id, or by a prefix that only its id has.
func (s *Store) Finding(idOrPrefix string) (record.Finding, error) {
	return s.state.Finding(idOrPrefix)
}

// Waive sets a finding's waiver, which holds until it expires even if the
// finding ends and reopens. Of a finding about content it covers the instances
// seen so far, unless it is for all. A nil waiver lifts it.
func (s *Store) Waive(idOrPrefix string, waiver *record.Waiver) (record.Finding, error) {
	if waiver != nil && !waiver.Expires.After(time.Now()) {
		return record.Finding{}, errors.New("a waiver must expire in the future")
	}
	finding, err := s.Finding(idOrPrefix)
	if err != nil {
		return record.Finding{}, err
	}
	return s.state.Decide(finding.ID, state.Waiving{Waiver: waiver, Replace: true})
}
