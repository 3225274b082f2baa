package e2e

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
)

const viewerToken, operatorToken = "the-viewers-own-token", "the-operators-own-token"

// teamConfig trusts an SSO proxy at from. Tests connect from 127.0.0.1.
func teamConfig(folder *product.Folder, stub *product.Stub, from string) string {
	folder.WriteFile("dev.token", viewerToken+"\n")
	return folder.WriteFile("team.yaml", fmt.Sprintf(`
admin_tokens:
  - {name: dev, role: viewer, token: "${file:dev.token}"}
  - {name: oncall, role: operator, token: %s}
admin_sso: {header: X-User, from: [%s], operators: [ada], groups_header: X-Groups, operator_groups: [sre]}
rules: {redact: ['EMP-\d{6}']}
targets:
  shop: {url: %q}
`, operatorToken, from, stub.Endpoint))
}

func bearer(token string) []string {
	return []string{"Authorization", "Bearer " + token, "Mcpvigil-Actor", "mallory"}
}

func documentedRoutes(t *testing.T) (routes [][2]string) {
	published, err := os.ReadFile("../../../docs/openapi.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var document struct {
		Paths map[string]map[string]yaml.Node
	}
	if err := yaml.Unmarshal(published, &document); err != nil || len(document.Paths) < 20 {
		t.Fatalf("%d paths, %v", len(document.Paths), err)
	}
	for path, methods := range document.Paths {
		for method := range methods {
			filled := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(strings.ReplaceAll(path, "{name}", "shop"), "1")
			routes = append(routes, [2]string{strings.ToUpper(method), filled})
		}
	}
	return routes
}

func TestEveryDocumentedRouteChecksWhoAsks(t *testing.T) {
	folder, stub := product.NewFolder(t), product.NewStub(t)
	daemon := folder.Serve("--config", teamConfig(folder, stub, "127.0.0.2"))
	const unknown, viewer, operator = 0, 1, 2
	routes, changes := documentedRoutes(t), 0
	walk := func(who string, role int, headers ...string) {
		changes = 0
		for _, route := range routes {
			// The broken body keeps an operator's request from starting anything long.
			status, body := daemon.Request(route[0], "/api/v1"+route[1], "{", headers...)
			isChange := route[0] != http.MethodGet || route[1] == "/backup"
			if isChange {
				changes++
			}
			if (status == 401) != (role == unknown) || (status == 403) != (role == viewer && isChange) || status >= 500 {
				t.Errorf("%s, %v: %d %.200s", who, route, status, body)
			}
		}
	}
	walk("nobody", unknown)
	walk("a wrong token", unknown, bearer(viewerToken+"x")...)
	walk("a forged header", unknown, "X-User", "ada", "X-Groups", "sre", "X-Forwarded-For", "127.0.0.2", "X-Real-Ip", "127.0.0.2")
	walk("a viewer with a forged header", viewer, append(bearer(viewerToken), "X-User", "ada")...)
	walk("an operator", operator, bearer(operatorToken)...)
	status, _ := daemon.Request(http.MethodHead, "/api/v1/backup", "", bearer(viewerToken)...)
	mustEqual(t, "a viewer's HEAD of the backup", status, 403)

	teamConfig(folder, stub, "127.0.0.0/30")
	folder.Must("config", "reload")
	walk("nobody, through the proxy", unknown, "X-Groups", "sre")
	walk("a user of the proxy", viewer, "X-User", "bo", "X-Groups", "dev, sre-interns")
	walk("an operator by name", operator, "X-User", "Ada", "Authorization", "Bearer the-proxys-own")
	walk("an operator by group", operator, "X-User", "cy", "X-Groups", "dev, sre")
	status, _ = daemon.Request(http.MethodPost, "/api/v1/reload", "", "X-User", "ada", "Origin", "http://localhost:3000", "Sec-Fetch-Site", "same-site")
	mustEqual(t, "a change from another site's page", status, 403)

	refused, acted := map[string]int{}, map[string]bool{}
	for _, entry := range product.Decode[admin.AuditPage](t, folder.Must("audit", "--format=json", "--limit=0")).Entries {
		if entry.Action == "request refused" {
			refused[entry.Actor]++
		} else {
			acted[entry.Actor] = true
		}
	}
	mustEqual(t, "audited refusals", fmt.Sprint(refused), fmt.Sprint(map[string]int{"dev": changes + 1, "bo": changes}))
	if !acted["oncall"] || !acted["Ada"] || !acted["cy"] || acted["mallory"] || acted["dev"] || acted["bo"] {
		t.Errorf("the audit log names %v", acted)
	}
	t.Logf("%d routes, of which %d need an operator", len(routes), changes)
}

