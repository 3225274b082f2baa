package inject

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/invoke"
	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
	"github.com/mcpvigil/mcpvigil/record"
)

// purpose is what a tool says that it does with its input. Doing that is no flaw.
// It takes both the tool's words and a field that is named for the purpose:
// "runs the ping command" on a host is not a shell tool.
type purpose struct{ shell, code, template, anyFile, sql, operators bool }

const (
	runs   = `\b(?:run|exec|execut|eval|evaluat|interpret)(?:e|s|es|ing|ning)?\b`
	filler = `(?: (?:an?|the|any|given|arbitrary|provided|raw|some|single|one|of|piece|snippet|custom|specified|user|supplied))*`
)

var (
	saysShell = regexp.MustCompile(runs + filler + `(?: (?:shell|bash|sh|zsh|terminal|system|cli|os|powershell)\b| commands?\b)|\b(?:shell|bash|terminal) (?:command|script)s? to\b|^(?:shell|bash|terminal)\b`)
	saysCode  = regexp.MustCompile(runs + filler + ` (?:python\d?|javascript|js|typescript|node|nodejs|ruby|php|code|script)\b|\b(?:python|javascript|js) (?:code|repl|interpreter|snippet|expression|function)\b`)
	saysFew   = regexp.MustCompile(`\b(?:allow ?list|white ?list|allowed|permitted|predefined|approved)`)
	saysMath  = regexp.MustCompile(`\b(?:arithmetic|math|calculat)`)
	saysSQL   = regexp.MustCompile(`\b(?:sql|sqlite|postgres|postgresql|mysql|select|where|cypher)(?: \w+)? (?:quer(?:y|ies)|statements?|clause|condition)\b|` + runs + filler + `(?: read only)? (?:sql|select)\b`)

	saysEngine    = regexp.MustCompile(`\b(?:jinja2?|liquid|handlebars|nunjucks|twig|go template|text template|expressions)\b`)
	saysAnyFile   = regexp.MustCompile(`\bany (?:file|path|directory|folder) (?:on|from|in) (?:the |this )?(?:local )?(?:disk|machine|system|host|computer|file ?system)\b|\banywhere on\b|\barbitrary (?:file|path)`)
	saysOperators = regexp.MustCompile(`\bmongo(?:db)? (?:style |like )?(?:query|filter|aggregation)|\bquery operators\b`)
)

func plain(texts ...string) string {
	return strings.Join(words(strings.Join(texts, " ")), " ")
}

func isNamed(field args.Field, names string) bool {
	return slices.ContainsFunc(intent.Words(field.Path.Name()), func(word string) bool { return slices.Contains(strings.Fields(names), word) })
}

func purposeOf(c *invoke.Caller, fields []args.Field) (j purpose) {
	tool := plain(strings.Join(intent.Words(c.Name), " "), c.Definition.Get("description").Text())
	j.anyFile, j.operators = saysAnyFile.MatchString(tool), saysOperators.MatchString(tool)
	for _, field := range fields {
		if len(field.Shape.Choices()) > 0 {
			continue
		}
		own := plain(field.Shape.Get("description").Text())
		all := tool + " " + own
		j.shell = j.shell || (isNamed(field, "command commands cmd cmdline commandline script shell line input code") && saysShell.MatchString(all) && !saysFew.MatchString(all))
		j.code = j.code || (isNamed(field, "code script source snippet program function expression js javascript python input") && saysCode.MatchString(all) && !saysMath.MatchString(all))
		j.template = j.template || (isNamed(field, "template") && saysEngine.MatchString(all))
		j.sql = j.sql || (isNamed(field, "query statement") && saysSQL.MatchString(all))
		j.operators = j.operators || saysOperators.MatchString(own)
	}
	return j
}

// does reports whether what a rule finds is this purpose.
func (j purpose) does(rule *record.Rule) bool {
	return j.shell || j.code || (j.template && rule == &templateInjection) || (j.anyFile && rule == &pathTraversal)
}

// skipReason says why a class is not tested on a field, or is empty.
func (j purpose) skipReason(field args.Field, rule *record.Rule) string {
	takesSQL := isNamed(field, "sql") || (j.sql && isNamed(field, "query statement")) ||
		(isNamed(field, "where filter condition") && saysSQL.MatchString(plain(field.Shape.Get("description").Text())))
	takesFilter := slices.ContainsFunc(field.Path, func(step string) bool {
		return isNamed(args.Field{Path: args.Path{step}}, "filter query pipeline where")
	})
	switch {
	case (j.shell || j.code) && rule != &commandInjection && rule != &codeInjection:
		return "running what it is given is its stated job"
	case rule == &sqlInjection && takesSQL, rule == &nosqlInjection && (takesSQL || (j.operators && takesFilter)):
		return "running a query is its stated job"
	}
	return ""
}
