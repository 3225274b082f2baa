// Package report writes a Result in the formats that people and programs read.
package report

import (
	"io"
	"slices"

	"github.com/mcpvigil/mcpvigil/record"
)

// Detail is how much a report says.
type Detail string

// A minimal report leaves out evidence, commands and the checks of each subject.
const (
	Full    Detail = "full"
	Minimal Detail = "minimal"
)

// Options shape a report. The zero Options give a full one.
type Options struct {
	Detail Detail
	// Color and Width are for text on a terminal.
	Color bool
	Width int
	// Root is the folder that SARIF and annotations name files from.
	Root string
}

// Format is one way of writing a result.
type Format struct {
	Name      string
	FileName  string // its name in an output folder
	MediaType string
	render    func(*record.Result, Options) ([]byte, error)
	escape    escaper
}

// Formats lists the formats. The first is the default.
func Formats() []Format {
	return []Format{
		{"text", "report.txt", "text/plain; charset=utf-8", renderText, backslashEscape},
		{"json", "result.json", "application/json", renderJSON, backslashEscape},
		{"markdown", "report.md", "text/markdown; charset=utf-8", renderMarkdown, entityEscape},
		{"html", "report.html", "text/html; charset=utf-8", renderHTML, entityEscape},
		{"sarif", "results.sarif", "application/sarif+json", renderSARIF, backslashEscape},
		{"junit", "junit.xml", "application/xml", renderJUnit, entityEscape},
		{"xml", "report.xml", "application/xml", renderXML, entityEscape},
	}
}

// Names lists the formats' names.
func Names() []string {
	var names []string
	for _, format := range Formats() {
		names = append(names, format.Name)
	}
	return names
}

// Named returns the format with this name.
func Named(name string) (Format, bool) {
	formats := Formats()
	if at := slices.IndexFunc(formats, func(format Format) bool { return format.Name == name }); at >= 0 {
		return formats[at], true
	}
	return Format{}, false
}

// Write writes a result, and leaves it unchanged. One that was not assessed has no verdict.
func (f Format) Write(w io.Writer, result *record.Result, options Options) error {
	if options.Detail == Minimal {
		result = minimalResult(result)
	}
	content, err := f.render(result, options)
	if err == nil {
		_, err = w.Write(escapeCommands(content, f.escape))
	}
	return err
}

// minimalResult keeps one check for each rule and status, which is all that an
// assessment needs, so a minimal result assesses as the full one does.
func minimalResult(full *record.Result) *record.Result {
	result := *full
	result.Findings, result.Replay = withoutEvidence(full.Findings), withoutExamples(full.Replay)
	if full.Comparison != nil {
		result.Comparison = new(*full.Comparison)
		result.Comparison.Fixed = withoutEvidence(full.Comparison.Fixed)
		result.Comparison.NotRechecked = withoutEvidence(full.Comparison.NotRechecked)
	}
	result.Checks = nil
	seen := map[record.Check]bool{}
	for _, check := range full.Checks {
		if key := (record.Check{Rule: check.Rule, Target: check.Target, Status: check.Status}); !seen[key] {
			seen[key] = true
			result.Checks = append(result.Checks, check)
		}
	}
	return &result
}

func withoutEvidence(findings []record.Finding) []record.Finding {
	findings = slices.Clone(findings)
	for i := range findings {
		findings[i].Evidence, findings[i].Reproduce = "", ""
	}
	return findings
}
