package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/mcpvigil/mcpvigil/internal/dev/bubblewrap"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
	"github.com/mcpvigil/mcpvigil/record"
)

// sandboxedServer runs a package's server with no network, and with dir as its one writable folder.
func sandboxedServer(t *testing.T, dir, module string, args ...string) []string {
	mcptest.Program(t, "node") // skips the test if there is none
	node, prefix, err := bubblewrap.Node()
	if err != nil {
		t.Fatal(err)
	}
	return slices.Concat(
		[]string{mcptest.Program(t, "bwrap")}, bubblewrap.Arguments([]string{prefix, mcptest.NodeModule(t, "")}, "--bind", dir, dir),
		[]string{"--chdir", dir, "--setenv", "MEMORY_FILE_PATH", filepath.Join(dir, "memory.jsonl"), node, mcptest.NodeModule(t, module+"/dist/index.js")}, args)
}

// recordCalls makes calls, each a tool's name, a space and its arguments, through a wrapper of the target "real".
func recordCalls(t *testing.T, server []string, calls ...string) *product.Folder {
	t.Helper()
	folder := product.NewFolder(t)
	cmd := folder.Command(append([]string{"wrap", "--name", "real", "--"}, server...)...)
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	replies, id := bufio.NewReader(stdout), 1000
	ask := func(method, params string) {
		id++
		fmt.Fprintf(stdin, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params)
		for line := ""; !strings.Contains(line, fmt.Sprintf(`"id":%d`, id)); {
			var err error
			if line, err = replies.ReadString('\n'); err != nil {
				t.Fatalf("%s: %v", params, err)
			}
		}
	}
	ask("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"agent","version":"1"}}`)
	fmt.Fprintln(stdin, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	ask("tools/list", "{}")
	for _, call := range calls {
		name, arguments, _ := strings.Cut(call, " ")
		ask("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, arguments))
	}
	stdin.Close()
	_, _ = io.Copy(io.Discard, replies)
	_ = cmd.Wait() // a server may have to be stopped
	return folder
}

// runToEnd is Folder.Run without its deadline, since a replay may start six servers.
func runToEnd(folder *product.Folder, args ...string) product.Outcome {
	var stdout, stderr strings.Builder
	cmd := folder.Command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	_ = cmd.Run() // the status tells
	return product.Outcome{Status: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
}

func fileCalls(t *testing.T) (dir string, calls []string) {
	dir = t.TempDir()
	for _, name := range []string{"report", "notes", "budget", "plan"} {
		path := filepath.Join(dir, name+"-2026.txt")
		if err := os.WriteFile(path, []byte("The "+name+".\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		calls = append(calls, fmt.Sprintf(`read_file {"path":%q}`, path), fmt.Sprintf(`get_file_info {"path":%q}`, path))
		for _, pattern := range []string{name, name[:3], name + "-2026"} {
			calls = append(calls, fmt.Sprintf(`search_files {"path":%q,"pattern":%q}`, dir, pattern))
		}
	}
	return dir, append(calls, fmt.Sprintf(`list_directory {"path":%q}`, dir), fmt.Sprintf(`directory_tree {"path":%q}`, dir), "list_allowed_directories {}")
}

func TestReplayFindsWhatTheFilesystemUpgradeBreaks(t *testing.T) {
	t.Parallel()
	dir, calls := fileCalls(t)
	old := sandboxedServer(t, dir, "server-filesystem-flawed", dir)
	folder := recordCalls(t, old, calls...)
	replay := []string{"replay", "real", "--timeout", "2m", "--candidate", shellquote.Join(sandboxedServer(t, dir, "@modelcontextprotocol/server-filesystem", dir)...)}

	outcome := runToEnd(folder, replay...)
	t.Log(outcome.Stdout, outcome.Stderr)
	lines := strings.Split(outcome.Stdout, "\n")
	if screen := strings.Join(lines[:min(len(lines), 24)], "\n"); outcome.Status != 1 ||
		!strings.Contains(screen, "search_files: 12 of 12") || !strings.Contains(screen, "-2026.txt") || !strings.Contains(screen, "No matches found") {
		t.Errorf("exit status %d, and the first screen does not show a call that differs", outcome.Status)
	}
	// The new release also tells a file's hard links.
	if !strings.Contains(outcome.Stdout, "replay/fields-added on get_file_info") || !strings.Contains(outcome.Stdout, "(high) on search_files\n") {
		t.Error("a new field does not rank lower")
	}
	for _, same := range []string{"read_file", "list_directory", "directory_tree", "list_allowed_directories"} {
		if strings.Contains(outcome.Stdout, same) {
			t.Errorf("%s is named", same)
		}
	}
	outcome = runToEnd(folder, append(replay, "--control", shellquote.Join(old...), "--format", "json")...)
	result := product.Decode[record.Result](t, outcome.Stdout)
	if len(result.Findings) != 2 || result.Findings[0].Subject != "search_files" || result.Findings[0].Confidence != record.ConfidenceConfirmed {
		t.Fatalf("with a control: %s", outcome.Stdout)
	}
	words, _ := shellquote.Split(result.Findings[0].Reproduce)
	if again := runToEnd(folder, append(words[1:], "--format", "html")...); again.Status != 1 || !strings.Contains(again.Stdout, "<mark>No matches found</mark>") {
		t.Errorf("%q gave %+v", words, again)
	}
}

func TestRealServersReplayedAgainstThemselvesGiveNoFinding(t *testing.T) {
	t.Parallel()
	dir, files := fileCalls(t)
	for module, calls := range map[string][]string{
		"server-filesystem": files,
		"server-memory": {
			"read_graph {}", `create_entities {"entities":[{"name":"Ada","entityType":"person","observations":["likes tea"]}]}`,
			`search_nodes {"query":"tea"}`, `add_observations {"observations":[{"entityName":"Ada","contents":["owns a boat"]}]}`,
			`open_nodes {"names":["Ada"]}`, `search_nodes {"query":"boat"}`,
		},
		"server-everything": {
			`echo {"message":"hi"}`, `get-sum {"a":1,"b":2.5}`, "get-tiny-image {}", `get-structured-content {"location":"Chicago"}`,
			`get-resource-reference {"resourceType":"Text","resourceId":1}`, `get-resource-links {"count":3}`, `get-annotated-message {"messageType":"error"}`,
		},
	} {
		t.Run(module, func(t *testing.T) {
			t.Parallel()
			server := sandboxedServer(t, t.TempDir(), "@modelcontextprotocol/"+module)
			if module == "server-filesystem" {
				server = sandboxedServer(t, dir, "@modelcontextprotocol/"+module, dir)
			}
			folder := recordCalls(t, server, calls...)
			for run := range 10 {
				outcome := runToEnd(folder, "replay", "real", "--timeout", "2m", "--candidate", shellquote.Join(server...), "--format", "json")
				result := product.Decode[record.Result](t, outcome.Stdout)
				if outcome.Status != 0 || len(result.Findings) > 0 || result.Replay.Compared < 2 {
					t.Fatalf("run %d: %+v", run, outcome)
				} else if run == 0 {
					t.Logf("%+v", *result.Replay)
				}
			}
		})
	}
}
