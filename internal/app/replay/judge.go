package replay

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/judge/resultdiff"
	"github.com/mcpvigil/mcpvigil/internal/mcp/toolcall"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const endedEarly = "the replay ended early"

// state is what is known of a call once it has been sent.
type state struct {
	// before are the control's answers, or the recorded one, and after the candidate's.
	before, after []*answer
	// raw holds the differences, noise included, of each pair of runs that worked.
	raw [][]resultdiff.Difference
	// skipped says why the call was not compared.
	skipped string
}

func (r *recorded) answer() *answer {
	result := r.result()
	a := &answer{Reply: toolcall.Reply{Outcome: record.OutcomeOK, Result: result.Value, Took: r.took}, at: r.at, comparable: result}
	if !r.worked {
		a.Outcome = record.OutcomeToolError
	}
	return a
}

// sendToCandidate redacts the result if the recorded one was, so that the two align.
func (r *run) sendToCandidate(conn int, c *call) *answer {
	a := r.candidate.send(conn, c.recorded, c.needs)
	if r.control == nil && a.ok() && wire.HasPlaceholder(c.response) {
		redacted := *a
		redacted.comparable.Value = r.redacted(a.Result)
		return &redacted
	}
	return a
}

func (r *run) redacted(value wire.Value) wire.Value {
	redacted, _ := wire.Parse([]byte(r.scrub(string(value.Raw()), math.MaxInt32))) // without it nothing is shown
	return redacted
}

// compare leaves out the ids that a result only echoes.
func (r *run) compare(before, after *answer) []resultdiff.Difference {
	differences := resultdiff.Compare(before.comparable, after.comparable)
	for _, ids := range []map[string]string{before.ids, after.ids} {
		for old := range ids {
			was, is := []byte(cmp.Or(before.ids[old], old)), []byte(cmp.Or(after.ids[old], old))
			for i, d := range differences {
				if d.Kind == resultdiff.Changed && holds(was, d.Before) && holds(is, d.After) && !bytes.Equal(was, is) {
					differences[i].Presumed = "it is an id that an earlier call gave"
				}
			}
		}
	}
	return differences
}

// excuse says why a difference is noise, or is empty.
func (r *run) excuse(c *call, d *resultdiff.Difference) string {
	source := c.tool.noise.Explains(d)
	switch {
	case slices.ContainsFunc(r.Ignore, d.Under):
		return "--ignore names it"
	case source&resultdiff.Recorded != 0:
		return "it varies in the recording"
	case source != 0 && r.control != nil:
		return "it varies on the control"
	case source != 0 && (d.Kind != resultdiff.Reordered || source&resultdiff.Repeated == 0 || !r.keptOrder(c.tool, d.Path)):
		return "it varies on the candidate"
	case d.Presumed != "" || !c.tool.Writes:
		return d.Presumed
	}
	// A write is sent once, so it shows no noise of its own.
	for _, other := range r.tools {
		if other.noise.Explains(d) != 0 {
			return "it varies in other tools' results"
		}
	}
	if name := d.Path[strings.LastIndexByte(d.Path, '/')+1:]; d.Kind == resultdiff.Changed &&
		(idName.MatchString(name) || idName.MatchString(d.Word) || r.isPassedOn(d.Before) || strings.Contains(d.BeforeLine, "#"+d.Before)) {
		return "it is the id of what a write made"
	}
	return ""
}

func (r *run) isPassedOn(id string) bool {
	return slices.ContainsFunc(r.calls, func(c *call) bool {
		return slices.ContainsFunc(c.needs, func(need dependency) bool { return need.id == id })
	})
}

// keptOrder reports whether the recorded lists at a path were sorted, or the
// same in each repeat, too often for chance. Then a shuffle is new, and no noise.
func (r *run) keptOrder(t *tool, path string) bool {
	const odds = 100_000
	key := note{tool: t.name, place: path}
	if kept, known := r.ordered[key]; known {
		return kept
	}
	var bySorting, byRepeats float64
	allSorted := true
	for _, c := range t.calls {
		if len(c.raw) == 0 {
			continue
		}
		for _, d := range c.raw[0] {
			if d.Kind == resultdiff.Reordered && d.Path == path && d.Moved > 1 {
				orders, _ := math.Lgamma(float64(d.Moved + 1))
				allSorted, bySorting, byRepeats = allSorted && d.WasSorted, bySorting+orders, byRepeats+orders*float64(len(c.earlier))
			}
		}
	}
	if !allSorted {
		bySorting = 0
	}
	r.ordered[key] = bySorting+byRepeats > math.Log(odds)
	return r.ordered[key]
}

// symptom is what must be the same in each run for a difference to be no noise.
type symptom struct {
	kind                resultdiff.Kind
	path, before, after string
}

func (r *run) symptomOf(d *resultdiff.Difference) symptom {
	s := symptom{kind: d.Kind, path: d.Path}
	if d.Kind == resultdiff.Changed {
		// What only the candidate makes vary is a change, if a control shows that.
		if s.before = d.Before; r.control == nil {
			s.after = d.After
		}
	}
	return s
}

// differences returns those of a call's first run that are no noise, and that each further run showed too.
// onNoise, if set, is told of the others.
func (r *run) differences(c *call, onNoise func(d *resultdiff.Difference, reason string)) (kept []resultdiff.Difference) {
	if len(c.raw) == 0 {
		return nil
	}
	runs := map[symptom]int{}
	for run, differences := range c.raw[1:] {
		seen := map[symptom]bool{}
		for i := range differences {
			if s := r.symptomOf(&differences[i]); !seen[s] && (runs[s] == run || s.kind == resultdiff.Reordered) {
				seen[s], runs[s] = true, runs[s]+1
			}
		}
	}
	for i := range c.raw[0] {
		d := &c.raw[0][i]
		reason, needed := r.excuse(c, d), len(c.raw)-1
		if d.Kind == resultdiff.Reordered {
			needed /= 2 // a shuffle may hit on the old order
		}
		if reason == "" && runs[r.symptomOf(d)] < needed {
			reason = "it was not the same in each repeat"
		}
		if reason == "" {
			kept = append(kept, *d)
		} else if onNoise != nil {
			onNoise(d, reason)
		}
	}
	return kept
}

// failures counts the answers that were errors, and those that were successes.
func failures(answers []*answer) (failed, worked int) {
	for _, a := range answers {
		if a.ok() {
			worked++
		} else if !a.Untested {
			failed++
		}
	}
	return failed, worked
}
