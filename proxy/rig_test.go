package proxy_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/proxy"
	"github.com/mcpvigil/mcpvigil/record"
)

// longWait is reached only when a test fails.
const longWait = 30 * time.Second

const modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(longWait); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func receive[T any](t testing.TB, from <-chan T, what string) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(longWait):
		t.Fatalf("gave up waiting for %s", what)
		panic("unreachable")
	}
}

func same[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %.300q, want %.300q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func mentions(t testing.TB, what, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%s = %.400q, want it to contain %q", what, text, part)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// recorder keeps what a proxy observes and logs.
type recorder struct {
	mu        sync.Mutex
	exchanges []*record.Exchange
	ups       []bool
	log       bytes.Buffer
}

func (r *recorder) observe(ex *record.Exchange) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.exchanges = append(r.exchanges, ex)
}

func (r *recorder) setUp(_ string, up bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ups = append(r.ups, up)
}

func (r *recorder) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(line)
}

func (r *recorder) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

func (r *recorder) reachability() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return fmt.Sprint(r.ups)
}

func (r *recorder) all() []*record.Exchange {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.exchanges)
}

// seen waits for count exchanges of a method. The empty method is that of bare HTTP requests and strays.
func (r *recorder) seen(t testing.TB, method string, count int) (found []*record.Exchange) {
	t.Helper()
	eventually(t, fmt.Sprintf("%d exchanges of %q are recorded", count, method), func() bool {
		found = slices.DeleteFunc(r.all(), func(ex *record.Exchange) bool { return ex.Method != method })
		return len(found) >= count
	})
	same(t, "exchanges of "+method, len(found), count)
	return found
}

func (r *recorder) one(t testing.TB, method string) *record.Exchange {
	t.Helper()
	return r.seen(t, method, 1)[0]
}

// rig is a proxy on loopback in front of one test server. When the test ends,
// it fails if a goroutine or a connection to the server is left.
type rig struct {
	recorder
	t       testing.TB
	server  *httptest.Server
	open    atomic.Int64 // connections to the server
	options proxy.Options
	proxy   *proxy.Proxy
	client  *http.Client
	base    string // the proxy's origin
	url     string // the target's endpoint on the proxy
	serving sync.WaitGroup
}

// setting changes a rig before its proxy starts.
type setting func(*rig)

func withTarget(change func(*configs.Target)) setting {
	return func(r *rig) {
		target := r.options.Config.Targets["shop"]
		change(&target)
		r.options.Config.Targets["shop"] = target
	}
}

func withConfig(change func(*configs.Config)) setting {
	return func(r *rig) { change(&r.options.Config) }
}

func withLegacyEndpoint(r *rig) {
	r.options.Config.Targets["shop"] = configs.Target{URL: r.server.URL + "/sse"}
}

// withPrefix adds a second target, which puts the first under /shop.
func withPrefix(r *rig) {
	r.options.Config.Targets["other"] = configs.Target{URL: r.server.URL + "/other"}
}

func newRig(t testing.TB, handler http.HandlerFunc, settings ...setting) *rig {
	t.Helper()
	return startRig(t, handler, (*httptest.Server).Start, settings...)
}

func startRig(t testing.TB, handler http.HandlerFunc, start func(*httptest.Server), settings ...setting) *rig {
	t.Helper()
	before := goleak.IgnoreCurrent()
	r := &rig{t: t, server: httptest.NewUnstartedServer(handler)}
	r.server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug)
	r.server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			r.open.Add(1)
		case http.StateClosed, http.StateHijacked:
			r.open.Add(-1)
		}
	}
	start(r.server)
	r.options = proxy.Options{
		Config: configs.Default(), Observe: r.observe, Upstream: r.setUp,
		Logger: slog.New(slog.NewTextHandler(r, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	r.options.Config.Targets = map[string]configs.Target{"shop": {URL: r.server.URL + "/mcp"}}
	agent, hangUp := context.WithCancel(context.Background())
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil {
			context.AfterFunc(agent, func() { conn.Close() })
		}
		return conn, err
	}
	r.client = &http.Client{
		Timeout: 2 * longWait, Transport: &http.Transport{DialContext: dial, DisableCompression: true, MaxIdleConnsPerHost: 64},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	for _, change := range settings {
		change(r)
	}
	r.proxy = must(proxy.New(r.options))
	r.base = "http://" + r.listen(r.proxy.Serve)
	if r.options.Config.TLS.CertFile != "" {
		r.base = strings.Replace(r.base, "http", "https", 1)
	}
	r.url = r.base + r.proxy.Path("shop")
	t.Cleanup(func() {
		hangUp()
		_ = r.shutdown(0)
		eventually(t, "no connection to the server is left", func() bool { return r.open.Load() == 0 })
		r.server.Close()
		left := goleak.Find(before)
		for deadline := time.Now().Add(longWait); left != nil && time.Now().Before(deadline); {
			left = goleak.Find(before)
		}
		if left != nil {
			t.Error(left)
		}
		if log := r.logged(); strings.Contains(log, "panic") {
			t.Errorf("the proxy logged a panic:\n%s", log)
		}
	})
	return r
}

func (r *rig) listen(serve func(net.Listener) error) (address string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	r.serving.Go(func() {
		if err := serve(listener); err != nil {
			r.t.Errorf("serving: %v", err)
		}
	})
	return listener.Addr().String()
}

func (r *rig) shutdown(drain time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), drain)
	defer cancel()
	defer r.serving.Wait()
	return r.proxy.Shutdown(ctx)
}

