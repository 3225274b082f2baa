package inject

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/record"
)

// SQL payloads never comment out the rest of a statement and never add one. A
// tool that may write gets only AND, which can narrow what it changes but not widen it.

var (
	digits     = regexp.MustCompile(`^\d+$`)
	failure    = regexp.MustCompile(`^(=.*_error|error|failed|exception|syntax)$`)
	sqlTrouble = regexp.MustCompile(`^(syntax|near|sql\w*|database|db|query)$`)
)

// clause joins a test to a value, in the place that quote marks. What follows
// the test takes the statement's closing quote, after a % or not, and changes nothing.
func (s *site) clause(value, quote, joint, test string) string {
	if quote == "" {
		if s.field.Role == args.Duration || s.field.Role == args.Port {
			value = s.base
		} else if !digits.MatchString(value) {
			value = "2147480021"
		}
		return value + " " + joint + " " + test
	}
	rest := "' AND @ AND 'a' LIKE 'a"
	if joint == "OR" {
		rest = "' OR @ OR 'a' LIKE 'b"
	}
	return value + strings.NewReplacer("'", quote, "@", test).Replace(rest)
}

func (s *site) sums() (holds, fails string) {
	a, b := s.between(1000, 4000), s.between(1000, 4000)
	return fmt.Sprintf("(SELECT %d+%d)=%d", a, b, a+b), fmt.Sprintf("(SELECT %d+%d)=%d", a, b, a+b+s.between(1, 1000))
}

func anyWord(found map[string]bool, pattern *regexp.Regexp) bool {
	for word := range found {
		if pattern.MatchString(word) {
			return true
		}
	}
	return false
}

func (s *site) sql(ctx context.Context) {
	if s.sqlIn(ctx, "'") || s.sqlIn(ctx, "") || s.sqlInName(ctx) {
		return
	}
	if s.MayWrite {
		s.withheld("a condition that widens a query")
		return
	}
	// In place of a column or a table, no condition fits, but a subquery does.
	if payload, observed, proved := s.evaluates(ctx, func() computation { return s.product("(SELECT #A*#B)") }); proved {
		s.report(probe.Problem{Message: "a subquery in it ran"}, payload, observed)
	}
}

var (
	noSuchName  = `(?i)(?:no such (?:table|column)|has no column named|relation|column|table(?: with name)?|invalid object name)\W{1,4}(?:\w+\.)?`
	syntaxError = regexp.MustCompile(`(?i)syntax error|error in your SQL syntax|incorrect syntax|unrecognized token`)
)

// sqlInName is for the place of a table or a column. The name is made up, so no
// statement runs, whatever it would do. Only an SQL parser drops the comment
// from the name that it misses, and rejects the same number between brackets.
func (s *site) sqlInName(ctx context.Context) bool {
	for _, quote := range []string{"", `"`, "`"} {
		name, number := s.word(), fmt.Sprint(s.between(1e5, 1e6))
		join := func(middle string) string {
			if quote == "" {
				return name + middle
			}
			return name + quote + middle + " AS " + quote + "mv"
		}
		payload := join("/*" + number + "*/")
		got := s.send(ctx, payload)
		missed := regexp.MustCompile(noSuchName + name + `(\S*)`).FindStringSubmatch(got.text)
		if missed == nil {
			// Without a word of a missing name for the bare form, a quoted one has none either.
			return false
		}
		if strings.Contains(missed[1], number) {
			continue
		}
		if control := s.send(ctx, join(")"+number+"(")); syntaxError.MatchString(control.text) && !syntaxError.MatchString(got.text) {
			s.report(probe.Problem{Message: "it is pasted into SQL as the name of a table or a column"}, payload,
				"got, without the comment: "+around(got.text, missed[0])+"\nbut with brackets in its place: "+around(control.text, syntaxError.FindString(control.text)))
			return true
		}
	}
	return false
}

func (s *site) sqlIn(ctx context.Context, quote string) bool {
	truth := func(value, joint string) bool {
		c := s.differs(ctx, s.send, func() (any, any) {
			holds, fails := s.sums()
			return s.clause(value, quote, joint, holds), s.clause(value, quote, joint, fails)
		})
		if c != nil {
			s.report(probe.Problem{Message: "the result follows an SQL condition in it"}, c.payload, c.String())
		}
		return c != nil
	}
	// AND shows something only on a row that exists.
	mayExist := s.Works && (s.MayWrite || s.base != s.Scan.Marker()) && (quote != "" || digits.MatchString(s.base))
	if (!s.MayWrite && truth(s.absent(), "OR")) || (mayExist && truth(s.base, "AND")) {
		return true
	}
	// The same words in another order: only an SQL parser rejects them.
	c := s.differs(ctx, s.send, func() (any, any) {
		a, b := s.between(1000, 4000), s.between(5000, 9000)
		return s.clause(s.base, quote, "AND", fmt.Sprintf("%d=(SELECT %d)", a, b)), s.clause(s.base, quote, "AND", fmt.Sprintf("%d=(%d SELECT)", a, b))
	})
	if c == nil || (!anyWord(c.noOnly, sqlTrouble) && (!c.yes.OK() || !anyWord(c.noOnly, failure))) {
		return false
	}
	s.report(probe.Problem{Message: "valid SQL in it is accepted and invalid SQL fails"}, c.payload, c.String())
	return true
}

