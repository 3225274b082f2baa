package leak

import (
	"bytes"
	"regexp"
	"slices"
	"sync"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/base/keywords"
	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// The bounds on the work for one error.
const (
	maxTries     = 256
	contextBytes = 200 // bytes on each side of a keyword
)

// detail is a sort of thing that an error should keep to itself.
type detail struct {
	key, what string
	severity  record.Severity
}

// The details, most severe first. An error is reported once, by its most severe.
var details = [...]detail{
	{"stack-trace", "a stack trace", record.SeverityMedium},
	{"database", "a database's own error", record.SeverityLow},
	{"address", "a private network address", record.SeverityLow},
	{"path", "a path on the server", record.SeverityLow},
}

const (
	stackTrace = iota
	databaseError
	privateAddress
	serverPath
)

// sign is a pattern that is tried only near one of its keywords. Its first
// group, if it has one, is the part that counts.
type sign struct {
	detail   int
	keywords []string
	pattern  string
}

var signatures = []sign{
	// Python
	{stackTrace, []string{", line "}, `File \\*"[^"\n]+", line \d+, in \S`},
	{stackTrace, []string{"traceback (most"}, `Traceback \(most recent call last\)`},
	// JavaScript
	{stackTrace, []string{"  at ", "\tat ", "\nat ", "at async ", "at object.", "js:", ".ts:", "(node:"},
		`\bat (?:[^\n()]{1,120} \([^\n()]+:\d+:\d+\)|(?:async )?(?:file:|node:|/|[A-Z]:\\)\S+:\d+:\d+)`},
	// The JVM
	{stackTrace, []string{".java:", ".kt:", ".scala:", ".groovy:", ".clj:"}, `\bat [\w$./<>-]+\(\w+\.(?:java|kt|scala|groovy|clj):\d+\)`},
	// Go
	{stackTrace, []string{"goroutine ", " +0x"}, `goroutine \d+ \[[^\]\n]+\]:|\S+\.go:\d+ \+0x[0-9a-f]+`},
	// .NET
	{stackTrace, []string{":line ", "   at "}, `\bat [\w.<>+]+\.[\w<>]+\([^\n)]*\) in [^\n]+:line \d+|   at [A-Z]\w*(?:\.[\w<>+]+){2,}\(`},
	// Ruby
	{stackTrace, []string{".rb:"}, "\\S+\\.rb:\\d+:in [`']"},
	// PHP
	{stackTrace, []string{".php"}, `#\d+ \S+\.php\(\d+\): |in \S+\.php(?: on line |:)\d+`},
	// Rust
	{stackTrace, []string{"panicked at", "stack backtrace:"}, `panicked at [^\n]*\.rs:\d+|stack backtrace:`},
	// Elixir and Erlang
	{stackTrace, []string{".ex:", ".erl:"}, `\S+\.(?:ex|erl):\d+: [\w.:]+[.:]\w+[?!]?/\d`},

	{databaseError, []string{"sqlstate", "sql syntax", "error at or near", "ora-0", "sqlite", "psycopg", "pymysql", "sqlalchemy", "quotation mark after", "sqlexception", "constraint \"", "mongoservererror"},
		`SQLSTATE[\[ :=]+\w{5}|error in your SQL syntax|syntax error at or near|\bORA-\d{5}|SQLITE_[A-Z]+:|(?:sqlite3|psycopg2?|pymysql|sqlalchemy)\.[\w.]*(?:Error|Undefined|Violation)|Unclosed quotation mark after|SQLException|violates [\w -]+ constraint "|MongoServerError`},
	{privateAddress, []string{" 10.", "/10.", "@10.", "'10.", "172.", "192.168.", ".internal", ".svc"},
		`(?:^|[^\w.])((?:10\.\d{1,3}|172\.(?:1[6-9]|2\d|3[01])|192\.168)\.\d{1,3}\.\d{1,3}|[\w.-]+\.(?:internal|svc\.cluster\.local)):\d+|(?:^|[^\w.])([\w.-]+\.svc\.cluster\.local)`},
	{serverPath, []string{"/home/", "/users/", "/root/", "/var/", "/srv/", "/opt/", "/usr/", "/etc/", "/app/", `:\`},
		`(?:^|[\s'"(=]|file://)(/(?:home|Users|root|var|srv|opt|usr|etc|app)/[\w.@/-]*\w|[A-Z]:\\+\w[\w.\\-]*\\[\w.-]*\w)`},
}

type compiledSignature struct {
	detail  int
	pattern func() *regexp.Regexp
}

var signatureFinder = sync.OnceValues(func() (*keywords.Finder, []compiledSignature) {
	var words []string
	var byKeyword []compiledSignature
	for _, s := range signatures {
		pattern := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(s.pattern) })
		for _, word := range s.keywords {
			words, byKeyword = append(words, word), append(byKeyword, compiledSignature{s.detail, pattern})
		}
	}
	return keywords.New(words), byKeyword
})

// errorSearch finds the most severe detail in the strings of one error.
type errorSearch struct {
	request wire.Value
	sent    []byte // the request's strings, once they are needed
	tries   [len(details)]int

	worst int
	at    wire.Value
	focus []byte
}

func judgeError(p *rule.Pass, ex *rule.Exchange) {
	failure := ex.Resp.Error
	if !failure.Given() && ex.Resp.Result.Get("isError").True() {
		failure = ex.Resp.Result
	}
	// A crash page or a trace on stdout is no JSON-RPC at all.
	stray := len(ex.Resp.Raw) > 0 && !ex.Resp.Result.Exists()
	if !failure.Given() && !stray {
		return
	}
	p.Checked()
	search := errorSearch{request: ex.Req.Params, worst: len(details)}
	if !failure.Given() {
		failure = ex.Resp.Root
	}
	for text := range failure.Strings() {
		search.in(text.Bytes(), text)
	}
	if !failure.Exists() {
		search.in(ex.Resp.Raw, failure)
	}
	if search.worst == len(details) {
		return
	}
	found, sender := details[search.worst], requester(ex).Other()
	problem := rule.Problem{
		Message: "An error shows " + found.what + ".", Key: found.key, At: search.at, Focus: string(search.focus),
		Severity: found.severity, Fault: sender,
	}
	if !search.at.Exists() {
		problem.Evidence = string(ex.Resp.Raw)
	}
	if ex.Resp.Result.Exists() && runsCode(ex) {
		// The trace is probably that of the caller's own program.
		problem.Severity, problem.Confidence = record.SeverityLow, record.ConfidencePossible
	}
	p.Report(problem)
}

func (e *errorSearch) in(text []byte, at wire.Value) {
	finder, byKeyword := signatureFinder()
	for match := range finder.All(text) {
		s := byKeyword[match.Keyword]
		if s.detail >= e.worst || e.tries[s.detail] >= maxTries {
			continue
		}
		e.tries[s.detail]++
		from := max(0, match.Start-contextBytes)
		near := text[from:min(len(text), match.End+contextBytes)]
		for _, groups := range s.pattern().FindAllSubmatchIndex(near, -1) {
			if from+groups[0] > match.End || from+groups[1] < match.Start {
				continue
			}
			if shown := firstGroup(near, groups); !e.wasSent(shown) {
				e.worst, e.at, e.focus = s.detail, at, shown
			}
		}
	}
}

func firstGroup(text []byte, groups []int) []byte {
	for pair := range slices.Chunk(groups[2:], 2) {
		if pair[0] >= 0 {
			return text[pair[0]:pair[1]]
		}
	}
	return text[groups[0]:groups[1]]
}

// wasSent reports whether the caller knew shown already, because it sent it.
func (e *errorSearch) wasSent(shown []byte) bool {
	const maxSent = 64 << 10
	if e.sent == nil {
		e.sent = []byte{0}
		for text := range e.request.Strings() {
			if len(e.sent) < maxSent {
				e.sent = append(append(e.sent, plainPath(text.Bytes()[:min(len(text.Bytes()), maxSent)])...), 0)
			}
		}
	}
	return bytes.Contains(e.sent, plainPath(shown))
}

// plainPath evens out the ways in which a server may quote a path back.
func plainPath(text []byte) []byte {
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte(`\`), []byte("/")), []byte("//"), []byte("/"))
}

func runsCode(ex *rule.Exchange) bool {
	does := intent.Of(ex.Name, "")
	if ex.Tool != nil {
		does = intent.OfTool(ex.Tool.Value).Intent
	}
	return does.Stated.Any(intent.Executes)
}
