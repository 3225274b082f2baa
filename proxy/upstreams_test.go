package proxy_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// upstreamPath is one way in which a call reaches an HTTP server.
type upstreamPath struct {
	name                         string
	tls, http2, proxied, forward bool
	padding                      int
}

// streamedSize is past the limits.analysis of these tests, so such a body is never held whole.
const streamedSize = 200 << 10

var upstreamPaths = []upstreamPath{
	{name: "cleartext"},
	{name: "large body", padding: 40 << 10},
	{name: "streamed body", padding: streamedSize},
	{name: "TLS", tls: true},
	{name: "h2", tls: true, http2: true},
	{name: "h2 streamed body", tls: true, http2: true, padding: streamedSize},
	{name: "outbound proxy", proxied: true},
	{name: "outbound proxy TLS", proxied: true, tls: true},
	{name: "outbound proxy h2", proxied: true, tls: true, http2: true},
	{name: "forward", forward: true},
	{name: "forward TLS", forward: true, tls: true},
	{name: "forward h2", forward: true, tls: true, http2: true},
}

func onEveryUpstreamPath(t *testing.T, test func(*testing.T, upstreamPath)) {
	for _, path := range upstreamPaths {
		t.Run(path.name, func(t *testing.T) { test(t, path) })
	}
}

func (p upstreamPath) call(id any, tool string) string {
	return callOf(id, tool) + strings.Repeat(" ", p.padding)
}

func (p upstreamPath) rig(t *testing.T, handler http.HandlerFunc, prepare ...func(*httptest.Server)) *rig {
	t.Helper()
	id := newIdentity(t, "server")
	start := func(server *httptest.Server) {
		for _, change := range prepare {
			change(server)
		}
		if p.tls {
			id.serve(p.http2)(server)
		} else {
			server.Start()
		}
	}
	settings := []setting{id.trusted(), withConfig(func(c *configs.Config) { c.Limits.Analysis = streamedSize / 2 })}
	if p.proxied {
		var server string
		via := httptest.NewServer(outboundProxyTo(&server))
		t.Cleanup(via.Close)
		for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY"} {
			t.Setenv(name, via.URL)
			t.Setenv(strings.ToLower(name), via.URL)
		}
		// Loopback is never proxied, so the server gets a name that only that proxy knows.
		settings = append(settings, func(r *rig) {
			server = r.server.Listener.Addr().String()
			url := strings.Replace(r.server.URL, server, "shop.invalid", 1) + "/mcp"
			r.options.Config.Targets["shop"] = configs.Target{URL: url, TLS: configs.ClientTLS{CAFile: id.certFile, ServerName: "127.0.0.1"}}
		})
	}
	r := startRig(t, handler, start, settings...)
	if p.forward {
		r.useForward()
	}
	return r
}

// outboundProxyTo is an HTTP proxy that leads everything to one address.
func outboundProxyTo(server *string) http.HandlerFunc {
	cleartext := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Host = *server },
		Transport: &http.Transport{DisableKeepAlives: true}, FlushInterval: -1,
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ErrorLog:     slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug),
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			_ = http.NewResponseController(w).EnableFullDuplex()
			cleartext.ServeHTTP(w, r)
			return
		}
		far := must(net.Dial("tcp", *server))
		near, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near); far.Close() }()
		_, _ = io.Copy(near, far)
		near.Close()
	}
}

// runs counts how often a server ran each call, by its id.
type runs struct {
	mu   sync.Mutex
	byID map[string]int
}

// note reads a call. A request without a body counts under its query.
func (c *runs) note(r *http.Request) (id, tool string) {
	id, tool = r.URL.Query().Get("id"), r.URL.Query().Get("tool")
	if call, err := wire.Parse([]byte(bodyOf(r))); err == nil {
		id, tool = string(call.Get("id").Raw()), call.Get("params").Get("name").Text()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byID == nil {
		c.byID = map[string]int{}
	}
	c.byID[id]++
	return id, tool
}

func (c *runs) of(id any) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byID[fmt.Sprint(id)]
}

// sockets keeps a server's connections by their peers' addresses.
type sockets struct{ byPeer sync.Map }

func (s *sockets) track(server *httptest.Server) {
	counted := server.Config.ConnState
	server.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		counted(conn, state)
		if secured, ok := conn.(*tls.Conn); ok {
			conn = secured.NetConn()
		}
		s.byPeer.Store(conn.RemoteAddr().String(), conn)
	}
}

func (s *sockets) of(r *http.Request) *net.TCPConn {
	conn, _ := s.byPeer.Load(r.RemoteAddr)
	return conn.(*net.TCPConn)
}

func TestACallThatIsCutOrLostRunsOnceAndEndsInAnError(t *testing.T) {
	var open sockets
	faults := map[string]func(http.ResponseWriter, *http.Request){
		"abort": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"close": func(_ http.ResponseWriter, r *http.Request) { open.of(r).Close() },
		"reset": func(_ http.ResponseWriter, r *http.Request) { _ = open.of(r).SetLinger(0); open.of(r).Close() },
		"cut reply": func(w http.ResponseWriter, _ *http.Request) {
			sendStream(w, `data: {"id":`)
			panic(http.ErrAbortHandler)
		},
	}
	onEveryUpstreamPath(t, func(t *testing.T, path upstreamPath) {
		var ran runs
		r := path.rig(t, func(w http.ResponseWriter, r *http.Request) {
			if id, tool := ran.note(r); faults[tool] != nil {
				faults[tool](w, r)
			} else {
				sendJSON(w, resultOf(id, "x"))
			}
		}, open.track)
		id := 0
		for fault := range faults {
			// http.Transport would repeat the last two on a connection that it has used before.
			for form, send := range map[string]func() *reply{
				"POST":       func() *reply { return r.post(path.call(id, fault)) },
				"idempotent": func() *reply { return r.post(path.call(id, fault), "Idempotency-Key", "1") },
				"GET": func() *reply {
					return r.do(http.MethodGet, fmt.Sprintf("%s?id=%d&tool=%s", r.url, id, strings.ReplaceAll(fault, " ", "+")), "")
				},
			} {
				id++
				same(t, "the call before", r.post(path.call(-id, "t")).text(), resultOf(-id, "x"))
				got := send()
				_, err := io.ReadAll(got.body)
				got.close()
				same(t, fault+" "+form+": an error", got.status == http.StatusBadGateway || err != nil, true)
				same(t, fault+" "+form+": runs", ran.of(id), 1)
			}
		}
	})
}

