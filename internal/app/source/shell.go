package source

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/record"
)

var (
	startsProgram = newPattern("exec spawn system popen subprocess getoutput getstatusoutput",
		`(?:([\w$]+|\))\.)?\b(exec\w*|spawn(?:Sync)?|system|popen|Popen|run|call|check_call|check_output|get(?:status)?output|create_subprocess_shell|Command(?:Context)?)\)?\(`)
	// promisified finds the names under which exec is called, as in: const run = promisify(exec).
	promisified = regexp.MustCompile(`([\w$]+)\s*=\s*(?:\(0,\s*)?(?:[\w$]+\.)?promisify\)?\((?:[\w$]+\.)?exec\d?\)|\bexec(?:Sync)? as ([\w$]+)`)
	shellOption = regexp.MustCompile(`\bshell["']?\s*[:=]\s*(?:true|True|!0|["'])`)
	shellFlag   = regexp.MustCompile(`^["'](?:-l?c|/[cC])["']$`)
	childModule = regexp.MustCompile(`(?i)^(?:\w*child_?process\w*|cp|shell(?:js)?)$`)
	scriptExec  = regexp.MustCompile(`^exec(?:Sync|Async|Promise|P|\d)?\d?$`)

	scriptHole = regexp.MustCompile(`\$\{([^{}]{1,200})\}`)
	pythonHole = regexp.MustCompile(`\{([A-Za-z_][^{}]{0,200})\}`)
	valueName  = regexp.MustCompile(`[A-Za-z_$][\w$]*(?:\??\.[\w$]+)*`)
	// safeValue is a value that is quoted for a shell, a number, or the operator's own.
	safeValue = regexp.MustCompile(`(?i)quote|escap|sanitiz|shq|^(?:number|parseint|parsefloat|int|float|len|strconv\.itoa|math\.\w+|date\.now)\(|` +
		`^(?:process\.|os\.|sys\.|__dirname)|(?:\.length|pid|port)$|\?\s*["'][^"']*["']\s*:\s*["'][^"']*["']$`)
	constantName = regexp.MustCompile(`^[A-Z][A-Z0-9_]+$`)
	callArgument = regexp.MustCompile(`(?i)^(?:args|arguments|params|input|request|req)\b`)
	signature    = regexp.MustCompile(`\b(?:def|func|function|async)\b|=>|\)\s*(?::[^=]+)?\{$`)
)

// checkShellCommands reports a command line for a shell that is built from a value.
func checkShellCommands(p *pass) {
	for _, f := range slices.Concat(p.code, p.minified) {
		for open, name := range f.shellCalls() {
			command, found := f.shellCommand(open, name)
			if !found {
				continue
			}
			values := f.insertedValues(f.latestValue(command))
			if len(values) == 0 {
				continue
			}
			lead := problem{file: f, at: open, severity: record.SeverityLow, confidence: record.ConfidencePossible}
			value := values[0]
			if at := slices.IndexFunc(values, func(value string) bool { return f.comesFromCaller(value, open) }); at >= 0 {
				value, lead.severity = values[at], record.SeverityMedium
			}
			lead.key, lead.message = f.code[open:min(command.end, open+100)]+" "+value, "a lead for review: "+value+" is put into a command line that a shell reads"
			p.report(lead)
		}
	}
}

// shellCalls yields the bracket and the name of each call that starts a program.
func (f *file) shellCalls() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		if f.language == javaScript && !strings.Contains(f.text, "child_process") && !strings.Contains(f.text, "shelljs") {
			return
		}
		var aliases []string
		for _, match := range promisified.FindAllStringSubmatch(f.code, 10) {
			if alias := match[1] + match[2]; !scriptExec.MatchString(alias) {
				aliases = append(aliases, alias)
			}
		}
		for m := range f.find(startsProgram) {
			if f.isProgramCall(m.groups[0], m.groups[1]) && !yield(m.end-1, m.groups[1]) {
				return
			}
		}
		for _, alias := range aliases {
			for m := range f.find(newPattern(strings.ToLower(alias)+"(", `(?:^|[^\w$.])`+regexp.QuoteMeta(alias)+`\(`)) {
				if !yield(m.end-1, "exec") {
					return
				}
			}
		}
	}
}

// isProgramCall tells these from the exec of a regular expression or a database.
func (f *file) isProgramCall(owner, name string) bool {
	switch f.language {
	case javaScript:
		return (owner == "" || childModule.MatchString(owner) || strings.HasSuffix(name, "Sync")) && (strings.HasPrefix(name, "exec") || strings.HasPrefix(name, "spawn"))
	case python:
		return slices.Contains([]string{"", "os", "subprocess", "asyncio"}, owner) && !strings.HasPrefix(name, "exec")
	}
	return owner == "exec"
}

