//go:build unix

package proxy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
)

// countingCommand notes each call in the file $1, and then runs $2 in place of a reply.
const countingCommand = `read -r _
echo '{"jsonrpc":"2.0","id":0,"result":{"protocolVersion":"2025-11-25"}}'
while read -r call; do echo "$call" >> "$1"; eval "$2"; done`

func TestACallThatACommandCutsOrLosesRunsOnceAndEndsInAnError(t *testing.T) {
	for fault, script := range map[string]string{
		"exit":          "exit 1",
		"killed":        "kill -9 $$",
		"cut reply":     `printf '{"jsonrpc":"2.0","id":1,"res'; exit 1`,
		"closed stdout": "exec >&-",
		"NaN":           `echo '{"jsonrpc": "2.0", "id": 1, "result": {"mean": NaN}}'`,
	} {
		t.Run(fault, func(t *testing.T) {
			ran := filepath.Join(t.TempDir(), "ran")
			r := newRig(t, nil, withTarget(func(target *configs.Target) {
				*target = configs.Target{Command: []string{"sh", "-c", countingCommand, "sh", ran, script}}
			}))
			opened := r.post(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`)
			opened.text()
			got := r.post(callOf(1, "t"), "Mcp-Session-Id", opened.header.Get("Mcp-Session-Id"))
			mentions(t, "the reply", got.text(), `"id":1,"error"`)
			same(t, "runs", strings.Count(string(must(os.ReadFile(ran))), "tools/call"), 1)
		})
	}
}
