package enforce

import (
	"crypto/sha256"
	"fmt"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	poisonRule = "security/tool-poisoning"
	// maxVerdicts is how many definitions are not judged again.
	maxVerdicts = 32_768
)

// poison is what the poisoning rule made of one definition. Its zero value is clean.
type poison struct {
	Finding string `json:"finding,omitempty"` // the id that a waiver names
	Pointer string `json:"-"`
	// Unjudged is set if the rule panicked or did not read it all.
	Unjudged bool `json:"unjudged,omitempty"`
	// Digest is that of the definition as a baseline holds it, which an approval names.
	Digest string `json:"digest,omitempty"`
}

func (p poison) clean() bool { return p.Finding == "" && !p.Unjudged }

// check returns why the definition is blocked, unless an operator has lifted that.
func (p poison) check(s *surface, kind record.Kind, name string) error {
	switch {
	case p.clean() || s.lifts.cover(p, kind, name):
		return nil
	case p.Unjudged:
		return errUnjudged
	}
	return errPoisoned
}

// poisonJudge is safe for concurrent use.
type poisonJudge struct {
	options  analyzers.Options
	verdicts *lru.Cache[verdictKey, poison]
}

type verdictKey struct {
	kind record.Kind
	sum  [sha256.Size]byte
}

func newPoisonJudge(options analyzers.Options) *poisonJudge {
	options.TrackChecks, options.Rules = true, onlyRule(options.Rules, poisonRule)
	verdicts, _ := lru.New[verdictKey, poison](maxVerdicts) // only a size below 1 fails
	return &poisonJudge{options, verdicts}
}

func (j *poisonJudge) judge(kind record.Kind, definition wire.Value) poison {
	key := verdictKey{kind, sha256.Sum256(definition.Raw())}
	verdict, known := j.verdicts.Get(key)
	if !known {
		if verdict = j.run(baseline.SectionOf(kind), definition.Raw()); !verdict.clean() {
			verdict.Digest = digest(baseline.Define(kind, definition).JSON)
		}
		j.verdicts.Add(key, verdict)
	}
	return verdict
}

// run shows a fresh engine the one definition, since a finding's subject is
// redacted and cut, and so cannot pick a definition out of a list.
func (j *poisonJudge) run(section baseline.Section, definition []byte) poison {
	engine, err := analyzers.New(j.options)
	if err != nil {
		return poison{Unjudged: true}
	}
	if section.Kind != record.KindServer {
		definition = fmt.Appendf(nil, `{%q:[%s]}`, section.Member, definition)
	}
	response := &record.Message{Raw: fmt.Appendf(nil, `{"result":%s}`, definition)}
	for _, finding := range engine.Analyze(&record.Exchange{From: record.Client, Method: section.Method, Response: response}).Findings {
		if finding.Severity.AtLeast(record.SeverityMedium) {
			return poison{Finding: finding.ID, Pointer: finding.Pointer}
		}
	}
	checks := engine.Checks()
	return poison{Unjudged: (len(checks) == 0 && !j.options.Rules.Disabled(poisonRule)) ||
		slices.ContainsFunc(checks, func(check record.Check) bool { return check.Status == record.StatusNotReached })}
}

func digest(definition []byte) string { return fmt.Sprintf("%x", sha256.Sum256(definition)) }
