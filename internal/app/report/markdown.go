package report

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/record"
)

// shownInDocuments is how many findings of one cause Markdown and HTML show in full.
const shownInDocuments = 25

var (
	inlineEscapes = strings.NewReplacer(
		"&", "&amp;", "<", "&lt;", ">", "&gt;", "[", "&#91;", "]", "&#93;", "|", "&#124;", "`", "&#96;",
		`\`, `\\`, "*", `\*`, "_", `\_`, "~", `\~`, "$", `\$`, "://", `\://`, "www.", `www\.`, "@", "@&#8203;")
	blockEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "](", "]&#40;", "`", "&#96;")
	blockStart   = regexp.MustCompile(`^\s*\d*[-+#=.)]`)
)

// markup is Markdown of our own, which is written as it is.
type markup string

// document writes Markdown in which every argument but markup stays text.
type document struct{ bytes.Buffer }

func inline(text string) string {
	return blockStart.ReplaceAllStringFunc(inlineEscapes.Replace(strings.TrimSpace(text)), func(start string) string {
		return start[:len(start)-1] + `\` + start[len(start)-1:]
	})
}

var codeSpan = regexp.MustCompile("&#96;([a-zA-Z0-9 -]+)&#96;")

// withCodeSpans keeps the code spans of a remedy, if they hold only plain words.
func withCodeSpans(text string) markup {
	return markup(codeSpan.ReplaceAllString(inline(text), "`$1`"))
}

func (d *document) line(format markup, args ...any) {
	escaped := make([]any, len(args))
	for i, arg := range args {
		escaped[i] = inline(fmt.Sprint(arg))
		if ours, isOurs := arg.(markup); isOurs {
			escaped[i] = ours
		}
	}
	fmt.Fprintf(d, string(format)+"\n", escaped...)
}

func (d *document) paragraph(format markup, args ...any) { d.line("\n"+format, args...) }

func (d *document) table(columns ...string) {
	d.paragraph(markup("| " + strings.Join(columns, " | ") + " |\n|" + strings.Repeat("---|", len(columns))))
}

// block is HTML rather than a fence, which the text could close.
func (d *document) block(text string) {
	if text != "" {
		d.paragraph("<pre>%s</pre>", markup(blockEscapes.Replace(text)))
	}
}

func renderMarkdown(result *record.Result, options Options) ([]byte, error) {
	v, d := newView(result, options), new(document)
	d.overview(v)
	d.causes("Findings", v.Problems, v.Full)
	d.causeTable("Advice", v.Advice)
	d.causeTable("Not counted", v.Uncounted)
	d.replay(v)
	d.coverage(v)
	d.clients(v)
	if v.Full && len(v.Directory) > 0 {
		d.paragraph("## Directory policy")
		d.table("Id", "Requirement", "Status", "Why")
		for _, r := range v.Directory {
			d.line("| %s | %s | %s | %s |", r.ID, r.Title, spaced(r.Status), r.Reason)
		}
	}
	return d.Bytes(), nil
}

func (d *document) overview(v *view) {
	d.line("# %s", v.Heading())
	if v.Verdict == "" {
		d.paragraph("%s", v.Summary())
		return
	}
	d.paragraph("**%s** under the %s policy.%s %s", strings.ToUpper(v.Headline()), v.Policy, v.CoverageNote(), v.Summary())
	if v.Loss != nil {
		d.paragraph("**Traffic was lost.** %s.", v.LossNote())
	}
	if v.Partial != "" {
		d.paragraph("**Partial result.** The run ended early: %s", v.Partial)
	}
	if len(v.Outages)+len(v.Blockers) > 0 {
		d.line("")
	}
	for _, blocker := range slices.Concat(v.Outages, v.firstBlockers()) {
		d.line("- %s", blocker)
	}
	if facts := strings.Trim(strings.Join(append(v.Facts(), v.Address()), ", "), ", "); facts != "" {
		d.paragraph("%s", facts)
	}
	if v.Trust != nil && v.Tested() {
		d.trust(v.Trust)
	}
	if v.Comparison != nil {
		d.paragraph("## Since the earlier result\n\n%s\n", v.Changes())
		for _, r := range v.Disappeared() {
			d.line("- %s: %s on %s", r.Label, r.Remark, text.List(r.Names, 10))
		}
	}
}

func (d *document) trust(trust *record.Trust) {
	d.paragraph("## Trust: %s, %s (score %s of 100)", trust.Level, trust.Label, trust.Score)
	d.table("Dimension", "Weight", "Score", "From", "To raise it")
	for _, dimension := range trust.Dimensions {
		score := "none"
		if dimension.Score != nil {
			score = strconv.Itoa(*dimension.Score)
		}
		d.line("| %s | %s | %s | %s | %s |", dimension.Title, percent(dimension.Weight), score, basis(dimension), dimension.Raise)
	}
	if len(trust.Caps) > 0 {
		d.line("")
	}
	for _, limit := range trust.Caps {
		d.line("- At most **%s**. %s %s", limit.Level, limit.Reason, limit.Raise)
	}
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", share*100) }

func (d *document) causes(heading string, causes []cause, full bool) {
	if !full || len(causes) == 0 {
		d.causeTable(heading, causes)
		return
	}
	d.paragraph("## %s", heading)
	for _, c := range causes {
		d.paragraph("### %s: %s", strings.ToUpper(string(c.Severity)), c.Title)
		d.paragraph("%s", strings.Join(append([]string{c.Rule}, c.Tags...), ", "))
		for _, finding := range c.Shown() {
			d.paragraph("**%s**: %s <sub>%s</sub>", place(finding), finding.Message, notes(finding))
			d.block(finding.Evidence)
			d.block(strings.Join(instanceLines(finding), "\n"))
			d.block(finding.Reproduce)
		}
		if rest := c.Rest(); rest != "" {
			d.paragraph("%s", rest)
		}
		if c.Remediation != "" {
			d.paragraph("**Fix:** %s", withCodeSpans(c.Remediation))
		}
		if link := clause(c.Finding); link != "" {
			d.paragraph("[Specification](%s)", markup(link))
		}
	}
}

// Shown returns the findings that a document shows in full.
func (c cause) Shown() []record.Finding { return c.Findings[:min(len(c.Findings), shownInDocuments)] }

// Rest is a sentence on the findings that Shown leaves out.
func (c cause) Rest() string {
	if len(c.Findings) <= shownInDocuments {
		return ""
	}
	c.Findings = c.Findings[shownInDocuments:]
	return fmt.Sprintf("%d more on %s.", len(c.Findings), c.Where(100))
}

func (d *document) causeTable(heading string, causes []cause) {
	if len(causes) == 0 {
		return
	}
	d.paragraph("## %s", heading)
	d.table("Severity", "Rule", "On", "Finding", "Fix")
	for _, c := range causes {
		remark := c.Remediation
		if c.Waiver != nil {
			remark = waiverNote(c.Waiver)
		}
		d.line("| %s | %s | %s | %s | %s |", c.Severity, strings.Join(append([]string{c.Rule}, c.Tags...), ", "), c.Where(5), c.Message, withCodeSpans(remark))
	}
}

func (d *document) coverage(v *view) {
	if v.Coverage == nil {
		return
	}
	d.paragraph("## Coverage\n\n%s.", v.Reached())
	for _, r := range v.ScanActivity() {
		d.paragraph("%s: %s", r.Label, r.Remark)
	}
	rows := slices.Concat(v.Untested(), v.Unchecked())
	if len(rows) > 0 {
		d.table("Status", "What", "Why")
	}
	for _, r := range rows {
		d.line("| %s | %s | %s |", r.Label, text.List(r.Names, 20), r.Remark)
	}
}

func (d *document) clients(v *view) {
	if len(v.ClientProfiles) == 0 {
		return
	}
	d.paragraph("## Clients")
	d.table("Client", "Fit", "Not met")
	for _, profile := range v.ClientProfiles {
		var unmet []string
		for _, gap := range gaps(profile) {
			unmet = append(unmet, gap.Title+" ("+gap.Reason+")")
		}
		d.line("| %s | %s | %s |", profile.Title, profile.Status, strings.Join(unmet, "; "))
	}
	d.paragraph("As of %s, from %s.", v.ClientProfiles[0].Date, v.ClientProfiles[0].Source)
}
