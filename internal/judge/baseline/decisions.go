package baseline

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// maxUndoable bounds the decisions that are kept only so that they can be undone.
const maxUndoable = 500

// State is where a definition stands in review.
type State string

// The states of a definition.
const (
	StatePending  State = "pending"
	StateApproved State = "approved"
	StateRejected State = "rejected"
)

// Absence says when an approved definition may be missing from a listing.
type Absence string

// The kinds of Absence.
const (
	AbsentAnyTime     Absence = "any-time"
	AbsentSwitchedOff Absence = "switched-off" // in all but a session's opening listing
	AbsentWarmingUp   Absence = "warming-up"   // from an empty list
)

// Decision is what an operator decided on one version of a definition.
type Decision struct {
	Kind   record.Kind `json:"kind"`
	Name   string      `json:"name"`
	Digest string      `json:"digest"`
	// State is pending for a decision that was undone.
	State  State     `json:"state"`
	Actor  string    `json:"actor,omitempty"`
	Reason string    `json:"reason,omitempty"`
	Time   time.Time `json:"time"`
	// AllowsPoison lets enforcement serve this very text although it looks hostile.
	AllowsPoison bool      `json:"allows_poison,omitempty"`
	Patterns     []Pattern `json:"patterns,omitempty"`
	Absence      Absence   `json:"absence,omitempty"`
}

// String is as in `tool "search" was rejected by ada at 09:30: too broad`.
func (d Decision) String() string {
	verb := string(d.State)
	if d.State == StatePending {
		verb = "put back for review"
	}
	described := Subject{d.Kind, d.Name}.String() + " was " + verb
	if d.Actor != "" {
		described += " by " + text.Line(d.Actor)
	}
	described += " at " + d.Time.Format(time.RFC3339)
	if d.Reason != "" {
		described += ": " + text.Line(d.Reason)
	}
	return described
}

// storedDecision is a Decision with what it takes to apply and to undo it.
type storedDecision struct {
	Decision
	Definition json.RawMessage `json:"definition,omitempty"` // none for a removal
	// Version is that of the changes that were pending, so that a late colleague can be told.
	Version string `json:"version,omitempty"`
	// Views were shown the definition when it was adopted.
	Views []View `json:"views,omitempty"`
	// Replaced is the name's approved entries before, and Left a hash of them after.
	Replaced []fileEntry `json:"replaced,omitempty"`
	Left     string      `json:"left,omitempty"`
	// Withdrawn is when its approval was taken back.
	Withdrawn time.Time `json:"withdrawn,omitzero"`

	matchers []matcher
}

func (d *storedDecision) definition() Definition { return Definition{d.Kind, d.Name, d.Definition} }

// lasting reports whether the decision does more than the baseline shows.
func (d *storedDecision) lasting() bool {
	return d.State == StateRejected || (d.State == StateApproved && (d.AllowsPoison || d.Patterns != nil || d.Absence != ""))
}

// decisionsFile is kept apart from the baseline, which stays readable to earlier releases.
type decisionsFile struct {
	Format    int               `json:"mcpvigil_decisions"`
	Decisions []*storedDecision `json:"decisions"` // oldest first

	bySubject map[Subject][]*storedDecision
}

// DecisionsPath returns the file that holds the decisions on a baseline.
func DecisionsPath(path string) string {
	return filepath.Join(filepath.Dir(path), "decisions", filepath.Base(path))
}

func loadDecisions(path string) (*decisionsFile, error) {
	saved, err := textfile.ReadIfExists(DecisionsPath(path))
	if err != nil {
		return nil, err
	}
	return decodeDecisions(DecisionsPath(path), saved)
}

// decodeDecisions takes nil for a missing file.
func decodeDecisions(name string, saved []byte) (*decisionsFile, error) {
	f := new(decisionsFile)
	if saved == nil {
		return f, nil
	}
	if err := decode(name, saved, "mcpvigil_decisions", f); err != nil {
		return nil, err
	}
	for _, d := range f.Decisions {
		if d == nil || !isKnown(d.Kind) {
			return nil, fmt.Errorf("%s: a decision is of no known kind", name)
		}
		if value, err := wire.Parse(d.Definition); err == nil {
			d.Definition = Define(d.Kind, value).JSON
		}
	}
	f.index()
	return f, nil
}