func (r *rig) transport() *http.Transport { return r.client.Transport.(*http.Transport) }

// reply is a response as an agent has it.
type reply struct {
	t      testing.TB
	status int
	header http.Header
	body   io.ReadCloser
}

// try takes headers as names and values in turn.
func (r *rig) try(ctx context.Context, method, url string, body io.Reader, headers ...string) (*reply, error) {
	request := must(http.NewRequestWithContext(ctx, method, url, body))
	request.Header.Set("Accept", "application/json, text/event-stream")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	} else if method == http.MethodGet {
		request.Header.Set("Accept", "text/event-stream")
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := r.client.Do(request) //nolint:bodyclose // the reply's text or close does
	if err != nil {
		return nil, err
	}
	return &reply{t: r.t, status: response.StatusCode, header: response.Header, body: response.Body}, nil
}

func (r *rig) do(method, url, body string, headers ...string) *reply {
	r.t.Helper()
	var content io.Reader
	if body != "" {
		content = strings.NewReader(body)
	}
	got, err := r.try(r.t.Context(), method, url, content, headers...)
	if err != nil {
		r.t.Fatal(err)
	}
	return got
}

func (r *rig) post(body string, headers ...string) *reply {
	r.t.Helper()
	return r.do(http.MethodPost, r.url, body, headers...)
}

func (r *rig) get(headers ...string) *reply {
	r.t.Helper()
	return r.do(http.MethodGet, r.url, "", headers...)
}

func (p *reply) close() { p.body.Close() }

func (p *reply) text() string {
	p.t.Helper()
	defer p.close()
	text, err := io.ReadAll(p.body)
	if err != nil {
		p.t.Errorf("the reply was cut after %d bytes: %v", len(text), err)
	}
	return string(text)
}

// expect reads just these bytes, so it blocks if they were held back.
func (p *reply) expect(want string) {
	p.t.Helper()
	got := make([]byte, len(want))
	if n, err := io.ReadFull(p.body, got); err != nil || string(got) != want {
		p.t.Fatalf("read %.300q (%v), want %.300q", got[:n], err, want)
	}
}

// nextEvent reads up to a blank line.
func (p *reply) nextEvent() string {
	p.t.Helper()
	var text []byte
	for one := make([]byte, 1); !bytes.HasSuffix(text, []byte("\n\n")); text = append(text, one...) {
		if _, err := io.ReadFull(p.body, one); err != nil {
			p.t.Fatalf("read %q and then: %v", text, err)
		}
	}
	return string(text)
}

func callOf(id any, tool string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":"tools/call","params":{"name":%q}}`, id, tool)
}

func resultOf(id any, text string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"result":{"content":[{"type":"text","text":"%s"}]}}`, id, text)
}

func event(data string) string { return "event: message\ndata: " + data + "\n\n" }

func bodyOf(r *http.Request) string {
	body, _ := io.ReadAll(r.Body) // a test that cuts its request expects less
	return string(body)
}

func sendJSON(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, text)
}

// sendStream flushes the head and each piece.
func sendStream(w http.ResponseWriter, pieces ...string) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, piece := range append([]string{""}, pieces...) {
		fmt.Fprint(w, piece)
		w.(http.Flusher).Flush()
	}
}

// always answers every request with the same JSON.
func always(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		bodyOf(r)
		sendJSON(w, text)
	}
}

// feeding streams what the test sends it, until the channel closes or the proxy hangs up.
func feeding(pieces <-chan string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		bodyOf(r)
		sendStream(w)
		for {
			select {
			case piece, more := <-pieces:
				if !more {
					return
				}
				sendStream(w, piece)
			case <-r.Context().Done():
				return
			}
		}
	}
}
