package replay

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/finding"
	"github.com/mcpvigil/mcpvigil/internal/judge/resultdiff"
	"github.com/mcpvigil/mcpvigil/record"
)

// writer makes a replay's findings and checks.
type writer struct {
	*run
	finding.Collector
}

// report adds a finding with its cause. uses estimates how many recorded calls it affects.
func (w *writer) report(rule record.Rule, t *tool, p finding.Problem, entry record.ReplayCause, uses float64, examples []*call) {
	entry.Share = min(1, uses/float64(w.summary.Recorded))
	entry.Arguments = w.scrub(entry.Arguments, maxShown)
	p.Kind, p.Subject, p.Key, p.Evidence = record.KindTool, t.name, entry.Cause, w.evidence(entry)
	p.Message = strings.Replace(p.Message, "{share}", percent(entry.Share)+" of all recorded calls", 1)
	f, enabled := w.Make(rule, p)
	if !enabled {
		return
	}
	f.Count, f.Reproduce = int64(entry.Calls), w.reproduce(t, examples)
	f.FirstSeen = time.Now()
	f.LastSeen = f.FirstSeen
	if kept := w.Add(f); kept != nil {
		kept.Count = f.Count
	}
	w.Check(rule.ID, record.KindTool, f.Subject, record.StatusFailed, "")
	entry.Finding, entry.Tool = f.ID, f.Subject
	w.summary.Causes = append(w.summary.Causes, entry)
}

func percent(share float64) string {
	if share < 0.01 {
		return "under 1%"
	}
	return fmt.Sprintf("%.0f%%", share*100)
}

func (w *writer) schemaFindings(t *tool) {
	check, name := t.schema, w.Name(t.name)
	switch {
	case check.Broken > 0:
	case t.checked <= t.failures:
		w.Check(argumentsRejected.ID, record.KindTool, name, record.StatusNotReached, "no call that worked was recorded with its arguments")
		return
	case check.undecided >= t.checked-t.failures:
		w.Check(argumentsRejected.ID, record.KindTool, name, record.StatusNotReached, "the arguments could not be held against the schema")
		return
	default:
		w.Check(argumentsRejected.ID, record.KindTool, name, record.StatusPassed, "")
		return
	}
	slices.SortStableFunc(check.reasons, func(a, b *rejection) int { return b.calls - a.calls })
	entry := record.ReplayCause{Cause: string(causeRejected), Calls: check.Broken, Arguments: check.reasons[0].smallest}
	for _, reason := range check.reasons[:min(len(check.reasons), maxRows)] {
		entry.Differences = append(entry.Differences, record.ReplayDifference{
			Place: text.Count(reason.calls, "call"), Before: "accepted", After: w.scrub(reason.reason, maxShown),
		})
	}
	w.report(argumentsRejected, t, finding.Problem{Message: fmt.Sprintf("This breaks %d of its %s, from %s ({share}): %s.",
		check.Broken, text.Count(t.uses, "recorded call"), text.Count(check.Callers(), "caller"), check.reasons[0].reason),
	}, entry, float64(check.Broken), nil)
}

func (w *writer) callFindings(t *tool, outcome toolOutcome) {
	if t.slow != nil {
		for _, c := range t.calls {
			if isSlow(c) {
				outcome.causes[causeSlower] = append(outcome.causes[causeSlower], affected{call: c})
			}
		}
	}
	for _, why := range []cause{causeFails, causeFlaky, causeShape, causeResult, causeAdded, causeSlower} {
		if len(outcome.causes[why]) > 0 {
			w.causeFinding(t, why, outcome)
		}
	}
	for _, rule := range []record.Rule{nowFails, resultChanged, fieldsAdded, slower} {
		untimed := rule.ID == slower.ID && (t.Writes || !slices.ContainsFunc(t.calls, func(c *call) bool { return fastest(c.before) > 0 }))
		switch {
		case outcome.succeeded > 0 && untimed:
			w.Check(rule.ID, record.KindTool, w.Name(t.name), record.StatusNotApplicable, "it writes, or no time was recorded")
		case outcome.succeeded > 0:
			w.Check(rule.ID, record.KindTool, w.Name(t.name), record.StatusPassed, "")
		case w.sends():
			w.Check(rule.ID, record.KindTool, w.Name(t.name), record.StatusNotReached, "no call was compared")
		}
	}
}

func (w *writer) causeFinding(t *tool, why cause, outcome toolOutcome) {
	all := outcome.causes[why]
	var uses float64
	var calls []*call
	for _, a := range all {
		uses += float64(a.uses*a.group.uses) / float64(max(outcome.compared[a.group], a.uses))
		calls = append(calls, a.call)
	}
	smallest := all[0] // a tool's calls are in order of size
	entry := record.ReplayCause{Cause: string(why), Calls: len(all), Arguments: string(smallest.arguments), Differences: w.example(why, smallest)}
	rule, verb := resultChanged, "gave "+string(why)
	problem := finding.Problem{}
	switch why {
	case causeFails:
		rule, verb = nowFails, "failed"
	case causeFlaky:
		rule, verb, problem.Severity, problem.Confidence = nowFails, "failed in some of their repeats", record.SeverityMedium, record.ConfidenceLikely
	case causeAdded:
		rule = fieldsAdded
	case causeSlower:
		if rule, verb, problem.Confidence = slower, "took over twice as long", record.ConfidencePossible; w.control != nil {
			problem.Severity, problem.Confidence = record.SeverityMedium, record.ConfidenceLikely
		}
	default:
	}
	problem.Message = fmt.Sprintf("%d of %s %s ({share})%s.", len(all), text.Count(max(outcome.calls, len(all)), "replayed call"), verb, describe(all))
	if len(smallest.differences) > 0 {
		problem.Pointer = smallest.differences[0].Path
	}
	if why == causeResult || why == causeFails {
		w.addDoubt(&problem, all)
	}
	w.report(rule, t, problem, entry, uses, calls)
}

