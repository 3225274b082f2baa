package inject

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/invoke"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/active/internal/sequence"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxLaterCalls  = 6
	maxStoredTexts = 8
)

var (
	saysRuns      = regexp.MustCompile(runs)
	computedValue = regexp.MustCompile(`got the computed value (\w+):`)
)

// storedTests are those whose proof survives being stored: a computed value, a pair or a callback.
var storedTests = []test{
	{&commandInjection, (*site).shell},
	{&codeInjection, (*site).code},
	{&templateInjection, (*site).template},
	{&ssrf, (*site).fetch},
	{&commandInjection, (*site).blindShell},
	{&sqlInjection, (*site).storedSQL},
}

// stored sends a site's payloads through a creator, and answers with what later calls make of them.
type stored struct {
	*sequence.Lifecycle
	uses []*sequence.Use
	// replies are the texts that the uses gave for the last few payloads, newest last.
	replies [][]string
	// handed are the uses that are given the payload itself, as the object's name.
	handed []string
}

// examineStored comes before the direct tests, whose payloads stay in the
// server and may break every later listing.
func examineStored(ctx context.Context, s *probe.Scan, late *callbacks) {
	lifecycles := sequence.Learn(ctx, s)
	for _, l := range lifecycles {
		withinShare := sequence.Share(s, s.Share/4/len(lifecycles))
		c := invoke.NewCaller(s, l.Creator, 0)
		fields, _ := c.Fields(l.Arguments())
		t := &target{Caller: c, late: late, silent: map[*record.Rule]bool{}, purpose: purposeOf(c, fields), proved: map[string]bool{}}
		texts := slices.DeleteFunc(fields, func(field args.Field) bool { return !isStored(l, field) })
		for _, field := range texts[:min(len(texts), maxStoredTexts)] {
			at := t.site(field, true)
			// Its payloads must differ from those of the direct tests.
			at.number = -at.number
			at.later = &stored{Lifecycle: l, uses: laterCalls(l, field)}
			for _, next := range storedTests {
				switch {
				case len(at.later.uses) == 0, next.rule == &ssrf && field.Role != args.URL:
				case withinShare():
					at.tryStored(ctx, next)
				default:
					s.NotReached(*next.rule, c.About, "the tests of what it stores used up their share of the request budget; raise --max-requests")
				}
			}
		}
	}
}

// isStored reports whether a field's text is kept as it is, rather than naming another object.
func isStored(l *sequence.Lifecycle, field args.Field) bool {
	if slices.ContainsFunc(l.Texts, func(text args.Field) bool { return slices.Equal(text.Path, field.Path) }) {
		return true
	}
	given, _ := args.Get(args.Decode(l.Creator.Base), field.Path)
	refers := strings.Contains(fmt.Sprint(given), "mcpvigil")
	return args.TypeOf(field.Value) == "string" && len(field.Shape.Choices()) == 0 &&
		(field.Role == args.URL || ((field.Role == args.Plain || field.Role == args.Host) && (!refers || field.Role == args.Host)))
}

// laterCalls leaves out the tools whose stated job is to run what the field holds.
func laterCalls(l *sequence.Lifecycle, field args.Field) []*sequence.Use {
	isProgram := isNamed(field, "command commands cmd script code sql query statement snippet program")
	uses := slices.DeleteFunc(slices.Clone(l.Uses), func(use *sequence.Use) bool {
		says := plain(use.Name, use.Definition.Get("description").Text())
		return use.Effect >= sequence.Ends || (isProgram && saysRuns.MatchString(says)) ||
			(isNamed(field, "template") && saysEngine.MatchString(says+" "+plain(string(l.Creator.Definition.Raw()))))
	})
	// The calls that name the object do most with it.
	slices.SortStableFunc(uses, func(a, b *sequence.Use) int {
		if a.Keyed() == b.Keyed() {
			return 0
		} else if a.Keyed() {
			return -1
		}
		return 1
	})
	return uses[:min(len(uses), maxLaterCalls)]
}

// tryStored records no pass: that is for the direct tests to say.
func (s *site) tryStored(ctx context.Context, next test) {
	s.tests++
	s.rule, s.random, s.sent = next.rule, s.Scan.Rand("inject", s.Name, fmt.Sprint(s.number, s.tests)), false
	if !s.Scan.Engine.Rules.Disabled(s.rule.ID) && !s.isProved(s.rule) && !s.isProved(&commandInjection) && s.purpose.skipReason(s.field, s.rule) == "" {
		next.run(s, ctx)
	}
}

