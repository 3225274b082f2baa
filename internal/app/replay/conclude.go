package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpvigil/mcpvigil/internal/judge/finding"
	"github.com/mcpvigil/mcpvigil/internal/judge/resultdiff"
	"github.com/mcpvigil/mcpvigil/record"
)

// cause is a way in which a tool's calls differ. Its words are the key of a finding's id, so they are fixed.
type cause string

const (
	causeRejected cause = "arguments rejected"
	causeFails    cause = "now fails"
	causeFlaky    cause = "sometimes fails"
	causeResult   cause = "another result"
	causeShape    cause = "another shape"
	causeAdded    cause = "new fields"
	causeSlower   cause = "slower"
)

func causeOf(kind resultdiff.Kind) cause {
	switch kind {
	case resultdiff.FieldAdded:
		return causeAdded
	case resultdiff.FieldLost, resultdiff.TypeChanged, resultdiff.TimeReformed:
		return causeShape
	default:
		return causeResult
	}
}

// affected is a call that shows a cause.
type affected struct {
	*call
	differences []resultdiff.Difference
	// lacksWritten is set if the candidate lacks what a write that was not replayed had put there.
	lacksWritten bool
}

// toolOutcome is how a tool's sampled calls came out.
type toolOutcome struct {
	causes map[cause][]affected
	// compared weighs the compared calls of each group by their uses.
	compared         map[*group]int
	calls, succeeded int
}

const (
	refusedCredentials = "the replay's credentials were refused"
	noAnswer           = "the server gave no answer"
)

// conclude turns what was seen into findings, checks and coverage.
func (r *run) conclude(result *record.Result) {
	w := &writer{run: r, Collector: finding.Collector{
		Target: r.Name, Origin: record.OriginScan, Rules: r.Candidate.Rules, Redact: func(text string) string { return r.scrub(text, 4*finding.MaxEvidence) },
	}}
	coverage := &record.Coverage{Tools: []record.ToolCoverage{}}
	for _, t := range r.byUse() {
		outcome := r.judgeTool(t)
		r.summary.Compared += outcome.calls
		w.schemaFindings(t)
		w.callFindings(t, outcome)
		coverage.Tools = append(coverage.Tools, r.coverageOf(t, outcome))
	}
	slices.SortStableFunc(r.summary.Causes, func(a, b record.ReplayCause) int { return cmp.Compare(b.Share, a.Share) })
	r.summary.Sampled, r.summary.Callers = len(r.calls), len(r.callers)
	r.summary.Mended, r.summary.NotReplayed, r.summary.Noise = r.mended.list(r.scrub), r.notReplayed.list(r.scrub), r.noise.list(r.scrub)
	result.Replay, result.Probing, result.Findings, result.Checks = &r.summary, r.candidate.Probing(), w.Findings(), w.Checks()
	result.Partial = r.partial()
	if r.sends() {
		result.Coverage = coverage
	}
}

// partial says why the replay does not show what it was asked to, or is empty.
func (r *run) partial() string {
	if err := r.stopped(); errors.Is(err, context.Canceled) {
		return "the replay was interrupted"
	} else if err != nil {
		return r.scrub(err.Error(), finding.MaxMessage)
	}
	for _, entry := range r.summary.NotReplayed {
		switch entry.Reason {
		case refusedCredentials:
			return fmt.Sprintf("%s for %s; give current ones with --token, --header or --env", entry.Reason, entry.Tool)
		case noAnswer:
			return fmt.Sprintf("%s to %s; check that it is up, or lower --rate", entry.Reason, entry.Tool)
		}
	}
	switch {
	case r.summary.Compared > 0 || r.Candidate.DryRun:
		return ""
	case r.sends() && len(r.summary.NotReplayed) > 0:
		return fmt.Sprintf("no call could be compared, most of them because %s; record other calls, allow more with --tool or --replay-writes, "+
			"or check only the schemas with --calls none", r.summary.NotReplayed[0].Reason)
	case r.sends() && r.summary.Rejected == 0:
		return "no call could be compared, since each one failed both before and now; record calls that work"
	}
	for _, t := range r.tools {
		if t.checked-t.failures > t.schema.undecided {
			return ""
		}
	}
	return "no call could be checked, since none had worked or no schema could be read; record calls that work"
}

func (r *run) judgeTool(t *tool) toolOutcome {
	outcome := toolOutcome{causes: map[cause][]affected{}, compared: map[*group]int{}}
	for _, c := range t.calls {
		reason := cmp.Or(c.skipped, r.incomparable(c))
		if reason == "" {
			reason = r.judgeCall(c, &outcome)
		}
		if reason != "" {
			r.notReplayed.add(t.name, reason, c.uses)
		}
	}
	return outcome
}

