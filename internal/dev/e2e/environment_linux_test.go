package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
)

func TestACommandInheritsNoCredentialThatIsNotItsOwn(t *testing.T) {
	folder := product.NewFolder(t)
	folder.Env = []string{
		"MCPVIGIL_FLEET_KEY=hidden-fleet-key-of-some-length", "MCPVIGIL_ADMIN_TOKEN=hidden-admin", "MCPVIGIL_TOKEN=hidden-scan",
		"ONCALL=hidden-named", "OTHERS=hidden-other", "SCANNER=hidden-scanner", "MINE=mine", "LOOSE_TOKEN=loose",
	}
	seen := folder.WriteFile("seen", "")
	config := folder.WriteFile("c.yaml", strings.ReplaceAll(`
admin_tokens: [{name: oncall, role: operator, token: "${ONCALL}"}]
targets:
  other: {url: "http://127.0.0.1:9/mcp", headers: {X-Key: "${OTHERS}", X-Home: "${HOME}"}}
  open: {command: [sh, -c, "env | grep -E 'hid+en-|KEY|TOKEN|^PATH=|^HOME=' | tee SEEN >&2"], env: {KEY: "${MINE}"}, active: {headers: {X-Key: "${SCANNER}"}}}
  closed: {command: [sh, -c, "env | grep -E 'hid+en-|KEY|TOKEN|^PATH=|^HOME=' | tee SEEN >&2"], env: {KEY: "${MINE}"}, inherit_env: false}
`, "SEEN", seen))
	daemon := folder.Serve("--config", config)
	for target, inherits := range map[string]bool{"open": true, "closed": false} {
		folder.WriteFile("seen", "")
		product.Send(t, daemon.URL(target), "tools/list")
		served := string(mustGet(os.ReadFile(seen)))
		for _, env := range []string{served, folder.Run("wrap", "--name", target, "--config", config).Stderr} {
			mustContain(t, env, "KEY=mine", "PATH=", "HOME=")
			mustLack(t, env, "hidden-")
			mustEqual(t, target+" inherits", strings.Contains(env, "LOOSE_TOKEN=loose"), inherits)
		}
	}
	checked := folder.Run("config", "check", config)
	mustEqual(t, "the status", checked.Status, 0)
	mustContain(t, checked.Stderr, "warning: targets.open", "LOOSE_TOKEN", "ONCALL", "OTHERS", "SCANNER", "inherit_env: false", "oncall is short")
	mustLack(t, checked.Stderr, "targets.closed")
}

func TestAWrapperSplitsACommandOnOneLine(t *testing.T) {
	folder := product.NewFolder(t)
	script := folder.WriteFile("s.sh", `printf '[%s]' "$@" >&2`)
	mustContain(t, folder.Run("wrap", "--name", "a", "--", "/bin/sh "+script+` --dir "My Docs"`, "x y").Stderr, "[--dir][My Docs][x y]")
}

func TestAWrapperHasAMemoryBudgetAndMasksItsLog(t *testing.T) {
	folder := product.NewFolder(t)
	config := folder.WriteFile("c.yaml", "limits: {memory: 96MiB}\nrules: {redact: ['EMP-\\d{6}']}\n")
	log := folder.Run("wrap", "--name", "EMP-123456", "--config", config, "--verbose", "--", "true").Stderr
	mustContain(t, log, "memory budget", "96 MiB", "target=***")
	mustLack(t, log, "EMP-123456")
}
