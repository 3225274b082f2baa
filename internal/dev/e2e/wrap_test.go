package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
)

func memoryServer(t *testing.T) []string {
	return []string{mcptest.SandboxedNode(t), mcptest.NodeModule(t, "@modelcontextprotocol/server-memory/dist/index.js")}
}

// converse holds one conversation with a memory server, and returns all that it wrote.
func converse(t *testing.T, cmd *exec.Cmd, entity string) string {
	cmd.Env = append(cmd.Environ(), "MEMORY_FILE_PATH="+filepath.Join(t.TempDir(), "memory.json"))
	var stderr, stdout strings.Builder
	cmd.Stderr = &stderr
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Error(err)
		return ""
	}
	replies := bufio.NewReader(io.TeeReader(out, &stdout))
	for _, message := range []string{
		`"id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`,
		`"method":"notifications/initialized"`,
		`"id":2,"method":"tools/list"`,
		`"id":3,"method":"tools/call","params":{"name":"create_entities","arguments":{"entities":[{"name":"` + entity + `","entityType":"city","observations":["süß 🙂"]}]}}`,
		`"id":4,"method":"tools/call","params":{"name":"read_graph","arguments":{}}`,
	} {
		fmt.Fprintf(in, "{\"jsonrpc\":\"2.0\",%s}\n", message)
		if strings.HasPrefix(message, `"id"`) {
			_, _ = replies.ReadString('\n')
		}
	}
	in.Close()
	_, _ = io.Copy(io.Discard, replies)
	err := cmd.Wait()
	return fmt.Sprint(stdout.String(), stderr.String(), err)
}

func TestFiveWrappersAtOnceChangeNothingAndAreAllRecorded(t *testing.T) {
	server := memoryServer(t)
	direct := converse(t, exec.Command(server[0], server[1:]...), "ENTITY")
	mustContain(t, direct, "süß")
	for _, withDaemon := range []bool{false, true} {
		folder := product.NewFolder(t)
		var daemon *product.Daemon
		if withDaemon {
			daemon = folder.Serve("--upstream", product.NewStub(t).Endpoint)
		}
		var wrappers sync.WaitGroup
		for i := range 5 {
			entity, cmd := fmt.Sprint("city", i), folder.Command(append([]string{"wrap", "--name=memory", "--"}, server...)...)
			wrappers.Go(func() { mustEqual(t, entity, converse(t, cmd, entity), strings.ReplaceAll(direct, "ENTITY", entity)) })
		}
		wrappers.Wait()
		mustEqual(t, "calls", len(folder.Traffic("--method=tools/call")), 10)
		if alarms := folder.Findings("--severity=medium"); len(alarms) > 0 {
			t.Errorf("a healthy server drew %+v", alarms)
		}
		if withDaemon {
			mustEqual(t, "counted", daemon.Metric("mcpvigil_requests_total", `target="memory"`, `tool="read_graph"`), 5)
		}
	}
}

func TestAWrapperThatCannotRecordWarnsAndRelays(t *testing.T) {
	shell := mcptest.Program(t, "sh")
	folder := product.NewFolder(t)
	if err := os.WriteFile(folder.Dir, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	got := folder.Run("wrap", "--name=a", "--", shell, "-c", "echo hello; exit 7")
	mustEqual(t, "stdout", got.Stdout, "hello\n")
	mustEqual(t, "status", got.Status, 7)
	mustContain(t, got.Stderr, "cannot record")
}
