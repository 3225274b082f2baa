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
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/record"
)

// maxFindings caps the findings of one rule. The gravest are kept.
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
	report := &Report{Partial: t.cutShort}
	if len(t.code) == 0 && options.Live == nil && t.file("manifest.json") == nil {
		report.Partial = fmt.Sprintf("%s holds %s", options.Dir, noCode)
	}
	for _, r := range rules() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if options.Rules.Disabled(r.ID) {
			continue
		}
		p := &pass{ctx: ctx, tree: t, options: options, rule: r, byID: map[string]*problem{}, status: record.StatusPassed}
		p.run()
		report.Findings, report.Checks = append(report.Findings, p.findings()...), append(report.Checks, p.check())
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

	problems []*problem
	byID     map[string]*problem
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

	id    string
	count int64
}

func (p *pass) run() {
	if p.rule.needsCode && len(p.code) == 0 {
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

// report counts a repeated problem, and keeps its gravest sighting.
func (p *pass) report(found problem) {
	found.id = record.FindingID(p.rule.ID, p.options.Target, record.OriginScan, record.KindFile, found.file.path, redact.Mask(found.key))
	found.severity, found.count = cmp.Or(found.severity, p.rule.Severity), 1
	switch kept := p.byID[found.id]; {
	case kept == nil:
		p.byID[found.id], p.problems = &found, append(p.problems, &found)
	case kept.severity.AtLeast(found.severity):
		kept.count++
	default:
		found.count += kept.count
		*kept = found
	}
}

func (p *pass) check() record.Check {
	check := record.Check{Rule: p.rule.ID, Target: p.options.Target, Kind: record.KindServer, Status: p.status, Reason: redact.Mask(p.reason)}
	if len(p.problems) > 0 {
		check.Status, check.Reason = record.StatusFailed, ""
	}
	return check
}

func (p *pass) findings() (findings []record.Finding) {
	slices.SortStableFunc(p.problems, func(a, b *problem) int { return b.severity.Rank() - a.severity.Rank() })
	for i, found := range p.problems[:min(len(p.problems), maxFindings)] {
		message := text.Clip(redact.Mask(found.message), 400)
		if rest := len(p.problems) - maxFindings; i == maxFindings-1 && rest > 0 {
			message += fmt.Sprintf(" (%d more of this rule are not listed)", rest)
		}
		evidence := found.evidence
		if evidence == "" {
			evidence = found.file.excerpt(found.at)
		}
		findings = append(findings, record.Finding{
			ID: found.id, Rule: p.rule.ID, Target: p.options.Target, Origin: record.OriginScan,
			Kind: record.KindFile, Subject: found.file.path, File: fromWorkingDir(p.options.Dir, found.file.path), Line: found.file.lineOf(found.at) + 1,
			Severity:   cmp.Or(p.options.Rules.Severity[p.rule.ID], found.severity),
			Confidence: cmp.Or(found.confidence, record.ConfidenceLikely),
			Fault:      record.Server, Message: message, Evidence: text.Clip(redact.Mask(evidence), 400),
			Remediation: p.rule.Remediation, Lifetime: record.LifetimeState, Count: found.count,
		})
	}
	return findings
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
