package auth_test

import (
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
)

func TestMain(m *testing.M) { product.Main(m) }

func TestCredentialsOnTheCommandLine(t *testing.T) {
	g, folder := newGuarded(t, "expired"), product.NewFolder(t)
	folder.Env = []string{"MCPVIGIL_CLIENT_SECRET=" + g.secret, "EXPIRED=" + g.unfit["expired"]}
	config := folder.WriteFile("scan.yaml", `targets: {notes: {url: "`+g.url()+`", active: {access: authenticated,
  oauth: {client_id: scanner, client_secret: "${MCPVIGIL_CLIENT_SECRET}"}, test_tokens: {expired: "${EXPIRED}"}}}}`)
	for _, c := range []struct {
		flags  []string
		status int
		says   string
	}{
		{[]string{"--access", "authenticated", g.url()}, 2, "hint: the server wants credentials"},
		{[]string{"--access", "authenticated", "--client-id", "scanner", g.url()}, 0, "PASS"},
		{[]string{"--device-code", g.url()}, 0, "enter the code ABCD"},
		{[]string{"--token", g.valid, "--test-token", "expired=" + g.unfit["expired"], g.url()}, 1, "auth/expired-token-accepted"},
		{[]string{"--config", config}, 1, "auth/expired-token-accepted"},
		{[]string{"--test-token", g.unfit["expired"], g.url()}, 2, "KIND=TOKEN"},
		{[]string{"--scope", "notes", g.url()}, 2, "need --client-id"},
	} {
		outcome := folder.Run(append([]string{"scan", "--only", "auth"}, c.flags...)...)
		output := outcome.Stdout + outcome.Stderr
		if outcome.Status != c.status || !strings.Contains(output, c.says) {
			t.Errorf("%s: status %d, want %d and %q:\n%s", c.flags[0], outcome.Status, c.status, c.says, output)
		}
		for _, secret := range []string{g.valid, g.secret, g.unfit["expired"]} {
			if strings.Contains(output, secret) {
				t.Errorf("%s: a credential is in the output", c.flags[0])
			}
		}
	}
}
