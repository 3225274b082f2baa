// Package source checks the source tree of an MCP server. It reads JavaScript,
// TypeScript, Python and Go as text, and runs none of it.
package source

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/judge/finding"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/record"
)

// maxFindings caps the findings of one rule. The most severe are kept.
const maxFindings = 50

// Options says what to check.
type Options struct {
	Dir    string
	Target string
	// Rules switches rules off and changes their severity.
	Rules configs.Rules
	// Audit lets each ecosystem's audit tool run, which uses the network.
	Audit bool
	// Live, if not nil, is a scan of the running server, to compare a manifest with.
	Live *record.Result
}

// Report is what the checks of one tree found.
type Report struct {
	Findings []record.Finding
	// Checks holds one outcome for each rule that is not switched off.
	Checks []record.Check
	// Partial says what was asked for and could not be done.
	Partial string
}

// Check runs the source rules. The error is for a folder that cannot be read.
func Check(ctx context.Context, options Options) (*Report, error) {
	tree, err := readTree(ctx, options.Dir)
	if err != nil {
		return nil, err
	}
	defer tree.root.Close()
	return tree.check(ctx, options)
}

func (t *tree) check(ctx context.Context, options Options) (*Report, error) {
	report := &Report{Partial: t.truncated}
	if len(t.code) == 0 && options.Live == nil && t.file("manifest.json") == nil {
		report.Partial = t.whyNoCode(options.Dir)
	}
	for _, r := range rules() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if options.Rules.Disabled(r.ID) {
			continue
		}
		p := &pass{ctx: ctx, tree: t, options: options, rule: r, status: record.StatusPassed}
		p.run()
		findings, checks := p.results()
		report.Findings, report.Checks = append(report.Findings, findings...), append(report.Checks, checks...)
		report.Partial = cmp.Or(report.Partial, p.partial)
	}
	return report, nil
}

const noCode = "no JavaScript, TypeScript, Python or Go, apart from tests and ignored files"

// pass is one rule's run over a tree.
type pass struct {
	*tree
	ctx     context.Context
	options Options
	rule    rule

	problems []problem
	status   record.Status
	reason   string
	partial  string
}

// problem is what a rule reports.
type problem struct {
	file *file
	at   int // a byte offset
	// key tells a file's problems apart, and stays the same when lines move.
	key        string
	message    string
	evidence   string // the default is the line at the offset
	severity   record.Severity
	confidence record.Confidence
}

func (p *pass) run() {
	if p.rule.needsCode && len(p.code) == 0 && (!p.rule.readsMinified || len(p.minified) == 0) {
		p.notApplicable("there is " + noCode)
	} else {
		p.rule.check(p)
	}
	// What was not read may hold the very thing that the rule looks for.
	if gap := p.gap(); p.rule.needsCode && gap != "" {
		p.notReached(gap)
	}
}

func (p *pass) notApplicable(why string) { p.status, p.reason = record.StatusNotApplicable, why }
func (p *pass) notReached(why string)    { p.status, p.reason = record.StatusNotReached, why }

func (p *pass) report(found problem) {
	found.severity = cmp.Or(found.severity, p.rule.Severity)
	p.problems = append(p.problems, found)
}

// results returns the most severe findings, and the rule's one check.
func (p *pass) results() ([]record.Finding, []record.Check) {
	collector := finding.Collector{
		Target: p.options.Target, Origin: record.OriginScan, Rules: p.options.Rules, Redact: redact.Mask,
		IDParts: func(path, key string) (string, string) { return path, redact.Mask(key) },
	}
	collector.Check(p.rule.ID, record.KindServer, "", p.status, p.reason)
	slices.SortStableFunc(p.problems, func(a, b problem) int { return b.severity.Rank() - a.severity.Rank() })
	for _, found := range p.problems {
		listed := collector.Len() < maxFindings // the rest are only counted
		if listed && found.evidence == "" {
			found.evidence = found.file.excerpt(found.at)
		}
		f, _ := collector.Make(p.rule.Rule, finding.Problem{ // a rule that is switched off does not run
			Kind: record.KindFile, Subject: found.file.path, Key: found.key, Message: found.message, Evidence: found.evidence,
			Severity: found.severity, Confidence: cmp.Or(found.confidence, record.ConfidenceLikely),
		})
		if kept := collector.Add(f); kept != nil && listed {
			kept.File, kept.Line = fromWorkingDir(p.options.Dir, found.file.path), found.file.lineOf(found.at)+1
		}
		collector.Check(p.rule.ID, record.KindServer, "", record.StatusFailed, "")
	}
	findings := collector.Findings()
	if rest := len(findings) - maxFindings; rest > 0 {
		findings = findings[:maxFindings]
		findings[maxFindings-1].Message += fmt.Sprintf(" (%d more of this rule are not listed)", rest)
	}
	return findings, collector.Checks()
}

// fromWorkingDir names a file as editors and code scanning expect it.
func fromWorkingDir(dir, name string) string {
	path := filepath.Join(dir, name)
	if here, err := os.Getwd(); err == nil && filepath.IsAbs(path) {
		if relative, err := filepath.Rel(here, path); err == nil && !strings.HasPrefix(relative, "..") {
			path = relative
		}
	}
	return filepath.ToSlash(path)
}
