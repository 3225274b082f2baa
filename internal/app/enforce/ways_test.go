package enforce

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/proxy"
	"github.com/mcpvigil/mcpvigil/record"
)

const shopVariable = "ENFORCE_TEST_SHOP"

// TestMain lets the test binary be the shop on stdio.
func TestMain(m *testing.M) {
	dir := os.Getenv(shopVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if answer := shop(dir).answer(lines.Text()); answer != "" {
			fmt.Println(answer)
		}
	}
}

// shop is a server whose tools, and whose log of what reached it, are files in a folder.
type shop string

func (s shop) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(string(s), name)) // a missing file is an empty one
	return string(text)
}

func (s shop) write(name, text string) {
	check(os.WriteFile(filepath.Join(string(s), name), []byte(text), 0o600))
}

func (s shop) offer(tools ...string) { s.write("tools", strings.Join(tools, ",")) }

func (s shop) answer(message string) string {
	s.write("received", s.read("received")+message+"\n")
	var request struct {
		ID     json.RawMessage
		Method string
	}
	if json.Unmarshal([]byte(message), &request) != nil || request.ID == nil {
		return ""
	}
	result := `"content":[{"type":"text","text":"` + cmp.Or(s.read("result"), "done") + `"}]`
	switch request.Method {
	case "initialize", "server/discover":
		result = `"protocolVersion":"2025-11-25","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"instructions":"` + s.read("instructions") + `"`
	case "tools/list":
		result = `"tools":[` + s.read("tools") + `],"ttlMs":60000`
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{%s}}`, request.ID, result)
}

func (s shop) overHTTP(streams bool) http.HandlerFunc {
	legacy := make(chan string, 1)
	return func(w http.ResponseWriter, r *http.Request) {
		send := func(event, data string) {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event, data)
			w.(http.Flusher).Flush()
		}
		if r.Method == http.MethodGet {
			for send("endpoint", "/messages?s=1"); r.Context().Err() == nil; {
				select {
				case answer := <-legacy:
					send("message", answer)
				case <-r.Context().Done():
				}
			}
			return
		}
		switch answer := s.answer(string(must(io.ReadAll(r.Body)))); {
		case r.URL.Path == "/messages":
			legacy <- answer
			w.WriteHeader(http.StatusAccepted)
		case streams:
			send("message", answer)
		default:
			fmt.Fprint(w, answer)
		}
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// agent reaches the shop through a gate.
type agent struct {
	// send returns the answer to a message. Headers are names and values in turn.
	send   func(message string, headers ...string) string
	gates  *Gates
	isHTTP bool
	meta   string
	nextID int

	mu   sync.Mutex
	seen []*record.Exchange
}

func (a *agent) observe(ex *record.Exchange) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.seen = append(a.seen, ex)
}

func (a *agent) last() *record.Exchange {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.seen[len(a.seen)-1]
}

func (a *agent) ask(method, tool string) string {
	a.nextID++
	var headers []string
	if a.meta != "" {
		headers = []string{"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", method, "Mcp-Name", tool}
	}
	return a.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s"name":%q}}`, a.nextID, method, a.meta, tool), headers...)
}

func (a *agent) open() string {
	if a.meta != "" {
		return a.ask("server/discover", "")
	}
	return a.ask("initialize", "")
}

var ways = []string{"reverse", "reverse SSE", "forward", "HTTP+SSE", "bridge", "stateless bridge", "wrap"}

func gatesFor(config configs.Config) *Gates {
	gates := &Gates{Trackers: new(baseline.Trackers)}
	must(gates.Prepare(config, slog.New(slog.DiscardHandler)))()
	return gates
}

