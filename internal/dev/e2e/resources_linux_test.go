package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
)

// dialAndSend opens a connection that the test never reads.
func dialAndSend(t *testing.T, address, text string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", mustGet(url.Parse(address)).Host)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.(*net.TCPConn).SetReadBuffer(4096)
	fmt.Fprint(conn, text)
	return conn
}

func TestRunningOutOfFilesIsNamedAsOurs(t *testing.T) {
	stub := product.NewStub(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			stub.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	t.Cleanup(server.Close)
	folder := product.NewFolder(t)
	serve := folder.Command("serve", "--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0", "--name=shop", "--upstream="+server.URL+"/mcp")
	serve.Path, serve.Args = mustGet(exec.LookPath("sh")), append([]string{"sh", "-c", `ulimit -n 256 && exec "$@"`, "sh"}, serve.Args...)
	daemon := &product.Daemon{Process: product.Start(t, serve)}
	daemon.Await("the daemon announces itself", func() bool {
		announced, _ := datadir.FindDaemon(folder.Dir)
		daemon.Admin = announced.URL
		return daemon.Admin != ""
	})
	address := daemon.URL("shop")

	for range 300 {
		dialAndSend(t, address, "")
		dialAndSend(t, daemon.Admin, "")
	}
	status, _ := daemon.Request("GET", "/healthz", "")
	mustEqual(t, "/healthz", status, http.StatusOK)
	mustContain(t, product.Echo(t, address, "hello"), "hello")

	for range int(daemon.Metric("mcpvigil_open_requests_limit")) {
		dialAndSend(t, address, "GET /mcp HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\n\r\n")
	}
	product.Eventually(t, "the streams are open", func() bool {
		return daemon.Metric("mcpvigil_open_requests") == daemon.Metric("mcpvigil_open_requests_limit")
	})
	refused, err := http.DefaultClient.Do(product.NewRequest(t, address, "ping"))
	if err != nil {
		t.Fatal(err)
	}
	defer refused.Body.Close()
	mustEqual(t, "status", refused.StatusCode, http.StatusServiceUnavailable)
	mustContain(t, string(mustGet(io.ReadAll(refused.Body))), "mcpvigil's limit of 256 open files")
	mustEqual(t, "refusals", daemon.Metric("mcpvigil_requests_refused_total"), 1)
	mustEqual(t, "upstream_up", daemon.Metric("mcpvigil_upstream_up"), 1)
}

func TestStalledReadersOfTwoTargetsShareOneBudget(t *testing.T) {
	const readers, budget = 40, 64 << 20
	var answering atomic.Int64
	start := `{"jsonrpc":"2.0","id":1,"result":{"text":"` + strings.Repeat("x", 1<<20)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		answering.Add(1)
		_, _ = io.WriteString(w, start)
		<-r.Context().Done()
	}))
	t.Cleanup(server.Close)
	t.Setenv("GOMEMLIMIT", "64MiB")
	folder := product.NewFolder(t)
	daemon := folder.Serve("--config=" + folder.WriteFile("config.yaml", fmt.Sprintf("targets:\n  a: {url: %s/a}\n  b: {url: %[1]s/b}\n", server.URL)))
	mustEqual(t, "the budget", daemon.Metric("mcpvigil_memory_budget_bytes"), budget)
	var stalled []net.Conn
	for i := range readers {
		address, call := daemon.URL([]string{"a", "b"}[i%2]), `{"jsonrpc":"2.0","id":1,"method":"ping"}`
		stalled = append(stalled, dialAndSend(t, address,
			fmt.Sprintf("POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", mustGet(url.Parse(address)).Path, len(call), call)))
	}
	product.Eventually(t, "the replies are held", func() bool {
		return answering.Load() == readers && daemon.Metric("mcpvigil_in_flight_bytes") > 1<<20
	})
	if held := daemon.Metric("mcpvigil_in_flight_bytes"); held > budget/4 {
		t.Errorf("%.0f bytes are held", held)
	}
	for _, conn := range stalled {
		conn.Close()
	}
	product.Eventually(t, "all is given back", func() bool { return daemon.Metric("mcpvigil_in_flight_bytes") == 0 })
}

func TestTheCommandLineFollowsARenewedAdminCertificate(t *testing.T) {
	folder := product.NewFolder(t)
	issue := func(year int) (certFile, keyFile string) {
		public, private, _ := ed25519.GenerateKey(nil)
		template := &x509.Certificate{NotAfter: time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)}
		write := func(name, kind string, content []byte) string {
			return folder.WriteFile(name, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content})))
		}
		return write("cert.pem", "CERTIFICATE", mustGet(x509.CreateCertificate(rand.Reader, template, template, public, private))),
			write("key.pem", "PRIVATE KEY", mustGet(x509.MarshalPKCS8PrivateKey(private)))
	}
	certFile, keyFile := issue(2040)
	daemon := folder.Serve("--config=" + folder.WriteFile("config.yaml",
		fmt.Sprintf("admin_tls: {cert_file: %s, key_file: %s}\ntargets:\n  a: {url: %s}\n", certFile, keyFile, product.NewStub(t).URL)))
	issue(2050)
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	product.Eventually(t, "the new certificate is served and measured", func() bool {
		response, err := client.Get(daemon.Admin + "/metrics")
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.TLS.PeerCertificates[0].NotAfter.Year() == 2050 && folder.Run("targets").Status == 0 &&
			strings.Contains(string(mustGet(io.ReadAll(response.Body))), `mcpvigil_certificate_expiry_timestamp_seconds{setting="admin_tls.cert_file",target=""} 2.524608e+09`)
	})
}

func mustGet[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