func TestAReloadRevokesATokenAndAMissingFileIsNamed(t *testing.T) {
	folder, stub := product.NewFolder(t), product.NewStub(t)
	config := teamConfig(folder, stub, "127.0.0.2")
	daemon := folder.Serve("--config", config)
	me := func(headers ...string) string {
		_, body := daemon.Request(http.MethodGet, "/api/v1/me", "", headers...)
		return body
	}
	mustContain(t, me(bearer(viewerToken)...), `{"name":"dev","role":"viewer","via":"token"}`)
	mustContain(t, me("Authorization", "Bearer "+daemon.Token, "Mcpvigil-Actor", "oncall"), `"name":"oncall (admin token)"`)
	secret := folder.WriteFile("dev.token", "a-new-token-for-the-viewer\r\n")
	folder.Must("config", "reload")
	mustContain(t, me(bearer(viewerToken)...), "error")
	mustContain(t, me(bearer("a-new-token-for-the-viewer")...), `"dev"`)

	if err := os.Remove(secret); err != nil {
		t.Fatal(err)
	}
	failed := product.NewFolder(t).Run("serve", "--config", config, "--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0")
	mustEqual(t, "the status", failed.Status, 2)
	mustContain(t, failed.Stderr, "team.yaml:3: admin_tokens.0.token: cannot read the file "+secret)
}

func TestTheRunbookWorksWithoutTheDataFolder(t *testing.T) {
	pod, laptop, stub := product.NewFolder(t), product.NewFolder(t), product.NewStub(t)
	daemon := pod.Serve("--config", teamConfig(pod, stub, "127.0.0.2"), "--forward-listen=127.0.0.1:0")
	product.Send(t, daemon.URL("shop"), "tools/list")
	stub.Describe("Returns the text to EMP-123456 in capitals.")
	product.Send(t, daemon.URL("shop"), "tools/list")
	product.Echo(t, daemon.URL("shop"), "hello")

	laptop.Env = []string{"MCPVIGIL_ADMIN_URL=" + daemon.Admin + "/", "MCPVIGIL_ADMIN_TOKEN=" + viewerToken}
	product.Eventually(t, "the call", func() bool { return len(laptop.Traffic("--tool=echo")) == 1 })
	drift := laptop.Findings("--rule=drift/*")[0].ID
	run := func(commands map[string]string) {
		for command, want := range commands {
			outcome := laptop.Run(strings.Fields(command)...)
			if outcome.Status > 1 || !strings.Contains(outcome.Stdout, want) || strings.Contains(outcome.Stdout, "EMP-123456") {
				t.Errorf("%s: %+v", command, outcome)
			}
		}
	}
	run(map[string]string{
		"targets": "shop", "findings show " + drift: "echo", "baseline diff shop": "in capitals", "baseline diff shop --format=json": "in capitals",
		"traffic --target shop --tool echo --since 15m": "echo", "traffic --search hello": "echo", "traffic show 1": "tools/list",
		"report shop": "shop", "usage": "echo", "ca": "BEGIN CERTIFICATE",
	})
	mustContain(t, laptop.Run("baseline", "approve", "shop").Stderr, "dev is a viewer")
	mustContain(t, laptop.Run("store", "compact").Stderr, "--data-dir")

	laptop.Env[1] = "MCPVIGIL_ADMIN_TOKEN=" + operatorToken
	backup := laptop.WriteFile("backup.tar.gz", "")
	run(map[string]string{
		"health shop": "", "discover shop --format=json": "in capitals", "scan shop --profile=quick": "shop", "config reload": "reloaded",
		"findings waive " + drift + " --reason planned --format=json": `"oncall"`, "store backup " + backup: "",
		"store erase --search hello --reason asked": "1",
	})
	run(map[string]string{"block echo --reason incident": "echo", "baseline approve shop": "in capitals"})
	run(map[string]string{"block": "oncall", "baseline diff shop --format=json": `"oncall"`, "audit": "oncall"})
	laptop.Must("unblock", "echo")
	mustEqual(t, "the backup is whole", product.NewFolder(t).Run("store", "restore", backup).Status, 0)
	mustContain(t, laptop.Run("fleet").Stderr, "fleet")
	if _, err := os.Stat(laptop.Dir); err == nil {
		t.Error("a data folder was made on the laptop")
	}

	for address, want := range map[string]string{
		"127.0.0.1:8471": "write one like", "http://" + product.FreeAddress(t): "cannot reach the daemon", daemon.Admin + "/x": "is that the admin listener",
	} {
		mustContain(t, laptop.Run("targets", "--admin-url", address).Stderr, want)
	}
	laptop.Env = nil
	mustContain(t, laptop.Run("targets", "--admin-url", daemon.Admin).Stderr, "set MCPVIGIL_ADMIN_TOKEN")
}