// shellCommand returns the argument of a call that a shell reads, if one does.
func (f *file) shellCommand(open int, name string) (command span, found bool) {
	items := f.items(open)
	if len(items) == 0 {
		return span{}, false
	}
	all := slices.Clone(items)
	for _, item := range items {
		if f.bare[item.start] == '[' {
			all = append(all, f.items(item.start)...)
		}
	}
	if at := slices.IndexFunc(all, func(item span) bool { return shellFlag.MatchString(item.in(f.code)) }); at >= 0 && at+1 < len(all) &&
		shellName.MatchString(f.code[open:all[at].start]) {
		return all[at+1], true
	}
	always := scriptExec.MatchString(name) || slices.Contains([]string{"system", "popen", "getoutput", "getstatusoutput", "create_subprocess_shell"}, name)
	return items[0], always || shellOption.MatchString(f.code[open:min(f.closers[open], open+maxExpression)])
}

var shellName = regexp.MustCompile(`\b(?:sh|bash|zsh|cmd)(?:\.exe)?["']`)

// latestValue follows a name to what the lines above have assigned or appended to it.
func (f *file) latestValue(s span) []span {
	if name := s.in(f.code); valueName.FindString(name) == name {
		return f.assignments(name, s.start)
	}
	return []span{s}
}

// assignments returns a name's last value before an offset, and what was appended to it.
func (f *file) assignments(name string, before int) (parts []span) {
	const linesBack = 60
	from := max(f.lines[max(0, f.lineOf(before)-linesBack)], before-maxExpression/8)
	assignment := regexp.MustCompile(`(?:^|[^\w$.])` + regexp.QuoteMeta(name) + `(?:\s*:\s*\w+)?\s*([+:]?)=\s*[^=>\s]`)
	for _, at := range assignment.FindAllStringSubmatchIndex(f.bare[from:before], -1) {
		if f.bare[from+at[2]:from+at[3]] != "+" {
			parts = nil
		}
		parts = append(parts, f.expressionAt(from+at[1]-1))
	}
	return parts
}

// insertedValues returns what is put between or into the strings of expressions, unless it is harmless.
func (f *file) insertedValues(parts []span) (values []string) {
	for _, s := range parts {
		literals := f.literalsIn(s)
		for _, l := range literals {
			hole := scriptHole
			if f.language == python && strings.ContainsAny(f.text[max(0, l.start-4):l.start], "fF") {
				hole = pythonHole
			} else if f.language != javaScript || f.text[l.start-1] != '`' {
				continue
			}
			for _, match := range hole.FindAllStringSubmatch(l.in(f.text), 20) {
				values = append(values, strings.TrimSpace(match[1]))
			}
		}
		if len(literals) > 0 {
			values = append(values, f.joinedValues(s)...)
		}
	}
	return slices.DeleteFunc(values, func(value string) bool {
		return value == "" || safeValue.MatchString(value) || constantName.MatchString(value) || f.isHarmlessName(value, parts[0].start)
	})
}

var joined = regexp.MustCompile(`(?:[+%]\s*\(?|\.format\(|Sprintf\("\s*",)\s*(?:\w+=)?([A-Za-z_$][\w$.]*(?:\([^()]*\))?)(?:[^\w$."']|$)|^([A-Za-z_$][\w$.]*)\s*\+`)

// joinedValues returns the operands of + and of the formatting functions.
func (f *file) joinedValues(s span) (values []string) {
	for _, match := range joined.FindAllStringSubmatch(f.bare[s.start:min(s.end, s.start+maxExpression)], 20) {
		values = append(values, cmp.Or(match[1], match[2]))
	}
	return values
}

var plainLiteral = regexp.MustCompile(`^(?:\d+|["'` + "`" + `][^$]*["'` + "`" + `])$`)

// isHarmlessName reports whether a name was last given a fixed or a quoted value.
func (f *file) isHarmlessName(name string, before int) bool {
	if valueName.FindString(name) != name {
		return false
	}
	parts := f.assignments(name, before)
	return len(parts) == 1 && (safeValue.MatchString(parts[0].in(f.code)) || (plainLiteral.MatchString(parts[0].in(f.code)) && len(f.literalsIn(parts[0])) <= 1))
}

// comesFromCaller reports whether a value is a call's argument, or a parameter of a function around the offset.
func (f *file) comesFromCaller(value string, at int) bool {
	if callArgument.MatchString(value) {
		return true
	}
	name, _, _ := strings.Cut(valueName.FindString(value), ".")
	if name == "" || name == "this" || name == "self" || f.minified() {
		return false
	}
	word := `[^\w$.]` + regexp.QuoteMeta(name) + `\b`
	parameter := regexp.MustCompile(`\((?:.*[^\w$.])?` + regexp.QuoteMeta(name) + `\b`)
	unpacked := regexp.MustCompile(word + `[^=\n]*=[^=\n]*\b(?:args|arguments|params|input|request)\b`)
	return unpacked.MatchString(f.code[max(0, at-maxExpression/16):at]) ||
		slices.ContainsFunc(f.headers(at), func(header string) bool { return signature.MatchString(header) && parameter.MatchString(header) })
}
