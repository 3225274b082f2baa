package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/assess"
	"github.com/mcpvigil/mcpvigil/record"
)

// Reference names what a replay compared the candidate with.
func (v *view) Reference() string {
	if v.Replay.Control != "" {
		return "Control"
	}
	return "Recorded"
}

// sortByUse puts first the findings of a replay that affect the most calls.
func (v *view) sortByUse(grouped *assess.Cause) {
	if v.Replay == nil {
		return
	}
	rank := func(f record.Finding) int {
		return slices.IndexFunc(v.Replay.Causes, func(c record.ReplayCause) bool { return c.Finding == f.ID })
	}
	slices.SortStableFunc(grouped.Findings, func(a, b record.Finding) int { return rank(a) - rank(b) })
	grouped.Finding = grouped.Findings[0]
}

// ReplayRows say what a replay checked, sent and set aside.
func (v *view) ReplayRows() (rows []row) {
	r := v.Replay
	if r == nil {
		return nil
	}
	add := func(label, format string, args ...any) {
		rows = append(rows, row{Label: label, Remark: fmt.Sprintf(format, args...)})
	}
	recorded := text.Count(r.Recorded, "recorded call")
	if !r.From.IsZero() {
		recorded += fmt.Sprintf(" (%s to %s UTC)", r.From.UTC().Format("2006-01-02 15:04"), r.To.UTC().Format("2006-01-02 15:04"))
	}
	if r.Rejected > 0 {
		add("schemas", "This breaks %d of %s, from %s.", r.Rejected, recorded, text.Count(r.Callers, "caller"))
	} else {
		add("schemas", "Of %s, %d were checked, and none that worked is rejected.", recorded, r.Checked)
	}
	if r.Sampled > 0 {
		against := "the recording"
		if r.Control != "" {
			against = r.Control
		}
		add("compared", "%d of %s, with %s.", r.Compared, text.Count(r.Sampled, "sampled call"), against)
	}
	for _, c := range r.Causes[:min(len(r.Causes), shownInDocuments)] {
		add(sharePercent(c.Share)+" of use", "%s: %s", c.Tool, c.Cause)
	}
	for _, note := range r.Mended {
		add("mended", "%s of %s %s.", text.Count(note.Calls, "call"), note.Tool, note.Reason)
	}
	for _, group := range byReason(r.NotReplayed, func(note record.ReplayNote) string { return fmt.Sprintf("%s (%d)", note.Tool, note.Calls) }) {
		add("not replayed", "%s: %s", text.List(group.Names, 6), group.Remark)
	}
	for _, group := range byReason(r.Noise, func(note record.ReplayNote) string { return note.Place }) {
		add("noise", "%s: %s", text.List(group.Names, 6), group.Remark)
	}
	return rows
}

func byReason(notes []record.ReplayNote, name func(record.ReplayNote) string) (rows []row) {
	for _, note := range notes {
		if !slices.ContainsFunc(rows, func(r row) bool { return r.Remark == note.Reason && slices.Contains(r.Names, name(note)) }) {
			rows = addRow(rows, "", name(note), note.Reason)
		}
	}
	return rows
}

func sharePercent(share float64) string {
	if share < 0.01 {
		return "<1%"
	}
	return percent(share)
}

// comparison is a replay's example with the words that differ set apart.
type comparison struct {
	record.ReplayCause
	Percent string
	Rows    []comparedRow
}

// comparedRow holds each side as runs of text, of which those at odd positions differ.
type comparedRow struct {
	Place         string
	Before, After []string
}

// Comparisons returns a replay's examples, the most used first.
func (v *view) Comparisons() (all []comparison) {
	if v.Replay == nil || !v.Full {
		return nil
	}
	for _, c := range v.Replay.Causes {
		one := comparison{ReplayCause: c, Percent: sharePercent(c.Share)}
		for _, d := range c.Differences {
			one.Rows = append(one.Rows, comparedRow{d.Place, markMissing(d.Before, d.After), markMissing(d.After, d.Before)})
		}
		all = append(all, one)
	}
	return all
}

// markMissing splits text into runs of the words that other has too, and of those that it lacks.
func markMissing(own, other string) []string {
	others, runs := strings.Fields(other), []string{""}
	for line := range strings.Lines(own) {
		for word := range strings.SplitAfterSeq(line, " ") {
			if missing := !slices.Contains(others, strings.TrimSpace(word)); missing != (len(runs)%2 == 0) {
				runs = append(runs, "")
			}
			runs[len(runs)-1] += word
		}
	}
	return runs
}

func (p *page) replay(v *view) {
	if v.Replay == nil {
		return
	}
	p.section()
	p.line(p.paint(bold, "Replay"))
	for _, r := range v.ReplayRows() {
		p.wrap("  "+pad(r.Label, 13), r.Remark)
	}
}

func (d *document) replay(v *view) {
	if v.Replay == nil {
		return
	}
	d.paragraph("## Replay\n")
	for _, r := range v.ReplayRows() {
		d.line("- **%s**: %s", r.Label, r.Remark)
	}
}

// withoutExamples is for a minimal report.
func withoutExamples(full *record.Replay) *record.Replay {
	if full == nil {
		return nil
	}
	replay := *full
	replay.Causes = slices.Clone(full.Causes)
	for i := range replay.Causes {
		replay.Causes[i].Arguments, replay.Causes[i].Differences = "", nil
	}
	return &replay
}
