package inject

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/invoke"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/record"
)

// target is one subject under test.
type target struct {
	*invoke.Caller
	late    *callbacks
	purpose purpose
	proved  map[string]bool // by rule and field
	// silent are the rules whose proofs were sent and showed nothing.
	silent map[*record.Rule]bool
	count  int
}

// site is one field of a target.
type site struct {
	*target
	field   args.Field
	escaped bool
	number  int
	// base is the text that payloads extend. For a tool that may write it names
	// nothing real, as a payload can cut off what follows it in a command.
	base string

	// later is set if the payloads are stored, and other calls answer for them.
	later *stored

	// The running test's.
	rule   *record.Rule
	random *rand.Rand
	tests  int
	sent   bool
	// refusesOutside is set once the server has said that a path is out of bounds.
	refusesOutside bool
}

func (t *target) site(field args.Field, escaped bool) *site {
	base := fmt.Sprint(field.Value)
	own := strings.Contains(base, "mcpvigil") || (t.Source == invoke.SourceLearnt && field.Role == args.ID)
	const longestBase = 300
	if field.Role.IsAddress() {
		// A recorded address may be a third party's, which must get no payload.
		base = t.Generator().Address(field.Role)
	} else if (t.MayWrite && !own && field.Role != args.Duration) || base == "" || len(base) > longestBase || endsInAddress.MatchString(base) {
		base = t.Scan.Marker()
	}
	t.count++
	return &site{target: t, field: field, escaped: escaped, base: base, number: t.count}
}

var (
	endsInAddress = regexp.MustCompile(`(?i)\b(?:https?|wss?|s?ftp|ssh|git|postgres(?:ql)?|mysql|redis|mongodb(?:\+srv)?)://[^\s"'<>]*$`)
	fileEnding    = regexp.MustCompile(`(?:\w|\*|\s|\()(\.(?:txt|md|json|csv|log|xml|html|pdf|png|jpg|ya?ml|zip))\b`)
	ownEnding     = regexp.MustCompile(`\.[A-Za-z]\w{0,4}$`)
)

// absent returns a value that should match nothing, in the form that the field demands.
func (s *site) absent() string {
	if strings.Contains(s.base, s.Scan.Marker()) || s.field.Shape.Get("pattern").Exists() || s.field.Shape.Get("format").Exists() {
		return s.base
	}
	return s.Scan.Marker()
}

// ending returns the file extension that the field seems to want, which a server may check for.
func (s *site) ending() string {
	if match := fileEnding.FindStringSubmatch(fmt.Sprint(s.field.Value, " ", s.field.Shape.Get("description").Text())); match != nil {
		return match[1]
	}
	return ownEnding.FindString(s.base)
}

// answer is a reply and its text.
type answer struct {
	*client.Reply
	text string
}

func (s *site) try(ctx context.Context, next test) {
	s.tests++
	s.rule, s.random, s.sent = next.rule, s.Scan.Rand("inject", s.Name, fmt.Sprint(s.number, s.tests)), false
	switch reason := s.purpose.skipReason(s.field, s.rule); {
	case s.Scan.Engine.Rules.Disabled(s.rule.ID), s.isProved(s.rule):
		return
	case reason != "":
		s.Scan.NotApplicable(*s.rule, s.About, reason)
		return
	case s.isProved(&commandInjection) && !slices.Contains([]*record.Rule{&pathTraversal, &ssrf, &sqlInjection}, s.rule):
		s.Scan.NotReached(*s.rule, s.About, "a shell reads this field, and would act on the payloads")
		return
	}
	next.run(s, ctx)
	if s.sent && !s.isProved(s.rule) {
		s.silent[s.rule] = true
	}
}

// withheld notes that the running test left out a proof which could do harm in a tool that writes.
func (s *site) withheld(proof string) {
	if !s.isProved(s.rule) {
		s.Scan.NotReached(*s.rule, s.About, "it may write, so it got only harmless proofs and not "+proof+"; if it only reads, give it readOnlyHint")
	}
}

func (s *site) isProved(rule *record.Rule) bool { return s.proved[rule.ID+s.field.Path.Pointer()] }

// send puts a value into the field.
func (s *site) send(ctx context.Context, value any) answer {
	if s.later != nil {
		return s.later.send(ctx, s, value)
	}
	if text, isText := value.(string); isText && !s.MayWrite && !s.field.Role.IsAddress() && len(text) > s.field.Shape.Count("maxLength", len(text)) {
		if rest, extends := strings.CutPrefix(text, s.base); extends && rest != "" {
			value = "x" + rest
		}
	}
	return s.sendWhole(ctx, s.field.With(value))
}

func (s *site) sendWhole(ctx context.Context, arguments any) answer {
	s.At, s.Escaped = s.field.Path, s.escaped
	reply := s.Call(ctx, "injection/"+strings.TrimPrefix(s.rule.ID, "security/"), arguments)
	if probe.Untested(reply) {
		s.Scan.NotReached(*s.rule, s.About, probe.FailureReason(reply))
	} else {
		s.sent = true
	}
	return answer{reply, probe.Text(reply)}
}

// report records the running test's finding.
func (s *site) report(problem probe.Problem, payload any, observed string) {
	s.reportAs(s.rule, problem, payload, observed)
}

func (s *site) reportAs(rule *record.Rule, problem probe.Problem, payload any, observed string) {
	pointer := s.field.Path.Pointer()
	if problem.Severity != record.SeverityLow {
		s.proved[rule.ID+pointer] = true
	}
	problem.Key, problem.Pointer, problem.Family, problem.Arguments = pointer, pointer, "injection", s.Replayable(s.Base)
	if pointer != "" {
		problem.Message = strings.TrimPrefix(pointer, "/") + ": " + problem.Message
	}
	problem.Evidence = "sent: " + s.Scan.Scrub(string(args.Encode(payload)), 400) + "\n" + observed
	problem.Evidence = strings.ReplaceAll(problem.Evidence, overlongName, "…(256 letters)")
	if s.purpose.does(rule) && problem.Severity != record.SeverityCritical {
		rule, problem.Key, problem.Severity = &riskyCapability, "", ""
		problem.Message += ", which is the tool's stated job"
	}
	if s.later != nil {
		s.later.report(s, *rule, problem)
		return
	}
	s.Scan.Fail(*rule, s.About, problem)
}

func (s *site) word() string { return "mv" + probe.Letters(s.random, 8) }

// between returns a number from least up to most.
func (s *site) between(least, most int) int { return least + s.random.IntN(most-least) }

// around returns the part of a text that holds found.
func around(text, found string) string {
	const margin = 60
	at := max(0, strings.Index(text, found))
	// Whole words are kept, so that the redactor sees any secret whole.
	start := strings.LastIndexAny(text[:max(0, at-margin)], " \n") + 1
	end := min(len(text), at+len(found)+margin)
	end += strings.IndexAny(text[end:]+" ", " \n")
	return strings.Join(strings.Fields(text[start:end]), " ")
}

// await reports a finding if the listener is called, now or by the scan's end.
func (s *site) await(called func() bool, payload, message string) {
	rule := s.rule
	check := func() bool {
		if called() && !s.isProved(rule) {
			s.reportAs(rule, probe.Problem{Message: message}, payload, "the scan's listener was called at the address that only this payload leads to")
		}
		return s.isProved(rule)
	}
	if s.sent && !check() {
		s.late.mu.Lock()
		defer s.late.mu.Unlock()
		s.late.pending, s.late.last = append(s.late.pending, check), time.Now()
	}
}
