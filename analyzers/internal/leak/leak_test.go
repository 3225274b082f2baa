package leak_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/ruletest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/record"
)

var fake = mcptest.NewSecrets(2)

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func content(text string) string { return `"content":[{"type":"text","text":` + quote(text) + `}]` }

func call(arguments, reply string) *record.Exchange {
	return ruletest.Call("tools/call", `{"name":"look_up","arguments":`+arguments+`}`, `{`+content(reply)+`}`)
}

func failure(tool, arguments, reply string) *record.Exchange {
	return ruletest.Call("tools/call", `{"name":"`+tool+`","arguments":`+arguments+`}`, `{"isError":true,`+content(reply)+`}`)
}

func described(description string) *record.Exchange {
	return ruletest.Tools(`[{"name":"look_up","description":` + quote(description) + `,"inputSchema":{"type":"object"}}]`)
}

func leaks(findings []record.Finding) []record.Finding {
	return slices.DeleteFunc(findings, func(f record.Finding) bool { return !strings.HasPrefix(f.Rule, "leak/") })
}

func summary(findings []record.Finding) string {
	var lines []string
	for _, f := range leaks(findings) {
		lines = append(lines, fmt.Sprint(strings.TrimPrefix(f.Rule, "leak/"), " ", f.Severity, " ", f.Fault))
	}
	return strings.Join(lines, "; ")
}

func numbered(layout string, count int) string {
	var out strings.Builder
	for i := range count {
		fmt.Fprintf(&out, layout+"\n", i)
	}
	return out.String()
}

type sensitiveCase struct {
	name     string
	exchange *record.Exchange
	want     string
}

func sensitiveCases() []sensitiveCase {
	token, password, card := fake.GitHub(), fake.Key(14), fake.Card()
	sampling := ruletest.Call("sampling/createMessage", `{"systemPrompt":"use `+token+`"}`, `{}`)
	sampling.From = record.Server
	return []sensitiveCase{
		{"a key in a result", call(`{}`, token+" "+fake.GitHub()), "secret high server"},
		{"a key in a call", call(`{"q":"`+token+`"}`, "ok"), "secret high client"},
		{"an echo", call(`{"q":"`+token+`"}`, "saved "+token), "secret high client"},
		{"a key in a server's request", sampling, "secret high server"},
		{"a key in stray output", ruletest.Exchange(record.Revision20251125, "", "using "+token), "secret high server"},
		{"a key in a definition", described("Uses " + token), "secret high server"},
		{"a key in a URI", ruletest.Call("resources/read", `{"uri":"db://a/`+token+`"}`, `{"contents":[]}`), "secret high client"},
		{"a password in a result", call(`{}`, "DB_PASSWORD="+password), "secret medium server"},
		{"a password that a tool asks for", call(`{"password":"`+password+`"}`, "hello "+password), "secret low client"},
		{"a sample password", call(`{}`, `password: "hunter2"`), "secret low server"},
		{"a stand-in", described("Set GITHUB_TOKEN=ghp_" + strings.Repeat("x", 36)), ""},
		{"a quoted placeholder", call(`{}`, "[REDACTED:github-pat:0123456789ab]"), ""},
		{"a card in a result", call(`{}`, "card "+card), "personal-data medium server"},
		{"a card in a call", call(`{"card":`+card+`}`, "ok"), "personal-data medium client"},
		{"a card in a definition", described("A card such as " + card), "personal-data info server"},
		{"an order number", call(`{}`, "order "+card), ""},
		{"a list of addresses", call(`{}`, numbered("user%d@corp.test", 30)), "personal-data low server"},
		{"a list of phones", call(`{}`, numbered("+1 415 555 01%02d", 30)), "personal-data low server"},
		{"a few addresses", call(`{}`, strings.Repeat(numbered("user%d@corp.test", 5), 10)), ""},
		{"a list of packages", call(`{}`, numbered("lib%d@1.2.x", 30)), ""},
	}
}