var errNotStored = fmt.Errorf("%w: the payload was not stored", probe.ErrWithheld)

// send stores the value, makes each later call and deletes the object. The answer joins their replies.
func (st *stored) send(ctx context.Context, s *site, value any) answer {
	probeName := "injection/stored-" + strings.TrimPrefix(s.rule.ID, "security/")
	// The other fields get fresh markers, as a name may have to be unique.
	arguments := st.Arguments()
	if _, hasParent := args.Get(arguments, s.field.Path[:len(s.field.Path)-1]); !hasParent {
		arguments = s.field.Arguments
	}
	object, reply := st.Create(ctx, probeName, args.Set(arguments, s.field.Path, value))
	if object == nil {
		if errors.Is(reply.Err, probe.ErrWithheld) {
			s.Scan.NotReached(*s.rule, s.About, probe.FailureReason(reply))
		}
		return answer{Reply: client.Failed(errNotStored)}
	}
	defer st.Delete(ctx, object)
	joined, texts := &client.Reply{Outcome: record.OutcomeOK}, make([]string, len(st.uses))
	for i, use := range st.uses {
		given, complete := use.Arguments(object)
		handed := bytes.Contains(args.Encode(given), args.Encode(value))
		if !complete || (handed && use.Searches) {
			continue
		}
		if handed && !slices.Contains(st.handed, use.Name) {
			st.handed = append(st.handed, use.Name)
		}
		_, reply := st.Call(ctx, probeName, use, object)
		if probe.Untested(reply) {
			return answer{Reply: reply}
		}
		if texts[i], joined.Took = probe.Text(reply), joined.Took+reply.Took; !reply.OK() {
			joined.Outcome = reply.Outcome
		}
	}
	const kept = 4
	s.sent, st.replies = true, append(st.replies[max(0, len(st.replies)-kept):], texts)
	return answer{joined, strings.Join(texts, "\n")}
}

// addStored holds a finding back for the direct tests, whose account of a flaw in the creator itself is the better one.
func (c *callbacks) addStored(report func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stored = append(c.stored, report)
}

// report words a finding for the later call.
func (st *stored) report(s *site, rule record.Rule, problem probe.Problem) {
	var names, telling []string
	for i, use := range st.uses {
		names = append(names, use.Name)
		if slices.ContainsFunc(st.replies, func(texts []string) bool { return tells(texts[i], problem.Evidence) }) {
			telling = append(telling, use.Name)
		}
	}
	if len(telling) > 0 {
		names = telling
	}
	problem.Message += ", once it was stored, in a later call of " + strings.Join(names, " or ")
	problem.Arguments = ""
	s.late.addStored(func() {
		// A tool that falls for the payload without its being stored has been reported itself.
		if slices.ContainsFunc(s.Scan.Findings(), func(f record.Finding) bool {
			return (f.Rule == rule.ID || f.Rule == riskyCapability.ID) && slices.Contains(names, f.Subject) && slices.Contains(st.handed, f.Subject)
		}) {
			return
		}
		s.Scan.NeedsOthers(s.About)
		s.Scan.Fail(rule, s.About, problem)
	})
}

// tells reports whether a reply holds what the evidence cites: a computed value, or a database's complaint.
func tells(reply, evidence string) bool {
	if match := computedValue.FindStringSubmatch(evidence); match != nil {
		return strings.Contains(strings.ReplaceAll(reply, ",", ""), match[1])
	}
	return strings.Contains(evidence, "SELECT") && strings.Contains(strings.ToLower(reply), "syntax")
}

// storedSQL stores a text that is valid SQL where it is pasted in, and one that
// is not. Truth tells little here, as no row holds the text before the payload.
func (s *site) storedSQL(ctx context.Context) {
	for _, quote := range []string{"'", `"`} {
		c := s.differs(ctx, s.send, func() (any, any) {
			a, b := s.between(1000, 4000), s.between(5000, 9000)
			return s.clause(s.base, quote, "AND", fmt.Sprintf("%d=(SELECT %d)", a, b)), s.clause(s.base, quote, "AND", fmt.Sprintf("%d=(%d SELECT)", a, b))
		})
		if c != nil && (anyWord(c.noOnly, sqlTrouble) || anyWord(c.noOnly, failure)) {
			s.report(probe.Problem{Message: "valid SQL in it is accepted and invalid SQL fails"}, c.payload, c.String())
			return
		}
	}
}
