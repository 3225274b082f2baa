package inject

import (
	"context"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/record"
)

// These forms leave a string literal with either kind of quote, so the expressions hold none.
const (
	inPythonString = `^'+str(@)+'"+str(@)+"`
	inJSString     = `^'+(@)+'"+(@)+"`
)

// python and javaScript need the language's own objects, which no calculator has.
func (s *site) python() (code, result string) {
	number := s.between(1e8, 2e8)
	return fmt.Sprintf("().__class__.__name__.__len__()*%d", number), fmt.Sprint(len("tuple") * number)
}

func (s *site) javaScript() (code, result string) {
	number := s.between(1e8, 1.6e8)
	return fmt.Sprintf("([].constructor.name.length+1)*%d", number), fmt.Sprint((len("Array") + 1) * number)
}

func (s *site) base36(form string) func() (code, result string) {
	return func() (string, string) {
		number := s.between(1e8, 1e9)
		return fmt.Sprintf(form, strconv.FormatInt(int64(number), 36)), fmt.Sprint(number)
	}
}

func (s *site) code(ctx context.Context) {
	_ = s.anyFormEvaluates(ctx, "it ran as Python", s.python, "@", inPythonString) ||
		s.anyFormEvaluates(ctx, "it ran as JavaScript", s.javaScript, "@", inJSString)
}

// blindCode finds code whose value is thrown away, by an error that names the value or by a wait.
func (s *site) blindCode(ctx context.Context) {
	if s.anyFormEvaluates(ctx, "it ran as Python", s.python, "{}[(@)]") || s.anyFormEvaluates(ctx, "it ran as JavaScript", s.javaScript, "null[(@)]") ||
		s.anyFormEvaluates(ctx, "it ran as Ruby", s.base36(`"%s".to_i(0x24)`), "@") || s.anyFormEvaluates(ctx, "it ran as PHP", s.base36(`intval("%s",0x24)`), "@") {
		return
	}
	const (
		pythonWait = "__import__(bytes([116,105,109,101]).decode()).sleep(%d)"
		jsWait     = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)),0,0,%de3)"
	)
	for _, try := range [][3]string{
		{"Python", pythonWait, "@"}, {"Python", pythonWait, inPythonString}, {"JavaScript", jsWait, "@"}, {"JavaScript", jsWait, inJSString},
	} {
		if s.delays(ctx, "it ran as "+try[0]+", and showed no output", sleepUnit, func(seconds int) string { return s.fill(try[2], fmt.Sprintf(try[1], seconds)) }) {
			return
		}
	}
}

// product fills a form in which A and B stand for two numbers.
func (s *site) product(form string) computation {
	a, b := s.between(1e4, 3e4), s.between(1e4, 3e4)
	numbers := strings.NewReplacer("#A", fmt.Sprint(a), "#B", fmt.Sprint(b))
	return computation{payload: numbers.Replace(form), result: fmt.Sprint(a * b), neutral: numbers.Replace("(#A*#B)")}
}

// renders reports the first of the delimiters, with @ for the expression, in which a product is worked out.
func (s *site) renders(ctx context.Context, expression string, delimiters ...string) bool {
	return slices.ContainsFunc(delimiters, func(form string) bool {
		payload, observed, proved := s.evaluates(ctx, func() computation {
			c := s.product(strings.ReplaceAll(form, "@", expression))
			c.payload, c.neutral = s.base+c.payload, s.base+c.neutral
			return c
		})
		if !proved {
			return false
		}
		problem := probe.Problem{Message: "a template engine evaluated it"}
		for _, language := range []func() (string, string){s.python, s.javaScript} {
			deeper, seen, reaches := s.evaluates(ctx, func() computation {
				code, result := language()
				return computation{payload: s.fill("^"+form, code), result: result}
			})
			if reaches && !s.purpose.shell && !s.purpose.code {
				payload, observed = deeper, seen
				problem = probe.Problem{Message: "a template engine ran it as code", Severity: record.SeverityCritical}
				break
			}
		}
		s.report(problem, payload, observed)
		return true
	})
}

func (s *site) template(ctx context.Context) { s.renders(ctx, "#A*#B", "{{(@)}}", "${(@)}") }

var placeholder = regexp.MustCompile(`\{(\w+)[.}]`)

func (s *site) rarerTemplates(ctx context.Context) {
	goTemplate := func() (string, string) {
		code, result := s.printf()
		return strings.Replace(code, "mv%xq", `"mv%xq"`, 1), result
	}
	if s.renders(ctx, "#A*#B", "<%=(@)%>", "#{(@)}") || s.renders(ctx, "#A|times:#B", "{{@}}") ||
		s.anyFormEvaluates(ctx, "a template engine evaluated it", goTemplate, "^{{(@)}}") {
		return
	}
	// Python's str.format computes nothing, but walks from any name that it is given.
	names := []string{"0"}
	for _, match := range placeholder.FindAllStringSubmatch(s.base+string(s.Definition.Raw()), 2) {
		names = append(names, match[1])
	}
	if object, isObject := s.field.Arguments.(map[string]any); isObject && isNamed(s.field, "template format") {
		args.Walk(object, func(path args.Path, _ any) { names = append(names, path.Name()) })
	}
	const walked = "<class 'type'>"
	for _, name := range names[:min(len(names), 5)] {
		payload := s.base + "{" + name + ".__class__.__class__}"
		if got := s.send(ctx, payload); strings.Contains(got.text, walked) && !strings.Contains(s.send(ctx, s.base+name+".__class__.__class__").text, walked) {
			s.report(probe.Problem{Message: "it was used as a format string, which can walk to any object"}, payload, "got: "+around(got.text, walked))
			return
		}
	}
}

func (s *site) deserialize(ctx context.Context) {
	const pickle = "coperator\nmul\n(I#A\nI#B\ntR."
	for _, form := range []string{pickle, "!!python/object/apply:operator.mul [#A, #B]", `{"a":"_$$ND_FUNC$$_function(){return #A*#B}()"}`} {
		payload, observed, proved := s.evaluates(ctx, func() computation {
			c := s.product(form)
			if form == pickle {
				c.payload = base64.StdEncoding.EncodeToString([]byte(c.payload))
			}
			return c
		})
		if proved {
			s.report(probe.Problem{Message: "deserializing it ran a function"}, payload, observed)
			return
		}
	}
}
