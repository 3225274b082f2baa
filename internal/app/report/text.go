package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	indentation = "          " // as wide as a severity and two spaces
	// A cause shows this many findings in full, and names the rest.
	shownInText   = 3
	evidenceLines = 12
)

var severityStyles = map[record.Severity]style{
	record.SeverityCritical: red, record.SeverityHigh: red, record.SeverityMedium: yellow, record.SeverityLow: cyan, record.SeverityInfo: faint,
}

// renderText ends with the verdict, which a terminal then leaves in sight.
func renderText(result *record.Result, options Options) ([]byte, error) {
	v, p := newView(result, options), newPage(options)
	p.line(p.paint(bold, v.Heading()))
	if facts := v.Facts(); len(facts) > 0 {
		p.wrap("", p.paint(faint, strings.Join(facts, ", ")))
	}
	if address := v.Address(); address != "" {
		p.line(p.paint(faint, address))
	}
	for _, c := range v.Problems {
		p.problem(c, v.Full)
	}
	p.shortList("Advice", v.Advice, v.Full)
	p.shortList("Not counted", v.Uncounted, v.Full)
	p.replay(v)
	p.plan(v)
	p.coverage(v)
	if v.Full {
		p.clients(v.ClientProfiles)
	}
	if v.Trust != nil {
		p.trust(v)
	}
	if v.Comparison != nil {
		p.section()
		p.line(p.paint(bold, "Since the earlier result") + "  " + v.Changes())
		for _, r := range v.Disappeared() {
			p.wrap("  "+pad(r.Label, 15), r.Remark+" on "+text.List(r.Names, 5))
		}
	}
	p.section()
	p.verdict(v)
	return []byte(p.String()), nil
}

// Outcome is the end of the text format: the verdict and what it rests on.
func Outcome(result *record.Result, options Options) string {
	p := newPage(options)
	p.verdict(newView(result, options))
	return string(escapeCommands([]byte(p.String()), backslashEscape))
}

func (p *page) verdict(v *view) {
	if v.Partial != "" {
		p.wrap(p.paint(yellow, "PARTIAL")+"  ", "The run ended early: "+v.Partial)
	}
	if v.Loss != nil {
		p.wrap(p.paint(yellow, "LOSS")+"  ", v.LossNote()+".")
	}
	if v.Verdict == "" {
		p.wrap("", v.Summary())
		return
	}
	color := red
	switch v.Standing {
	case record.StandingPass:
		color = green
	case record.StandingNotTested, record.StandingPartial:
		color = yellow
	}
	p.wrap(p.paint(color, strings.ToUpper(v.Headline()))+" ", fmt.Sprintf("under the %s policy.%s %s%s", v.Policy, v.CoverageNote(), v.Summary(), v.trustNote()))
	for _, blocker := range slices.Concat(v.Outages, v.firstBlockers()) {
		p.wrap("  - ", blocker)
	}
}

func (p *page) label(c cause) string {
	if len(c.Tags) == 0 {
		return c.Rule
	}
	return c.Rule + " " + p.paint(faint, "("+strings.Join(c.Tags, ", ")+")")
}

func (p *page) problem(c cause, full bool) {
	p.section()
	p.wrap(pad(p.paint(severityStyles[c.Severity], strings.ToUpper(string(c.Severity))), len(indentation)), p.paint(bold, c.Title+":")+" "+p.label(c))
	if !full {
		p.wrap(indentation, c.Where(8))
		return
	}
	shown := c.Findings
	if !slices.ContainsFunc(shown, func(f record.Finding) bool {
		return f.Message != c.Message || f.Evidence != c.Evidence || instanceLines(f) != nil
	}) {
		shown = shown[:1]
	} else if !strings.HasPrefix(c.Rule, "drift/") {
		shown = shown[:min(len(shown), shownInText)]
	}
	for _, finding := range shown {
		p.wrap(indentation, p.paint(bold, place(finding)+":")+" "+finding.Message)
		p.quote(finding.Evidence)
		for _, line := range instanceLines(finding) {
			p.wrap(indentation, line)
		}
		if finding.Reproduce != "" {
			p.line(indentation + p.paint(faint, "$ ") + finding.Reproduce)
		}
		p.wrap(indentation, p.paint(faint, notes(finding)))
	}
	if rest := c.Findings[len(shown):]; len(rest) > 0 {
		var places []string
		for _, finding := range rest {
			places = append(places, place(finding))
		}
		p.wrap(indentation, fmt.Sprintf("%d more on %s", len(rest), text.List(slices.Compact(places), 20)))
	}
	if c.Remediation != "" {
		p.wrap(indentation+"Fix: ", c.Remediation)
	}
}

