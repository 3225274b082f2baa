package probe

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxEvidence = 1200
	maxMessage  = 400
	maxSubject  = 256
	maxReason   = 240
	maxFindings = 5000
	// scrubMargin is read past a cut, so that a secret which lies across it is still recognised.
	scrubMargin = 8 << 10
)

// About names what a check is about.
type About struct {
	Kind record.Kind
	Name string
}

// Server is the server as a whole.
var Server = About{Kind: record.KindServer}

// Problem is a failed check. The ledger redacts and cuts its text.
type Problem struct {
	// Key tells apart several findings of one rule on one subject.
	Key      string
	Message  string
	Evidence string
	Pointer  string
	// Severity and Level default to the rule's, and Confidence to confirmed.
	Severity   record.Severity
	Level      record.Level
	Confidence record.Confidence
	// Family is the one that shows it again. The default is the running one.
	Family string
	// Arguments, as JSON, are what that family should start from.
	Arguments string
}

type checkKey struct {
	rule string
	About
}

// ledger judges a scan's exchanges with the passive rules, and keeps their
// findings together with those of the probes.
type ledger struct {
	config   *Config
	redactor *redact.Redactor
	ownWords *strings.Replacer

	mu       sync.Mutex
	engine   *analyzers.Engine
	family   string
	revision record.Revision
	findings map[string]*record.Finding
	checks   map[checkKey]record.Check
	ruled    map[string]bool
	echoes   echoes
	// upheld are the passive checks whose failure was no echo.
	upheld map[checkKey]bool
	// dependent are the tools that work only on what another has created.
	dependent map[About]bool
}

func newLedger(config *Config) (*ledger, error) {
	engine, err := analyzers.New(config.Engine)
	return &ledger{
		config: config, engine: engine, redactor: redact.New(config.Engine.Key), ownWords: credentialMask(config.Link),
		findings: map[string]*record.Finding{}, checks: map[checkKey]record.Check{}, ruled: map[string]bool{},
		echoes: echoes{sent: map[string]bool{}}, upheld: map[checkKey]bool{}, dependent: map[About]bool{},
	}, err
}

// Scrub redacts text and cuts it to about limit bytes.
func (l *ledger) Scrub(text string, limit int) string {
	return cut(l.redactor.Text(l.ownWords.Replace(cut(text, limit+scrubMargin))), limit)
}

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

func (l *ledger) enter(family string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.family = family
}

func (l *ledger) setRevision(revision record.Revision) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.revision = revision
}

func (l *ledger) observe(ex *record.Exchange, _ *client.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ex.Target = l.config.Name
	if l.config.Observe != nil {
		l.config.Observe(unshared(ex))
	}
	judgement := l.engine.Analyze(ex)
	l.echoes.note(ex)
	for _, finding := range judgement.Findings {
		// The client is this scan, which breaks rules on purpose.
		if finding.Fault != record.Client && !l.echoes.explain(&finding, ex) {
			l.upheld[checkKey{finding.Rule, About{finding.Kind, finding.Subject}}] = true
			finding.Message, finding.Evidence = l.ownWords.Replace(finding.Message), l.ownWords.Replace(finding.Evidence)
			called := About{}
			if ex.Method == "tools/call" && finding.Kind == record.KindTool && !strings.HasSuffix(ex.Name, "_unknown") {
				called = About{record.KindTool, ex.Name}
			}
			l.keep(finding, l.family, called, "")
		}
	}
	if l.config.OnExchange == nil {
		return
	}
	for _, message := range []*record.Message{ex.Request, ex.Response} {
		if message != nil && len(message.Raw) > 0 {
			message.Raw = []byte(l.ownWords.Replace(string(message.Raw)))
		}
	}
	l.config.OnExchange(ex)
}

// unshared copies what redaction changes.
func unshared(ex *record.Exchange) *record.Exchange {
	copied := *ex
	for _, message := range []**record.Message{&copied.Request, &copied.Response} {
		if *message != nil {
			*message = new(**message)
		}
	}
	return &copied
}

func (l *ledger) keep(finding record.Finding, family string, called About, arguments string) {
	now := time.Now()
	kept := l.findings[finding.ID]
	if kept != nil {
		kept.Count, kept.LastSeen = kept.Count+1, now
		if finding.Severity.Rank() <= kept.Severity.Rank() {
			return
		}
		finding.Count, finding.FirstSeen = kept.Count, kept.FirstSeen
	} else if finding.FirstSeen = now; len(l.findings) >= maxFindings && !finding.Severity.AtLeast(record.SeverityHigh) {
		return
	}
	finding.LastSeen, finding.Reproduce = now, l.reproduce(family, called, arguments)
	l.findings[finding.ID] = &finding
}

