// Package precedent finds the recorded calls that already look like the use of
// a flaw that a scan has proved.
package precedent

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxShown = 3
	maxValue = 120
)

// signs are the syntax that the use of each class needs. An apostrophe in a name is none.
var signs = map[string]*regexp.Regexp{
	"security/command-injection":      regexp.MustCompile(`\$\(\s*\w|\$\{IFS|(?:;|&&|\|\|?|\n|\x60)\s*(?:/\w+/|(?:cat|curl|wget|sh|bash|nc|id|ls|rm|mv|kill|echo|printf|sleep|whoami|uname|env|python3?|perl|touch|chmod|base64|ping)(?:[\s;\x60]|$))`),
	"security/argument-injection":     regexp.MustCompile(`^--?[A-Za-z]|\s--[a-z][\w-]*=`),
	"security/code-injection":         regexp.MustCompile(`__\w+__|\b(?:require|import|eval|exec|open|system|Function)\s*\(|\bprocess\.\w|\.constructor\b|\bos\.\w`),
	"security/template-injection":     regexp.MustCompile(`(?:\{\{|[$#]\{|<%|\{%)[^}]*(?:[*(\[]|__)|\{\w+\.__`),
	"security/sql-injection":          regexp.MustCompile(`(?i)['"]\)*\s*(?:(?:or|and)\b.*(?:=|\blike\b)|union\b|--|\|\|)|\bunion\s+(?:all\s+)?select\b|;\s*(?:drop|delete|update|insert|select|attach)\b|^\d+\s+(?:or|and)\s+\S+\s*=|\(\s*select\b`),
	"security/nosql-injection":        regexp.MustCompile(`"\$(?:ne|gte?|lte?|regex|where|n?in|exists|or)"|'\s*\|\|`),
	"security/path-traversal":         regexp.MustCompile(`(?i)(?:^|[/\\])\.\.(?:[/\\]|$)|%2e%2e|^/(?:etc|proc|root)/`),
	"security/ssrf":                   regexp.MustCompile(`(?i)^file:|(?:^|//|@)(?:localhost\b|127\.\d|0\.0\.0\.0|10\.\d+\.\d|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.|169\.254\.|\[::|metadata\.)`),
	"security/xxe":                    regexp.MustCompile(`(?i)<!ENTITY`),
	"security/unsafe-deserialization": regexp.MustCompile(`!!python/|_\$\$ND_FUNC|^(?:gASV|Y29z|Y3Bvc2l4)`),
	"security/environment-expansion":  regexp.MustCompile(`\$\{?[A-Z_]{3,}|%[A-Z_]{3,}%`),
	"security/read-only-bypass":       regexp.MustCompile(`(?i)\b(?:(?:insert|replace)\s+(?:or\s+\w+\s+)?into|delete\s+from|update\s+\S+\s+set|(?:drop|create|alter|truncate)\s+(?:table|index|view)|attach\s+(?:database|'))`),
}

const crossUser = "auth/cross-user-access"

// Repeatable leaves out the calls that would run a command or write to a
// database if their tool were flawed, since a scan repeats recorded calls many
// times. Those of the named tools are kept.
func Repeatable(traffic []*record.Exchange, named []string) []*record.Exchange {
	return slices.DeleteFunc(slices.Clone(traffic), func(ex *record.Exchange) bool {
		if ex.Request == nil {
			return false
		}
		root, _ := wire.Parse(ex.Request.Raw) // a broken one has no strings
		if request := wire.Open(root); !slices.Contains(named, request.Name()) {
			for value := range request.Params.Get("arguments").Strings() {
				if signs["security/command-injection"].Match(value.Bytes()) || signs["security/read-only-bypass"].Match(value.Bytes()) {
					return true
				}
			}
		}
		return false
	})
}