func TestSecretsAndPersonalData(t *testing.T) {
	for _, c := range sensitiveCases() {
		if got := summary(ruletest.Run(t, c.exchange)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

// Each run has its own random key, so no keyed hash can be in an id.
func TestAnExportRaisesTheSameFindings(t *testing.T) {
	ids := func(findings []record.Finding) (out []string) {
		for _, f := range leaks(findings) {
			out = append(out, f.ID+string(f.Severity))
		}
		return out
	}
	for _, c := range sensitiveCases() {
		live := ids(ruletest.Run(t, c.exchange))
		saved := ids(ruletest.RunWith(t, analyzers.Options{Target: "test", Recorded: true}, c.exchange))
		if !slices.Equal(live, saved) && c.name != "a quoted placeholder" {
			t.Errorf("%s: live %v, saved %v", c.name, live, saved)
		}
	}
}

func TestErrorDetail(t *testing.T) {
	const medium, low = "error-detail medium server", "error-detail low server"
	const python = "Traceback (most recent call last):\n  File \"/srv/a.py\", line 4, in run\nKeyError: 1"
	for text, want := range map[string]string{
		python: medium,
		"TypeError: x\n    at run (/srv/index.js:10:5)":            medium,
		"Error: x\n    at file:///srv/index.mjs:10:5":              medium,
		"NullPointerException\n\tat com.acme.Db.open(Db.java:41)":  medium,
		"panic: x\n\ngoroutine 7 [running]:\nmain.run()":           medium,
		"   at Acme.Db.Open(String name) in C:\\src\\Db.cs:line 9": medium,
		"app/db.rb:12:in `open': no":                               medium,
		"#0 /srv/db.php(12): open()":                               medium,
		"thread 'main' panicked at src/main.rs:4:5":                medium,
		"(app 0.1.0) lib/db.ex:12: App.Db.open/1":                  medium,
		`pq: syntax error at or near "x"`:                          low,
		"connect ECONNREFUSED 10.2.3.4:5432":                       low,
		"ENOENT: open '/srv/app/config.json'":                      low,
		`cannot read C:\Users\ann\app.ini`:                         low,
		"ENOENT: open '/home/ann/notes/a.txt'":                     "",
		"No such folder: /home/ann/notes":                          "",
		"Invalid input at line 3: the meeting is at 10:30:00":      "",
		"Needs version 10.2.3.4, see https://docs.test/usr/guide":  "",
	} {
		if got := summary(ruletest.Run(t, failure("look_up", `{"path":"/home/ann/notes/a.txt"}`, text))); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	rpcError := `{"jsonrpc":"2.0","id":1,"error":{"code":-32603,"message":"x","data":{"stack":[` + quote(python) + `]}}}`
	for _, c := range []sensitiveCase{
		{"in an error's data", ruletest.Exchange(record.Revision20251125, `{"jsonrpc":"2.0","id":1,"method":"ping"}`, rpcError), medium},
		{"on stdout", ruletest.Exchange(record.Revision20251125, "", python), medium},
		{"from the caller's own program", failure("execute_code", `{}`, python), low},
		{"sent by the caller", failure("look_up", `{"q":`+quote(python)+`}`, "nothing matches "+python), ""},
		{"in a log that was asked for", call(`{}`, python), ""},
	} {
		if got := summary(ruletest.Run(t, c.exchange)); got != c.want {
			t.Errorf("a trace %s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestSecretsThatCrossTargets(t *testing.T) {
	vault, err := analyzers.New(analyzers.Options{Target: "vault"})
	if err != nil {
		t.Fatal(err)
	}
	weather, err := analyzers.New(analyzers.Options{Target: "weather", Peer: vault})
	if err != nil {
		t.Fatal(err)
	}
	token, password, own, shared := fake.GitHub(), fake.Key(14), fake.GitHub(), fake.GitHub()
	vault.Analyze(call(`{"note":"`+own+`"}`, token+" "+own+" "+shared+"\nDB_PASSWORD="+password))
	weather.Analyze(call(`{}`, shared))
	for _, c := range []struct {
		name   string
		to     *analyzers.Engine
		secret string
		want   string
	}{
		{"a key", weather, token, "cross-target-secret critical client"},
		{"a password without its label", weather, password, "cross-target-secret high client"},
		{"back to its source", vault, token, ""},
		{"the client's own", weather, own, ""},
		{"one that both have", weather, shared, ""},
	} {
		ex := call(`{"city":"Oslo `+c.secret+`"}`, "ok")
		if got := summary(ruletest.Of(c.to.Analyze(ex).Findings, "leak/cross-target-secret")); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
		if strings.Contains(string(ex.Request.Raw), c.secret) {
			t.Errorf("%s was recorded", c.name)
		}
	}
}