// incomparable says why the answers to a call tell nothing of the candidate, or is empty.
func (r *run) incomparable(c *call) string {
	if c.skipped != "" {
		return c.skipped
	}
	before, after := c.before[0], c.after[len(c.after)-1]
	failed, worked := failures(c.after)
	switch {
	case r.Candidate.DryRun:
		return "it is a dry run"
	case failed+worked == 0 && r.stopped() != nil:
		return endedEarly
	case failed+worked == 0 && after.Status == 0:
		return after.Failure
	case failed+worked == 0, before.Untested, before.silent():
		return noAnswer
	case !before.ok() && !c.worked, worked > 0 && len(c.raw) > 0:
		return ""
	case after.refused() || before.refused():
		return refusedCredentials
	case worked > 0 && before.ok():
		return "it failed once, and its repeat met later data"
	case worked > 0:
		return ""
	case !before.ok():
		return "it now fails on the control too"
	case after.Outcome == record.OutcomeInputRequired:
		return "it asks for a user's input"
	case after.unmet != "" && r.control == nil:
		return "it needs a result of " + after.unmet + ", which was not replayed or failed"
	// Silence is the tool's fault only if the server is otherwise there.
	case c.after[0].silent() && (r.stopped() != nil || after.Status > 0):
		return noAnswer
	}
	return ""
}

// judgeCall adds a call to its tool's outcome, or says why it cannot.
func (r *run) judgeCall(c *call, outcome *toolOutcome) (reason string) {
	failed, worked := failures(c.after)
	failedBefore, _ := failures(c.before)
	add := func(why cause, a affected) { outcome.causes[why] = append(outcome.causes[why], a) }
	switch {
	case !c.before[0].ok() && worked == 0:
		return ""
	case !c.before[0].ok():
		r.mended.add(c.tool.name, "failed before, and now works", c.uses)
	case worked == 0 && failedBefore > 0:
		return "it sometimes fails on the control too"
	case worked == 0:
		add(causeFails, affected{call: c})
	default:
		if reason := r.judgeResult(c, add); reason != "" {
			return reason
		}
		if failed >= failingRuns && failedBefore == 0 && (r.control != nil || c.tool.failures == 0) {
			add(causeFlaky, affected{call: c})
		}
	}
	outcome.calls, outcome.succeeded = outcome.calls+1, outcome.succeeded+min(worked, 1)
	outcome.compared[c.group] += c.uses
	return ""
}

func (r *run) judgeResult(c *call, add func(cause, affected)) (reason string) {
	noise := notes{}
	differences := r.differences(c, func(d *resultdiff.Difference, reason string) {
		shown := *d
		if !r.mayShow(c, d.Word) {
			shown.Word = ""
		}
		place := shown.Place()
		if d.Kind == resultdiff.Reordered {
			place = "the order of " + place
		}
		noise[note{c.tool.name, place, reason}] = 1
	})
	for key := range noise {
		r.noise[key]++
	}
	if len(differences) > 0 && len(c.after) == 1 && !c.tool.Writes {
		return endedEarly // before a repeat could tell it from noise
	}
	later, earlier := false, false
	if r.control == nil && len(differences) > 0 {
		later, earlier = r.writes.explain(c, differences)
	}
	if later {
		return "a write that was recorded later changed its data; --control can compare it"
	}
	byCause := map[cause][]resultdiff.Difference{}
	for _, d := range differences {
		byCause[causeOf(d.Kind)] = append(byCause[causeOf(d.Kind)], d)
	}
	for why, differences := range byCause {
		add(why, affected{c, differences, earlier})
	}
	return ""
}

// mayShow reports whether a word of a call's result survives the redaction of the whole.
func (r *run) mayShow(c *call, word string) bool {
	harmless, known := r.harmless[word]
	if !known && word != "" {
		harmless = holds(r.redacted(c.before[0].Result).Raw(), word)
		r.harmless[word] = harmless
	}
	return harmless
}

func (r *run) coverageOf(t *tool, outcome toolOutcome) record.ToolCoverage {
	entry := record.ToolCoverage{Name: r.scrub(t.name, finding.MaxSubject), Status: record.NotReached, Calls: outcome.calls, Reason: "no replayed call succeeded"}
	most := 0
	for key, calls := range r.notReplayed {
		if key.tool == t.name && (calls > most || (calls == most && key.reason < entry.Reason)) {
			most, entry.Reason = calls, key.reason
		}
	}
	if outcome.succeeded > 0 {
		entry.Status, entry.Reason = record.Reached, "with recorded calls"
	} else if t.Refusal != "" && t.Definition.Exists() {
		entry.Status = record.NotAllowed
	}
	entry.Reason = r.scrub(entry.Reason, finding.MaxMessage)
	return entry
}
