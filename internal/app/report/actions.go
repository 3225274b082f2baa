package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxAnnotations     = 25
	maxSummaryFindings = 10
)

// WriteSummary writes the short Markdown of a GitHub Actions step summary.
func WriteSummary(w io.Writer, result *record.Result) error {
	v, d := newView(result, Options{}), new(document)
	d.overview(v)
	causes := slices.Concat(v.Problems, v.Advice)
	d.causeTable("Findings", causes[:min(len(causes), maxSummaryFindings)])
	if len(causes) > maxSummaryFindings {
		d.paragraph("The full report has %s more.", len(causes)-maxSummaryFindings)
	}
	d.clients(v)
	d.line("")
	_, err := w.Write(escapeCommands(d.Bytes(), entityEscape))
	return err
}

var (
	dataEscapes     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	propertyEscapes = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// WriteAnnotations writes a GitHub Actions workflow command for each of the most severe causes.
func WriteAnnotations(w io.Writer, result *record.Result, options Options) error {
	v := newView(result, options)
	var out strings.Builder
	for _, c := range v.Problems[:min(len(v.Problems), maxAnnotations)] {
		command := "notice"
		if c.Fails {
			command = "error"
		} else if c.Severity.AtLeast(record.SeverityMedium) {
			command = "warning"
		}
		properties := "title=" + propertyEscapes.Replace(Printable(fmt.Sprintf("%s (%s)", c.Rule, c.Severity)))
		if c.File != "" {
			properties += fmt.Sprintf(",file=%s,line=%d", propertyEscapes.Replace(Printable(relative(c.File, options.Root))), max(c.Line, 1))
		}
		message := fmt.Sprintf("%s: %s\nFix: %s", c.Where(5), c.Message, c.Remediation)
		fmt.Fprintf(&out, "::%s %s::%s\n", command, properties, dataEscapes.Replace(Printable(message)))
	}
	_, err := io.WriteString(w, out.String())
	return err
}
