package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
)

func TestTrafficFlowsOnAFullDisk(t *testing.T) {
	folder, daemon := servedFolder(t)
	limitFiles := func(size uint64) {
		if err := unix.Prlimit(daemon.Pid(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil); err != nil {
			t.Fatal(err)
		}
	}
	agents := startLoad(t, daemon.URL("default"), "meanwhile")
	agents.awaitMore(t)
	limitFiles(0)
	daemon.Await("a loss", func() bool { return daemon.Metric("mcpvigil_exchanges_dropped_total", "store_error") > 0 })
	agents.awaitMore(t)
	limitFiles(unix.RLIM_INFINITY)
	daemon.Await("the recovery", func() bool { return daemon.Metric("mcpvigil_store_failing") == 0 })
	agents.mustAddUp(t, daemon, 2)
	mustKeepItsJudgement(t, folder)
}

func TestTrafficFlowsOnAStalledDisk(t *testing.T) {
	t.Parallel() // it mostly waits
	folder := product.NewFolder(t)
	daemon := folder.Serve("--upstream", product.NewStub(t).Endpoint, "--config", folder.WriteFile("small.yaml", "limits: {analysis: 256KiB, queue: 1MiB}\n"))
	stall := product.Start(t, exec.Command(mcptest.Program(t, "strace"), "-f", "-p", strconv.Itoa(daemon.Pid()),
		"-o", os.DevNull, "-e", "trace=fdatasync", "-e", "inject=fdatasync:delay_enter=600s"))
	product.Eventually(t, "strace speaks", func() bool { return strings.Contains(stall.Output(), "\n") })
	if !strings.Contains(stall.Output(), "attached") {
		t.Skip("this system does not let a test trace its own daemon:", stall.Output())
	}
	agents := startLoad(t, daemon.URL("default"), strings.Repeat("meanwhile ", 200))
	daemon.Await("a loss", func() bool { return daemon.Metric("mcpvigil_exchanges_dropped_total") > 0 })
	agents.awaitMore(t)
	agents.stop()
	product.Send(t, daemon.URL("default"), "tools/list")
	product.Echo(t, daemon.URL("default"), mcptest.NewSecrets(4).GitHub())
	daemon.Await("the alarm", func() bool { return daemon.Metric("mcpvigil_store_failing") == 1 })
	mustEqual(t, "recorded during the stall", daemon.Metric("mcpvigil_exchanges_recorded_total"), 0)
	status, _ := daemon.Request(http.MethodGet, "/readyz", "")
	mustEqual(t, "readiness", status, http.StatusOK)

	stall.Kill()
	agents.mustAddUp(t, daemon, 2)
	mustEqual(t, "failing", daemon.Metric("mcpvigil_store_failing"), 0)
	mustKeepItsJudgement(t, folder)
}

// post sends a head and what there is of a body. The reply can be read meanwhile.
func post(t *testing.T, address string, announced int, body []byte, writers *sync.WaitGroup) net.Conn {
	t.Helper()
	to, _ := url.Parse(address)
	conn, err := net.Dial("tcp", to.Host)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	writers.Go(func() {
		fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n", to.Path, to.Host, announced)
		_, _ = conn.Write(body) // a refusal cuts it short
	})
	return conn
}

func statusOf(conn net.Conn) int {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func mustHaveStayedUnder(t *testing.T, daemon *product.Daemon, limit uint64) {
	t.Helper()
	process, _ := procfs.NewProc(daemon.Pid())
	status, err := process.NewStatus()
	if err != nil || status.VmHWM > limit {
		t.Errorf("the daemon held %d MB at its peak, where %d MB is its limit: %v", status.VmHWM>>20, limit>>20, err)
	}
	t.Logf("the peak was %d MB", status.VmHWM>>20)
}

// The bodies add up to 1.4 GB, which the daemon would hold if nothing capped it.
const largeCalls, largeCallsMemory = 200, 900 << 20

func largeCall() []byte {
	return []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"text":"` + strings.Repeat("word ", 1400_000) + `"}}}`)
}

func TestManyLargeRequestsToASlowServerPassInCappedMemory(t *testing.T) {
	body, release := largeCall(), make(chan struct{})
	var arrived, writers sync.WaitGroup
	arrived.Add(largeCalls)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		mustEqual(t, "the size that arrived", int(size), len(body))
		arrived.Done()
		<-release
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"result":{"content":[]}}`)
	}))
	defer server.Close()
	daemon := product.NewFolder(t).Serve("--upstream", server.URL+"/mcp")
	var conns []net.Conn
	for range largeCalls {
		conns = append(conns, post(t, daemon.URL("default"), len(body), body, &writers))
		writers.Wait()
	}
	mustEqual(t, "past the hard limit", statusOf(post(t, daemon.URL("default"), 1<<30, nil, &writers)), http.StatusRequestEntityTooLarge)
	arrived.Wait()
	mustHaveStayedUnder(t, daemon, largeCallsMemory)
	close(release)
	for _, conn := range conns {
		mustEqual(t, "status", statusOf(conn), http.StatusOK)
	}
	daemon.Await("the losses are counted", func() bool { return daemon.Metric("mcpvigil_exchanges_dropped_total", "shed") > 0 })
	daemon.Kill()
}

// Neither a command nor enforcement can take a body piece by piece.
func TestManyUnfinishedRequestsAreRefusedInCappedMemory(t *testing.T) {
	body := largeCall()
	for _, flags := range [][]string{{"--", "cat"}, {"--enforce", "--upstream", product.NewStub(t).Endpoint}} {
		daemon := product.NewFolder(t).Serve(flags...)
		var writers sync.WaitGroup
		statuses := make(chan int, largeCalls)
		for range largeCalls {
			conn := post(t, daemon.URL("default"), len(body)+1, body, &writers)
			go func() { statuses <- statusOf(conn) }()
		}
		writers.Wait()
		mustHaveStayedUnder(t, daemon, largeCallsMemory)
		mustEqual(t, "status", <-statuses, http.StatusServiceUnavailable)
		daemon.Kill()
	}
}
