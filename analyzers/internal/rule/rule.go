// Package rule is the contract between the engine and its rules. A rule is a
// value with a pure function: it has no network, no clock and no store.
package rule

import (
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/finding"
	"github.com/mcpvigil/mcpvigil/record"
)

// Rule is a description and one or more hooks. Findings from Exchange are
// events; those from Definition and Listing are state.
type Rule struct {
	record.Rule

	// Exchange judges each exchange whose method is in Methods, or every
	// exchange if Methods is empty. It runs forevery call, so it must be cheap.
	Exchange func(*Pass, *Exchange)
	Methods  []string
	// Prepare may do the costly part of Exchange ahead of it, on another core, and
	// leave the result in the exchange. It is not always called, and sees only the messages.
	Prepare func(*Exchange)

	// Definition judges one listed item by its content alone. The engine
	// reuses its verdict for as long as the bytes stay the same.
	Definition func(*Pass, *Definition)
	// Listing judges items together, after each page.
	Listing func(*Pass, *Listing)
	// Kinds limits Definition and Listing. Empty means every kind.
	Kinds []record.Kind

	// Changes judges how one kind of definition differs from the baseline. Only a review
	// resolves its findings.
	Changes func(*Pass, []baseline.Item)
}

// Problem is what a rule found.
type Problem = finding.Problem

// Skip is a subject that a rule could not judge.
type Skip struct {
	Subject, Reason string
}

// Pass is one run of one hook.
type Pass struct {
	Target   string
	Revision record.Revision
	// Recorded is set when the input was saved earlier, so that it holds
	// placeholders in place of secrets.
	Recorded bool
	// Peers holds what is known of the other targets.
	Peers *Peers

	Problems  []Problem
	Skips     []Skip
	DidCheck  bool
	RuleState *Memory // kept for this rule and target
}

// Report records a failed check.
func (p *Pass) Report(problem Problem) { p.Problems = append(p.Problems, problem) }

// Checked says that an Exchange hook met the situation that it judges. Without
// it an exchange counts as no evidence either way.
func (p *Pass) Checked() { p.DidCheck = true }

// NotReached says that the rule applies to subject but could not judge it.
func (p *Pass) NotReached(subject, reason string) {
	p.Skips = append(p.Skips, Skip{Subject: subject, Reason: reason})
}