// Fail records a finding.
func (l *ledger) Fail(rule record.Rule, about About, p Problem) {
	rules := l.config.Engine.Rules
	if rules.Disabled(rule.ID) {
		return
	}
	l.note(rule, about, record.StatusFailed, "")
	subject := l.name(about)
	finding := record.Finding{
		ID:   record.FindingID(rule.ID, l.config.Name, record.OriginScan, about.Kind, redact.WithoutHashes(subject), p.Key),
		Rule: rule.ID, Target: l.config.Name, Origin: record.OriginScan, Kind: about.Kind, Subject: subject,
		Severity: cmp.Or(rules.Severity[rule.ID], p.Severity, rule.Severity), Level: cmp.Or(p.Level, rule.Level),
		Confidence: cmp.Or(p.Confidence, record.ConfidenceConfirmed), Fault: record.Server,
		Message: l.Scrub(p.Message, maxMessage), Evidence: l.Scrub(p.Evidence, maxEvidence), Pointer: l.Scrub(p.Pointer, maxSubject),
		Remediation: rule.Remediation, Lifetime: record.LifetimeState, Count: 1,
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if rule.Clause != "" {
		revision := l.revision
		if !revision.Known() {
			revision = record.Revision20251125
		}
		finding.Clause = "https://modelcontextprotocol.io/specification/" + string(revision) + "/" + rule.Clause
	}
	l.keep(finding, cmp.Or(p.Family, l.family), about, p.Arguments)
}

// Pass records that a probe was delivered and showed nothing wrong.
func (l *ledger) Pass(rule record.Rule, about About) { l.note(rule, about, record.StatusPassed, "") }

// Overrule is Pass for a check that earlier tries did not reach.
func (l *ledger) Overrule(rule record.Rule, about About) {
	l.mu.Lock()
	if key := (checkKey{rule.ID, about}); l.checks[key].Status == record.StatusNotReached {
		delete(l.checks, key)
	}
	l.mu.Unlock()
	l.Pass(rule, about)
}

// NotReached records that a rule applies and could not be tested.
func (l *ledger) NotReached(rule record.Rule, about About, reason string) {
	l.note(rule, about, record.StatusNotReached, reason)
}

// NotApplicable records that a rule has nothing to test.
func (l *ledger) NotApplicable(rule record.Rule, about About, reason string) {
	l.note(rule, about, record.StatusNotApplicable, reason)
}

// A failure outweighs a gap, and a gap a pass: what was only partly tested is not safe.
var statusWeight = map[record.Status]int{
	record.StatusNotApplicable: 1, record.StatusPassed: 2, record.StatusNotReached: 3, record.StatusFailed: 4,
}

func (l *ledger) note(rule record.Rule, about About, status record.Status, reason string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := checkKey{rule.ID, about}
	if l.config.Engine.Rules.Disabled(rule.ID) || statusWeight[status] <= statusWeight[l.checks[key].Status] {
		return
	}
	l.ruled[rule.ID] = true
	l.checks[key] = record.Check{
		Rule: rule.ID, Target: l.config.Name, Kind: about.Kind, Subject: l.name(about), Status: status, Reason: l.Scrub(reason, maxReason),
	}
}

func (l *ledger) name(about About) string { return l.Scrub(about.Name, maxSubject) }

func (l *ledger) checked(ruleID string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ruled[ruleID]
}

// Found reports whether any subject has a finding of the rule.
func (l *ledger) Found(ruleID string) bool {
	return slices.ContainsFunc(l.Findings(), func(finding record.Finding) bool { return finding.Rule == ruleID })
}

// Findings returns the findings so far, in order of rule and subject.
func (l *ledger) Findings() []record.Finding {
	l.mu.Lock()
	defer l.mu.Unlock()
	findings := make([]record.Finding, 0, len(l.findings))
	for _, finding := range l.findings {
		findings = append(findings, *finding)
	}
	slices.SortFunc(findings, func(a, b record.Finding) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.ID, b.ID))
	})
	return findings
}

// FindingCount returns how many findings there are so far.
func (l *ledger) FindingCount() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.findings)
}

// Offered sums up what the server offers, for the client profiles.
func (l *ledger) Offered() *record.Surface {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.engine.Surface()
}

// Checks returns the checks of the probes and of the passive rules.
func (l *ledger) Checks() []record.Check {
	l.mu.Lock()
	defer l.mu.Unlock()
	merged := map[checkKey]record.Check{}
	passive := l.engine.Checks()
	for i, check := range passive {
		if check.Status == record.StatusFailed && !l.upheld[checkKey{check.Rule, About{check.Kind, check.Subject}}] {
			passive[i].Status = record.StatusPassed
		}
	}
	for _, check := range append(slices.Collect(maps.Values(l.checks)), passive...) {
		if key := (checkKey{check.Rule, About{check.Kind, check.Subject}}); statusWeight[check.Status] > statusWeight[merged[key].Status] {
			merged[key] = check
		}
	}
	return slices.SortedFunc(maps.Values(merged), func(a, b record.Check) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Subject, b.Subject))
	})
}
