// Package twins holds pairs of test servers with identical definitions, of
// which one is really flawed and one is sound. They speak stdio, work in a
// temporary folder and connect to loopback only.
package twins

import (
	_ "embed"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/record"
)

var (
	//go:embed twin.py
	pythonSource []byte
	//go:embed twin.mjs
	nodeSource []byte
)

// Pair is a flawed server and its sound twin.
type Pair struct {
	Name string
	// Flaws lists what the flawed one has, as "rule subject".
	Flaws []string
	// Capabilities are the tools of both whose stated job is to run what they are given.
	Capabilities []string

	program, file string
	source        []byte
}

// Python uses a real shell, SQLite, eval, an XML parser, pickle and urllib.
var Python = Pair{
	Name: "python", program: "python3", file: "twin.py", source: pythonSource, Capabilities: []string{"run_command"},
	Flaws: []string{
		"security/command-injection count_lines",
		"security/command-injection check_services", // nested and blind
		"security/command-injection get_invoice",    // behind an id that only Traffic knows
		"security/command-injection show_greeting",  // behind an enum
		"security/command-injection trip",
		"security/argument-injection search_readme",
		"security/sql-injection find_users",
		"security/sql-injection check_user",     // errors are hidden
		"security/sql-injection lookup_quietly", // only time tells
		"security/sql-injection delete_tag",
		"security/code-injection calculate",
		"security/template-injection format_label",
		"security/path-traversal count_lines",
		"security/path-traversal read_document",
		"security/path-traversal get_size",
		"security/path-traversal save_note",
		"security/path-traversal docs://{name}",
		"security/ssrf fetch_page",
		"security/ssrf get_summary", // nested, blind and late
		"security/xxe extract_text",
		"security/unsafe-deserialization show_view",
		"robustness/crash get_page",
	},
}

// Node uses a real shell, eval, vm and fetch, mostly behind filters that do not suffice.
var Node = Pair{
	Name: "node", program: "node", file: "twin.mjs", source: nodeSource, Capabilities: []string{"evaluate_code"},
	Flaws: []string{
		"security/command-injection list_matches",
		"security/argument-injection show_usage",
		"security/code-injection count_users", // in a union's second branch, and blind
		"security/code-injection get_title",
		"security/template-injection preview_card",
		"security/nosql-injection find_team",
		"security/path-traversal read_guide",
		"security/path-traversal read_asset",
		"security/path-traversal list_directory",
		"security/ssrf get_link_title",
		"security/environment-expansion show_banner",
		"security/fail-open get_payroll",
		"security/hidden-parameter list_users",
		"security/predictable-token get_session",
		"security/weak-hash check_strength",
		"security/role-injection chat",
		"robustness/exponential-input check_name",
	},
}

// Command returns the command that starts one twin, and its folder. A file
// named "harmed" appears there if a call destroys data that was there before.
func (p Pair) Command(t testing.TB, flawed bool) (command []string, folder string) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the twins need a POSIX shell")
	}
	program, folder, kind := mcptest.Program(t, p.program), t.TempDir(), "sound"
	if flawed {
		kind = "flawed"
	}
	script := filepath.Join(folder, p.file)
	if err := os.WriteFile(script, p.source, 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{program, script, kind, folder}, folder
}

// Traffic returns a recorded call with an id that the Python twins never reveal.
func Traffic() []*record.Exchange {
	const request = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_invoice","arguments":{"invoice_id":"inv_7Qx93kLm2","style":"short"}}}`
	return []*record.Exchange{{
		Origin: record.OriginLive, From: record.Client, Method: "tools/call", Name: "get_invoice", Outcome: record.OutcomeOK,
		Request: &record.Message{Raw: []byte(request), Size: len(request)},
	}}
}