func TestNoCallIsSentOnAConnectionThatTheServerMayBeClosing(t *testing.T) {
	// The server drops a request on a connection past its hint, as one does that it has just closed.
	onEveryUpstreamPath(t, func(t *testing.T, path upstreamPath) {
		if path.http2 || (path.proxied && !path.tls) {
			t.Skip("the hint is of one HTTP/1.1 hop")
		}
		var used sync.Map
		r := path.rig(t, func(w http.ResponseWriter, r *http.Request) {
			bodyOf(r)
			if _, again := used.Swap(r.RemoteAddr, true); again {
				panic(http.ErrAbortHandler)
			}
			w.Header().Set("Keep-Alive", "timeout=0, max=100")
			sendJSON(w, resultOf(1, "x"))
		})
		for range 5 {
			same(t, "the reply", r.post(path.call(1, "t")).text(), resultOf(1, "x"))
		}
	})
}

func TestAnIdleConnectionThatWasClosedCostsNoCallOnAnyPath(t *testing.T) {
	onEveryUpstreamPath(t, func(t *testing.T, path upstreamPath) {
		var ran runs
		r := path.rig(t, func(w http.ResponseWriter, r *http.Request) {
			id, _ := ran.note(r)
			sendJSON(w, resultOf(id, "x"))
		}, func(server *httptest.Server) {
			if path.http2 && path.padding == 0 { // a streamed body never meets an idle connection
				server.Config.IdleTimeout = time.Millisecond // it sends GOAWAY
			}
		})
		for id := range 10 {
			same(t, "the reply", r.post(path.call(id, "t")).text(), resultOf(id, "x"))
			same(t, "runs", ran.of(id), 1)
			r.waitUntilIdle()
			if !path.http2 && !path.proxied { // a proxy would pass the close on too late
				r.server.CloseClientConnections()
			}
		}
	})
}

func TestTwentyThousandCallsThroughRestartsRunAtMostOnce(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		t.Run(fmt.Sprint("http2=", http2), func(t *testing.T) { callThroughRestarts(t, http2) })
	}
}

// restartingServer can be killed and replaced while its port goes on accepting.
type restartingServer struct {
	net.Listener
	mu   sync.Mutex
	open []net.Conn
	// generation is odd during a restart.
	generation atomic.Int64
}

func (s *restartingServer) Accept() (net.Conn, error) {
	conn, err := s.Listener.Accept()
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.open = append(s.open, conn)
	}
	return conn, err
}

func (s *restartingServer) restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.generation.Add(1)
	defer s.generation.Add(1)
	for _, conn := range s.open {
		conn.Close()
	}
	s.open = nil
}

func callThroughRestarts(t *testing.T, http2 bool) {
	const calls, agents, callsPerRestart, callsPerGoAway = 20_000, 16, 2000, 170
	var ran runs
	var server restartingServer
	var served, next, failed atomic.Int64
	r := upstreamPath{tls: true, http2: http2}.rig(t, func(w http.ResponseWriter, r *http.Request) {
		id, _ := ran.note(r)
		switch count := served.Add(1); {
		case count%callsPerRestart == 0:
			server.restart()
		case count%callsPerGoAway == 0:
			w.Header().Set("Connection", "close") // in HTTP/2, GOAWAY
		case count%callsPerGoAway == 1:
			w.Header().Set("Keep-Alive", "timeout=0")
		}
		sendJSON(w, resultOf(id, "x"))
	}, func(s *httptest.Server) {
		server.Listener, s.Listener = s.Listener, &server
		if http2 {
			s.Config.IdleTimeout = time.Millisecond
		}
	})
	var calling sync.WaitGroup
	for range agents {
		calling.Go(func() {
			for id := next.Add(1); id <= calls; id = next.Add(1) {
				before := server.generation.Load()
				// Until the relay has read a connection's end, a call may still be written to it.
				endUnread := http2 && before > 0 && served.Load()%callsPerRestart < agents
				var text []byte
				got, err := r.try(t.Context(), http.MethodPost, r.url, strings.NewReader(callOf(id, "t")))
				if err == nil {
					text, err = io.ReadAll(got.body)
					got.close()
				}
				if string(text) == resultOf(id, "x") {
					same(t, "runs of an answered call", ran.of(id), 1)
				} else if failed.Add(1); before%2 == 0 && !endUnread && before == server.generation.Load() {
					t.Errorf("call %d failed between restarts: %s (%v)", id, text, err)
				}
			}
		})
	}
	calling.Wait()
	for id := range calls {
		if count := ran.of(id + 1); count > 1 {
			t.Errorf("call %d ran %d times", id+1, count)
		}
	}
	t.Logf("%d calls, %d restarts, %d failed", calls, server.generation.Load()/2, failed.Load())
}