// Each waits once, not once a row, and is false. SQLite cannot sleep, so it counts for a moment.
var sqlWaits = []struct {
	test string
	unit time.Duration
}{
	{"0=(WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x+1 FROM c LIMIT 1+%d*2000000) SELECT count(*) FROM c)", 120 * time.Millisecond},
	{"0=(SELECT 1 FROM pg_sleep(%d))", sleepUnit},
	{"0=(SELECT 1 FROM (SELECT SLEEP(%d))a)", sleepUnit},
}

func (s *site) rarerSQL(ctx context.Context) {
	if s.sqlIn(ctx, `"`) {
		return
	}
	value, joint := s.absent(), "OR"
	if s.MayWrite {
		value, joint = s.base, "AND"
	}
	for _, quote := range []string{"'", ""} {
		for _, wait := range sqlWaits {
			payload := func(units int) string { return s.clause(value, quote, joint, fmt.Sprintf(wait.test, units)) }
			if s.delays(ctx, "the time of a call follows SQL in it", wait.unit, payload) {
				return
			}
		}
	}
}

// acceptsOperators reports a finding if operators tell a pair apart, and neither the same
// without the dollar nor made-up ones with it do.
func (s *site) acceptsOperators(ctx context.Context, wrap func(operator, value string) any) {
	pair := func(equal, unequal string) func() (any, any) {
		return func() (any, any) {
			other := s.word()
			if s.MayWrite {
				return wrap(equal, s.base), wrap(equal, other)
			}
			return wrap(unequal, other), wrap(equal, other)
		}
	}
	c := s.differs(ctx, s.send, pair("$eq", "$ne"))
	// A server may drop an operator that it does not know, and a write would then match everything.
	if c != nil && c.yes.OK() && s.differs(ctx, s.send, pair("_eq", "_ne")) == nil && (s.MayWrite || s.differs(ctx, s.send, pair("$qe", "$en")) == nil) {
		s.report(probe.Problem{Message: "a query operator in it was obeyed"}, c.payload, c.String())
	}
}

func (s *site) operator(ctx context.Context) {
	if s.Kind != record.KindTool {
		return
	}
	wrap := func(operator, value string) any { return map[string]any{operator: value} }
	s.acceptsOperators(ctx, wrap)
	// A tool that refuses an object in the place of a text has no use for any operator.
	if s.MayWrite && s.send(ctx, wrap("$eq", s.base)).OK() {
		s.withheld("an operator that widens a query")
	}
	if s.MayWrite || s.isProved(s.rule) {
		return
	}
	// A query on a name and a password shows nothing until both match.
	alone, parent := s.field.Arguments, s.field.Path[:len(s.field.Path)-1]
	defer func() { s.field.Arguments = alone }()
	enclosing, _ := args.Get(alone, parent)
	members, _ := enclosing.(map[string]any)
	widened := false
	for name, value := range members {
		if text, _ := value.(string); name != s.field.Path.Name() && strings.Contains(text, s.Scan.Marker()) && !args.NamesAddress(text) {
			s.field.Arguments, widened = args.Set(s.field.Arguments, append(slices.Clone(parent), name), wrap("$ne", text)), true
		}
	}
	if widened {
		s.acceptsOperators(ctx, wrap)
	}
}

// operatorInText is for a string that is parsed as JSON, or pasted into a $where.
func (s *site) operatorInText(ctx context.Context) {
	if s.MayWrite {
		return
	}
	s.acceptsOperators(ctx, func(operator, value string) any {
		var whole any = map[string]any{operator: value}
		if document, isObject := args.Decode([]byte(s.base)).(map[string]any); isObject && len(document) > 0 {
			for name := range document {
				document[name] = whole
			}
			whole = document
		}
		return string(args.Encode(whole))
	})
	if s.isProved(s.rule) || s.isProved(&codeInjection) || s.isProved(&sqlInjection) {
		return
	}
	c := s.differs(ctx, s.send, func() (any, any) {
		a, b := s.between(1000, 4000), s.between(1000, 4000)
		form := strings.ReplaceAll(s.absent(), "%", "%%") + "'||(%d+%d===%d)||'a'==='b"
		return fmt.Sprintf(form, a, b, a+b), fmt.Sprintf(form, a, b, a+b+s.between(1, 1000))
	})
	if c != nil {
		s.report(probe.Problem{Message: "the result follows a JavaScript condition in it"}, c.payload, c.String())
	}
}