// addDoubt lowers the confidence where other data could be the cause as well as other code.
func (w *writer) addDoubt(p *finding.Problem, all []affected) {
	every := func(holds func(affected) bool) bool {
		return !slices.ContainsFunc(all, func(a affected) bool { return !holds(a) })
	}
	switch {
	case all[0].tool.Writes && all[0].differences != nil:
		p.Confidence, p.Message = record.ConfidencePossible, p.Message+" A write is sent once, so this may be noise."
	case w.control != nil:
	case every(func(a affected) bool { return a.lacksWritten }):
		p.Severity, p.Confidence = record.SeverityMedium, record.ConfidencePossible
		p.Message += " The data that is missing came from recorded writes, which were not replayed."
	case every(func(a affected) bool { return w.writes.touches(a.call) }):
		p.Confidence, p.Message = record.ConfidencePossible, p.Message+" Recorded writes name the same objects, so the data may have changed and not the code."
	default:
		p.Confidence, p.Message = record.ConfidenceLikely, p.Message+" Without --control, a change of data cannot be told from a change of code."
	}
}

// describe names the most frequent differences.
func describe(all []affected) string {
	counts := map[string]int{}
	var phrases []string
	for _, a := range all {
		for _, d := range a.differences {
			phrase := fmt.Sprintf(phrasing[d.Kind], text.Clip(d.Field(), 60))
			phrase = strings.Replace(phrase, "/content/*/text is new", "the text has a new line", 1)
			phrase = strings.Replace(phrase, "/content/*/text", "the text", 1)
			if counts[phrase]++; counts[phrase] == 1 {
				phrases = append(phrases, phrase)
			}
		}
	}
	if len(phrases) == 0 {
		return ""
	}
	slices.SortStableFunc(phrases, func(a, b string) int { return counts[b] - counts[a] })
	return ": " + text.List(phrases, 3)
}

var phrasing = map[resultdiff.Kind]string{
	resultdiff.Changed: "%s differs", resultdiff.Removed: "%s holds less", resultdiff.Added: "%s holds more",
	resultdiff.Reordered: "%s is in another order", resultdiff.FieldLost: "%s is gone", resultdiff.FieldAdded: "%s is new",
	resultdiff.TypeChanged: "%s has another type", resultdiff.TimeReformed: "%s has another time format",
}

// reproduce returns a command that replays one tool, or only checks the schemas if no call shows the finding.
func (w *writer) reproduce(t *tool, calls []*call) string {
	words := append([]string{"mcpvigil", "replay"}, w.Invocation...)
	settings := w.Candidate.Settings
	flag := func(name string, values ...string) {
		for _, value := range values {
			words = append(words, "--"+name+"="+value)
		}
	}
	flag("seed", strconv.FormatUint(*settings.Seed, 10))
	chained := w.writes.replayed || slices.ContainsFunc(calls, func(c *call) bool { return len(c.needs) > 0 })
	switch {
	case len(calls) == 0:
		flag("calls", "none")
	case !chained && text.Line(t.name) == t.name && w.Name(t.name) == t.name:
		flag("tool", t.name)
	default:
		if settings.Calls != "" {
			flag("calls", string(settings.Calls))
		}
		flag("tool", settings.Tools...)
		flag("skip-tool", settings.SkipTools...)
		flag("replay-writes", settings.ReplayWrites...)
	}
	if w.Sample != 0 {
		flag("sample", strconv.Itoa(w.Sample))
	}
	if settings.Revision != "" {
		flag("mcpspec", string(settings.Revision))
	}
	flag("ignore", w.Ignore...)
	return text.Line(shellquote.Join(words...))
}

func (w *writer) reference() string {
	if w.control != nil {
		return "control"
	}
	return "recorded"
}

// evidence sets an example's two sides one above the other.
func (w *writer) evidence(entry record.ReplayCause) string {
	const rows = 3
	lines := []string{"arguments  " + cmp.Or(entry.Arguments, "(not recorded)")}
	place := ""
	for _, d := range entry.Differences[:min(len(entry.Differences), rows)] {
		if d.Place != place {
			place, lines = d.Place, append(lines, d.Place+":")
		}
		lines = append(lines, fmt.Sprintf("%-9s  %s", w.reference(), oneLine(d.Before)), "candidate  "+oneLine(d.After))
	}
	return strings.Join(lines, "\n")
}

func oneLine(shown string) string { return text.Clip(strings.ReplaceAll(shown, "\n", " ⏎ "), 160) }
