package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestRecordReplayAndApproveAhead(t *testing.T) {
	t.Parallel()
	present, next, folder := product.NewStub(t), product.NewStub(t), product.NewFolder(t)
	next.Describe("Returns the text that it is given, unchanged.")
	daemon := folder.Serve("--config", folder.WriteFile("config.yaml", fmt.Sprintf(
		"targets:\n  shop: {url: %q, active: {candidates: [next]}}\n  next: {url: %q, active: {calls: read-only}}\n", present.Endpoint, next.Endpoint)))
	product.Send(t, daemon.URL("shop"), "tools/list")
	product.Echo(t, daemon.URL("shop"), "one")
	product.Echo(t, daemon.URL("shop"), "two")

	surface := folder.WriteFile("next.json", "")
	folder.Must("replay", "shop", "--candidate", next.Endpoint, "--write-surface", surface)
	if approved := folder.Must("baseline", "approve", "shop", surface); !strings.Contains(approved, "unchanged") || next.Calls.Load() != 2 {
		t.Errorf("after %d calls: %s", next.Calls.Load(), approved)
	}
	for _, refused := range []string{`{"candidate":"shop"}`, `{"candidate":"` + next.Endpoint + `"}`, `{"candidate":"next","replay_writes":["echo"]}`} {
		if status, answer := daemon.API(http.MethodPost, "targets/shop/replays", refused); status != http.StatusForbidden {
			t.Errorf("%s: %d %s", refused, status, answer)
		}
	}
	_, answer := daemon.API(http.MethodPost, "targets/shop/replays", `{"candidate":"next"}`)
	run := product.Decode[monitor.Replay](t, answer)
	product.Eventually(t, "the replay has ended", func() bool {
		_, answer = daemon.API(http.MethodGet, "replays/"+run.ID, "")
		run = product.Decode[monitor.Replay](t, answer)
		return run.Status != "running"
	})
	if run.Verdict != record.VerdictPass || run.Result.Replay.Compared != 2 || run.Surface == nil || present.Calls.Load() != 2 {
		t.Errorf("got %s", answer)
	}
	if left := len(folder.Traffic("--target", "next", "--origin", "all")) + len(folder.Findings("--target", "next")); left > 0 {
		t.Errorf("the replays left %d exchanges and findings", left)
	}
}

func TestBaselineDiffCountsTheCallsThatAChangeBreaks(t *testing.T) {
	t.Parallel()
	stub, folder := product.NewStub(t), product.NewFolder(t)
	daemon := folder.Serve("--upstream", stub.Endpoint)
	url := daemon.URL("default")
	product.Send(t, url, "tools/list")
	for _, text := range []string{"a", "far too long", "also too long"} {
		product.Echo(t, url, text)
	}
	// The stub's listing is rewritten, as it has only one schema.
	stricter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		stub.ServeHTTP(reply, r)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, strings.Replace(reply.Body.String(), `"type":"string"`, `"type":"string","maxLength":5`, 1))
	}))
	t.Cleanup(stricter.Close)
	folder.Must("baseline", "show", "default")
	daemon.Stop()
	if outcome := folder.Run("replay", "default", "--candidate", stricter.URL, "--calls", "none"); outcome.Status != 1 || !strings.Contains(outcome.Stdout, "This breaks 2 of") {
		t.Errorf("replay gave %+v", outcome)
	}
	product.Send(t, folder.Serve("--upstream", stricter.URL+"/mcp").URL("default"), "tools/list")
	product.Eventually(t, "the change has its figure", func() bool {
		return strings.Contains(folder.Must("baseline", "diff", "default"), "This breaks 2 of those calls, from 1 caller.")
	})
}

func TestTheActionReplaysAnExport(t *testing.T) {
	t.Parallel()
	export := product.NewFolder(t).WriteFile("calls.jsonl", "\ufeff"+
		`{"request":{"method":"tools/call","params":{"name":"echo","arguments":{"text":"a"}}},"response":{"result":{"content":[{"type":"text","text":"b"}]}}}`+"\r\n")
	cmd := actionScan(t, map[string]string{"candidate": product.NewStub(t).Endpoint, "traffic": export, "write-surface": "next.json"})
	cmd.Dir = t.TempDir()
	cmd.Env = append(cmd.Env, "HOME="+cmd.Dir, "GITHUB_ACTIONS=true", "GITHUB_OUTPUT=outputs")
	log, _ := cmd.CombinedOutput()
	if _, err := os.Stat(filepath.Join(cmd.Dir, "next.json")); err == nil || cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(log), "::error title=replay/result-changed") {
		t.Errorf("exit status %d, the surface: %v\n%s", cmd.ProcessState.ExitCode(), err, log)
	}
}