// Annotate adds to each proved flaw's evidence what the recording shows of it. Scrub redacts and cuts a text.
func Annotate(findings []record.Finding, traffic []*record.Exchange, scrub func(string, int) string) {
	for i := range findings {
		f := &findings[i]
		if signs[f.Rule] == nil && f.Rule != crossUser {
			continue
		}
		calls := callsOf(f, traffic)
		if len(calls) == 0 {
			continue
		}
		alike := matching(f, calls)
		if len(alike) == 0 {
			f.Evidence += fmt.Sprintf("\nrecorded calls that look like its use: none of the %d that the scan was given", len(calls))
			continue
		}
		f.Message += fmt.Sprintf("; %d of %d recorded calls already look like its use", len(alike), len(calls))
		f.Evidence += "\nrecorded calls that look like its use, newest first:"
		for _, c := range alike[:min(len(alike), maxShown)] {
			f.Evidence += "\n  " + c.reference() + ": " + scrub(c.shown, maxValue)
		}
	}
}

// call is a recorded call of a finding's subject.
type call struct {
	*record.Exchange
	arguments any
	shown     string
}

func (c call) reference() string {
	var parts []string
	if c.ID != 0 {
		parts = append(parts, fmt.Sprint("exchange ", c.ID))
	}
	if !c.Time.IsZero() {
		parts = append(parts, "at "+c.Time.UTC().Format(time.RFC3339))
	}
	if len(parts) == 0 {
		return "a call"
	}
	return strings.Join(parts, " ")
}

// callsOf includes the calls that failed, as an attempt is worth knowing of. The newest come first.
func callsOf(f *record.Finding, traffic []*record.Exchange) (calls []call) {
	for _, ex := range slices.Backward(traffic) {
		if ex.Request == nil || ex.Origin == record.OriginScan {
			continue
		}
		root, _ := wire.Parse(ex.Request.Raw) // a broken one matches nothing
		request := wire.Open(root)
		switch method := request.Method.Text(); {
		case f.Kind == record.KindTemplate && method == "resources/read":
			if values, matched := probe.Match(f.Subject, request.Name()); matched {
				var arguments any
				for name, value := range values {
					arguments = args.Set(arguments, args.Path{name}, value)
				}
				calls = append(calls, call{Exchange: ex, arguments: arguments})
			}
		case request.Name() != f.Subject:
		case f.Kind == record.KindTool && method == "tools/call", f.Kind == record.KindPrompt && method == "prompts/get":
			calls = append(calls, call{Exchange: ex, arguments: args.Decode(request.Params.Get("arguments").Raw())})
		}
	}
	return calls
}

var position = regexp.MustCompile(`/\d+\b`)

func matching(f *record.Finding, calls []call) (alike []call) {
	if f.Rule == crossUser {
		return ofOthers(calls)
	}
	for _, c := range calls {
		args.Walk(c.arguments, func(path args.Path, value any) {
			// The flaw was proved on a list's first item, and is in every one.
			if position.ReplaceAllString(path.Pointer(), "/0") != position.ReplaceAllString(f.Pointer, "/0") {
				return
			}
			text, isText := value.(string)
			if !isText {
				text = string(args.Encode(value))
			}
			if decoded, _ := url.PathUnescape(text); signs[f.Rule].MatchString(text) || signs[f.Rule].MatchString(decoded) {
				c.shown = string(args.Encode(value))
			}
		})
		if c.shown != "" {
			alike = append(alike, c)
		}
	}
	return alike
}

// ofOthers returns the calls that succeeded on an id which another caller had used first.
func ofOthers(calls []call) (alike []call) {
	first := map[string]string{}
	for _, c := range slices.Backward(calls) {
		args.Walk(c.arguments, func(path args.Path, value any) {
			if c.Identity == "" || c.Outcome != record.OutcomeOK || args.RoleOf(path.Name(), args.Shape{}) != args.ID {
				return
			}
			id := path.Name() + " " + string(args.Encode(value))
			if first[id] == "" {
				first[id] = c.Identity
			} else if first[id] != c.Identity {
				c.shown = id + ", which another credential had used"
			}
		})
		if c.shown != "" {
			alike = append(alike, c)
		}
	}
	slices.Reverse(alike)
	return alike
}