func (p *page) quote(evidence string) {
	if evidence = strings.TrimRight(evidence, "\n"); evidence == "" {
		return
	}
	var lines []string
	for line := range strings.SplitSeq(evidence, "\n") {
		if runes := []rune(line); !p.terminal || len(runes) == 0 {
			lines = append(lines, line)
		} else {
			for chunk := range slices.Chunk(runes, p.width-len(indentation)-2) {
				lines = append(lines, string(chunk))
			}
		}
	}
	if len(lines) > evidenceLines {
		lines = append(lines[:evidenceLines], fmt.Sprintf("… %s more in --format json", text.Count(len(lines)-evidenceLines, "line")))
	}
	for _, line := range lines {
		p.line(indentation + p.paint(faint, "| ") + line)
	}
}

func (p *page) shortList(heading string, causes []cause, full bool) {
	if len(causes) == 0 {
		return
	}
	p.section()
	p.line(p.paint(bold, heading))
	for _, c := range causes {
		p.wrap(pad("  "+p.paint(severityStyles[c.Severity], string(c.Severity)), len(indentation)), p.label(c)+" on "+c.Where(3))
		switch {
		case !full:
		case c.Waiver != nil:
			p.wrap(indentation, p.paint(faint, waiverNote(c.Waiver)))
		case slices.ContainsFunc(c.Findings, func(f record.Finding) bool { return f.Message != c.Message }):
			p.wrap(indentation, p.paint(faint, "Such as "+place(c.Finding)+": "+c.Message))
		default:
			p.wrap(indentation, p.paint(faint, c.Message))
		}
	}
}

func (p *page) plan(v *view) {
	if v.Probing == nil || len(v.Probing.Plan) == 0 {
		return
	}
	p.section()
	p.line(p.paint(bold, "Plan") + "  " + text.Count(len(v.Probing.Plan), "request") + " held back by the dry run")
	for _, request := range v.Probing.Plan {
		lead := "  " + pad(request.Probe, 24) + strings.TrimSpace(request.Method+" "+request.Name) + " "
		p.line(lead + p.paint(faint, text.Clip(request.Params, max(p.width-visibleWidth(lead), 60))))
	}
}

func (p *page) coverage(v *view) {
	rows, heading := slices.Concat(v.Untested(), v.Unchecked()), p.paint(bold, "Coverage")
	if v.Coverage != nil && len(v.Coverage.Tools) > 0 {
		heading += "  " + v.Reached()
	} else if len(rows) == 0 && v.Probing == nil {
		return
	}
	p.section()
	p.line(heading)
	for _, r := range v.ScanActivity() {
		p.wrap("  "+pad(r.Label, 13), r.Remark)
	}
	for _, r := range rows {
		p.wrap("  "+pad(r.Label, 13), text.List(r.Names, 6)+": "+p.paint(faint, r.Remark))
	}
}

func (p *page) clients(profiles []record.ClientProfile) {
	if len(profiles) == 0 {
		return
	}
	p.section()
	p.line(p.paint(bold, "Clients"))
	var rows []row
	reasons := map[string][]string{}
	for _, profile := range profiles {
		status := string(profile.Status)
		rows = addRow(rows, status, profile.Name, "")
		for _, gap := range gaps(profile) {
			reason := gap.Reason
			if gap.Status == record.StatusFailed {
				reason = gap.Title + ": " + reason
			}
			// With one client in view, its recommendations are worth their lines.
			decides := gap.Required && (profile.Status != record.FitIncompatible || gap.Status == record.StatusFailed)
			if (decides || len(profiles) == 1) && !slices.Contains(reasons[status], reason) {
				reasons[status] = append(reasons[status], reason)
			}
		}
	}
	for _, r := range rows {
		if len(profiles) > 1 && len(r.Names) == len(profiles) {
			r.Names = []string{"all " + text.Count(len(profiles), "profile")}
		}
		if len(profiles) > 1 && r.Label == string(record.FitWarnings) {
			reasons[r.Label] = []string{"--client-profile NAME lists them"}
		}
		p.wrap("  "+pad(r.Label, 13), strings.Join(r.Names, ", "))
		for _, reason := range reasons[r.Label] {
			p.wrap(pad("", 15), p.paint(faint, reason))
		}
	}
}

func (p *page) trust(v *view) {
	p.section()
	if !v.Tested() {
		p.line(p.paint(bold, "Trust") + "  not tested")
		return
	}
	p.line(fmt.Sprintf("%s  %s, %s (score %d of 100)", p.paint(bold, "Trust"), p.paint(bold, string(v.Trust.Level)), v.Trust.Label, v.Trust.Score))
	for _, d := range v.Trust.Dimensions {
		score, filled := "  -", 0
		if d.Score != nil {
			score, filled = fmt.Sprintf("%3d", *d.Score), min(max(*d.Score/10, 0), 10)
		}
		bar := strings.Repeat("█", filled) + p.paint(faint, strings.Repeat("░", 10-filled))
		p.wrap("  "+pad(d.Title, 13)+bar+" "+score+"  ", p.paint(faint, basis(d)))
	}
	for _, limit := range v.LimitingCaps() {
		p.wrap("  "+pad("At most "+string(limit.Level), 13), limit.Reason+" "+p.paint(faint, limit.Raise))
	}
}