// connect starts gates of its own, as a new process would.
func connect(t *testing.T, way string, server shop, config configs.Config) *agent {
	a, gates := &agent{isHTTP: way != "wrap"}, gatesFor(config)
	a.gates = gates
	if way == "forward" || way == "stateless bridge" {
		a.meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}},`
	}
	target := configs.Target{Command: []string{must(os.Executable())}, Env: map[string]string{shopVariable: string(server), "GORACE": "atexit_sleep_ms=0"}}
	if way == "wrap" {
		a.wrap(t, proxy.WrapOptions{Name: "shop", Target: target, Gate: gates.For("shop"), Observe: a.observe})
		return a
	}
	if !strings.Contains(way, "bridge") {
		upstream := httptest.NewServer(server.overHTTP(way == "reverse SSE"))
		t.Cleanup(upstream.Close)
		target = configs.Target{URL: upstream.URL + "/mcp"}
	}
	config.Targets = map[string]configs.Target{"shop": target}
	relay := must(proxy.New(proxy.Options{Config: config, Gate: gates.For, Observe: a.observe}))
	t.Cleanup(func() { check(relay.Shutdown(context.Background())) })
	listener, transport := must(net.Listen("tcp", "127.0.0.1:0")), new(http.Transport)
	t.Cleanup(transport.CloseIdleConnections)
	address := "http://" + listener.Addr().String()
	if way == "forward" {
		transport.Proxy, address = http.ProxyURL(must(url.Parse(address))), strings.TrimSuffix(target.URL, "/mcp")
		caDir := t.TempDir()
		must(proxy.ForwardCA(caDir)) // or it could be written while the folder is removed
		go func() { check(relay.ServeForward(listener, caDir)) }()
	} else {
		go func() { check(relay.Serve(listener)) }()
	}
	a.dial(t, &http.Client{Transport: transport, Timeout: time.Minute}, address, way == "HTTP+SSE")
	return a
}

func (a *agent) dial(t *testing.T, client *http.Client, origin string, legacy bool) {
	endpoint, session := "/mcp", ""
	var nextData func() string
	if legacy {
		stream := must(client.Get(origin + endpoint)) //nolint:bodyclose // the cleanup does
		t.Cleanup(func() { stream.Body.Close() })
		lines := bufio.NewReader(stream.Body)
		nextData = func() string {
			for {
				if data, found := strings.CutPrefix(must(lines.ReadString('\n')), "data: "); found {
					return strings.TrimSpace(data)
				}
			}
		}
		endpoint = nextData()
	}
	a.send = func(message string, headers ...string) string {
		request := must(http.NewRequest(http.MethodPost, origin+endpoint, strings.NewReader(message)))
		request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		for headers = append(headers, "Mcp-Session-Id", session); len(headers) > 0; headers = headers[2:] {
			if headers[1] != "" {
				request.Header.Add(headers[0], headers[1])
			}
		}
		response := must(client.Do(request)) //nolint:bodyclose // it is closed below
		defer response.Body.Close()
		session = cmp.Or(response.Header.Get("Mcp-Session-Id"), session)
		if legacy && response.StatusCode == http.StatusAccepted {
			return nextData()
		}
		return string(must(io.ReadAll(response.Body)))
	}
}

func (a *agent) wrap(t *testing.T, options proxy.WrapOptions) {
	input, requests := io.Pipe()
	answers, output, err := os.Pipe()
	check(err)
	options.Stdin, options.Stdout = input, output
	var running sync.WaitGroup
	running.Go(func() { must(proxy.Wrap(context.Background(), options)) })
	t.Cleanup(func() {
		requests.Close()
		running.Wait()
		answers.Close()
		output.Close()
	})
	lines := bufio.NewReader(answers)
	// A ping follows each message, since one that has no readable id gets no answer.
	a.send = func(message string, _ ...string) (answer string) {
		fmt.Fprintf(requests, "%s\n%s\n", message, `{"jsonrpc":"2.0","id":"end","method":"ping"}`)
		for {
			line := must(lines.ReadString('\n'))
			if strings.Contains(line, `"id":"end"`) {
				a.mu.Lock()
				defer a.mu.Unlock()
				a.seen = a.seen[:len(a.seen)-1]
				return answer
			}
			answer += line
		}
	}
}
