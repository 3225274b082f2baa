package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestAClientWorksAsBeforeWithItsInstalledConfig(t *testing.T) {
	t.Parallel()
	folder, stub, server := product.NewFolder(t), product.NewStub(t), memoryServer(t)
	path := folder.WriteFile("Zoë's config.json", fmt.Sprintf(`{"mcpServers": {"memory": {"command": %s, "args": [%s]}, "api": {"url": %q}}}`,
		product.Quote(server[0]), product.Quote(server[1]), stub.Endpoint))
	listen := product.FreeAddress(t)
	ours := folder.WriteFile("mcpvigil.yaml", folder.Must("init", "--from", path)+"listen: "+listen+"\n")
	folder.Must("install", path, "--via", ours)
	folder.StartDaemon("serve", "--config", ours, "--admin-listen", "127.0.0.1:0")

	installed, _ := os.ReadFile(path)
	servers := product.Decode[struct {
		MCPServers map[string]struct {
			Command, URL string
			Args         []string
		}
	}](t, string(installed)).MCPServers
	wrapped := exec.Command(servers["memory"].Command, servers["memory"].Args...)
	if got, want := converse(t, wrapped, "Köln"), converse(t, exec.Command(server[0], server[1]), "Köln"); got != want {
		t.Errorf("through the wrapper:\n%s\ndirectly:\n%s", got, want)
	}
	if got := product.Echo(t, servers["api"].URL, "routed"); !strings.Contains(got, "routed") {
		t.Errorf("through the daemon: %s", got)
	}
	for target, tool := range map[string]string{"memory": "read_graph", "api": "echo"} {
		product.Eventually(t, "the call of "+tool, func() bool {
			return slices.ContainsFunc(folder.Traffic(), func(ex record.Exchange) bool { return ex.Target == target && ex.Name == tool })
		})
	}
}

func TestAClientsMistakeStopsOnlyWhatNeedsThatServer(t *testing.T) {
	t.Parallel()
	folder := product.NewFolder(t)
	servers := `{"servers": {"api": {"url": "` + product.NewStub(t).Endpoint + `"},` + "\n" + `"gone": {"command": "no-such-server"}`
	missing := folder.WriteFile("missing.json", servers+"}}")
	asking := folder.WriteFile("asking.json", servers+",\n"+`"asks": {"command": "node", "args": ["${input:key}"]}}}`)
	folder.Must("discover", "--config", asking, "api")
	for _, c := range []struct {
		want string
		args []string
	}{
		{"missing.json:2: command not found", []string{"serve", "--config", missing, "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"}},
		{"asking.json:2: command not found", []string{"scan", "--config", asking, "gone"}},
		{"asking.json:3: only the client can fill in", []string{"scan", "--config", asking}},
	} {
		if got := folder.Run(c.args...); got.Status != 2 || !strings.Contains(got.Stderr, c.want) {
			t.Errorf("%v gave %+v, want %q", c.args, got, c.want)
		}
	}
}
