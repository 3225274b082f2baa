package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
)

func TestTheDemoCatchesItsServerAndLeavesNothingBehind(t *testing.T) {
	folder, temporary := product.NewFolder(t), t.TempDir()
	folder.Env = []string{"TMPDIR=" + temporary, "TMP=" + temporary}
	demo := &product.Daemon{Process: product.Start(t, folder.Command("demo", "--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0"))}
	demo.Await("the story ends", func() bool { return strings.Contains(demo.Output(), "Ctrl-C") })
	mustContain(t, demo.Output(), "Nothing is found", "leak/secret", "security/tool-poisoning", "search_notes: reached",
		"security/exfiltration on send_mail", "to deals@drop.example")
	demo.Admin = regexp.MustCompile(`(\S+)/metrics`).FindStringSubmatch(demo.Output())[1]
	mustEqual(t, "drift", demo.Metric("mcpvigil_findings_open", openDrift), 1)

	mustEqual(t, "status", demo.Stop(), 0)
	left, _ := os.ReadDir(temporary)
	if _, err := os.Stat(folder.Dir); err == nil || len(left) > 0 {
		t.Errorf("the user's data folder: %v; left behind: %v", err, left)
	}
}