func (f *decisionsFile) index() {
	f.bySubject = map[Subject][]*storedDecision{}
	for _, d := range f.Decisions {
		f.bySubject[Subject{d.Kind, d.Name}] = append(f.bySubject[Subject{d.Kind, d.Name}], d)
	}
	for _, decisions := range f.bySubject {
		compiled := map[Pattern]bool{}
		for _, d := range decisions {
			d.matchers = nil
			for _, pattern := range d.Patterns {
				if !compiled[pattern] && d.State == StateApproved {
					compiled[pattern], d.matchers = true, append(d.matchers, pattern.compile())
				}
			}
		}
	}
}

func (f *decisionsFile) encode() []byte {
	excess := len(f.Decisions) - maxUndoable
	f.Decisions = slices.DeleteFunc(f.Decisions, func(d *storedDecision) bool {
		if excess <= 0 || d.lasting() {
			return false
		}
		excess--
		return true
	})
	f.Format = format
	return encode(*f)
}

// on returns the decisions on a name, oldest first. A nil file has none.
func (f *decisionsFile) on(kind record.Kind, name string) []*storedDecision {
	if f == nil {
		return nil
	}
	return f.bySubject[Subject{kind, name}]
}

func (f *decisionsFile) namesOf(kind record.Kind) map[string]bool {
	names := map[string]bool{}
	for _, d := range f.Decisions {
		if d.Kind == kind {
			names[d.Name] = true
		}
	}
	return names
}

// last returns the latest decision on a name, or nil.
func (f *decisionsFile) last(subject Subject) *storedDecision {
	if all := f.on(subject.Kind, subject.Name); len(all) > 0 {
		return all[len(all)-1]
	}
	return nil
}

// Digest names a definition's content.
func (d Definition) Digest() string { return fmt.Sprintf("%.8x", sha256.Sum256(d.JSON)) }

// rejection returns the decision that rejected a definition, or nil.
func (j judge) rejection(def Definition) *storedDecision {
	for _, d := range j.decisions.on(def.Kind, def.Name) {
		if d.State == StateRejected && j.same(d.definition(), def) {
			return d
		}
	}
	return nil
}

// reviewedSince reports whether a sighting was approved, or closed, after it was first seen.
func (j judge) reviewedSince(s *sighting) bool {
	return !s.Seen.After(j.reviewed) || slices.ContainsFunc(j.decisions.on(s.Kind, s.Name), func(d *storedDecision) bool {
		return d.State == StateApproved && !s.Seen.After(d.Time) && j.same(d.definition(), s.definition())
	})
}

func (j judge) mayBeAbsent(kind record.Kind, name string, when Absence) bool {
	return slices.ContainsFunc(j.decisions.on(kind, name), func(d *storedDecision) bool { return d.State == StateApproved && d.Absence == when })
}

// outsidePatterns returns the changes that no approved pattern covers.
func (j judge) outsidePatterns(def Definition, changes []Change) []Change {
	rest := changes
	for _, d := range j.decisions.on(def.Kind, def.Name) {
		for _, m := range d.matchers {
			rest = slices.DeleteFunc(slices.Clone(rest), m.covers)
		}
	}
	if len(rest) < len(changes) && j.rejection(def) != nil {
		return changes
	}
	return rest
}

// revive puts back for review what was served when its approval was taken back.
// Every process does so for itself, so that calls are refused before the next listing.
func (p *pendingFile) revive(j judge) {
	if j.decisions == nil {
		return
	}
	for _, d := range j.decisions.Decisions {
		if !d.Withdrawn.After(j.reviewed) || len(d.Views) == 0 || slices.ContainsFunc(p.Sightings, func(s *sighting) bool {
			return s.Kind == d.Kind && s.Name == d.Name && j.same(s.definition(), d.definition())
		}) {
			continue
		}
		p.Sightings = append(p.Sightings, &sighting{
			Kind: d.Kind, Name: d.Name, Definition: d.Definition, First: d.Views[0], Views: slices.Clone(d.Views), Seen: d.Withdrawn,
		})
	}
}
