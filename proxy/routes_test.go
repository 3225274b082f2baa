package proxy_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

func echoAddress(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) }

func TestOnlyTheEndpointOAuthRoutesAndConfiguredPathsAreForwarded(t *testing.T) {
	r := newRig(t, echoAddress, withPrefix, withTarget(func(target *configs.Target) { target.Paths = []string{"/files"} }))
	for public, want := range map[string]string{
		"/shop/mcp":             "/mcp",
		"/shop/mcp/":            "/mcp/",
		"/shop/mcp?a=1;b=%zz&c": "/mcp?a=1;b=%zz&c",
		"/shop/files/a%2Fb":     "/files/a%2Fb",
		"/shop/token":           "/token",
		"/other/other":          "/other",
		"/.well-known/oauth-protected-resource/shop/mcp": "/.well-known/oauth-protected-resource/mcp",
		"/.well-known/oauth-authorization-server/shop":   "/.well-known/oauth-authorization-server",
		"/shop/.well-known/openid-configuration":         "/.well-known/openid-configuration",
		"/mcp":                                           "", "/shop": "", "/shop/admin": "", "/shop/filesystem": "", "/shop/mcp/admin": "",
		"/shop/files/../admin": "", "/shop/files/%2e%2e/admin": "", "/shop/token/%252e%252e/admin": "", "/shop/files/..%5cadmin": "",
	} {
		got := r.do(http.MethodGet, r.base+public, "")
		if text := got.text(); want != "" {
			same(t, public, text, want)
		} else {
			same(t, public, got.status, http.StatusNotFound)
			mentions(t, public, text, "mcpvigil: ")
		}
	}
}

func TestASoleTargetIsUnderItsNameToo(t *testing.T) {
	r := newRig(t, echoAddress)
	const metadata = "/.well-known/oauth-protected-resource"
	for public, want := range map[string]string{
		"/mcp": "/mcp", "/shop/mcp": "/mcp", metadata + "/mcp": metadata + "/mcp", metadata + "/shop/mcp": metadata + "/mcp",
	} {
		same(t, public, r.do(http.MethodGet, r.base+public, "").text(), want)
	}
	same(t, "another path", r.do(http.MethodGet, r.base+"/shop/admin", "").status, http.StatusNotFound)
}

func TestATargetOnItsOwnHostOrListenerKeepsTheServersPaths(t *testing.T) {
	r := newRig(t, echoAddress, withPrefix, withTarget(func(target *configs.Target) { target.Host = "shop.test" }))
	same(t, "by host", r.do(http.MethodGet, r.base+"/mcp", "", "Host", "Shop.test:80").text(), "/mcp")
	own := r.listen(func(l net.Listener) error { return r.proxy.ServeTarget("other", l) })
	same(t, "by listener", r.do(http.MethodGet, "http://"+own+"/other", "").text(), "/other")
}

func TestEndToEndHeadersPassAndNoneIsAdded(t *testing.T) {
	inEveryMode(t, func(t *testing.T, m mode) {
		sent := []string{
			"Mcp-Method", "tools/call", "Mcp-Name", "=?base64?S8O2bG4=?=", "Mcp-Param-Zone", "north", "Mcp-Protocol-Version", "2026-07-28",
			"Last-Event-Id", "4", "Authorization", "Bearer abc", "X-Forwarded-For", "192.0.2.1", "Origin", "http://localhost:6274",
		}
		r := m.rig(t, func(w http.ResponseWriter, r *http.Request) {
			for i := 0; i < len(sent); i += 2 {
				same(t, sent[i], r.Header.Get(sent[i]), sent[i+1])
				r.Header.Del(sent[i])
			}
			same(t, "the other headers", fmt.Sprint(r.Header), "map[Accept:[application/json, text/event-stream] Content-Length:[68] Content-Type:[application/json]]")
			w.Header()["Set-Cookie"], w.Header()["Content-Type"] = []string{"a=1", "b=2"}, nil
			fmt.Fprint(w, resultOf(1, "x"))
		})
		got := r.post(callOf(1, "t"), append([]string{"User-Agent", "", "Proxy-Authorization", "Basic eDp5"}, sent...)...)
		got.text()
		same(t, "cookies", fmt.Sprint(got.header["Set-Cookie"]), "[a=1 b=2]")
		same(t, "a guessed Content-Type", got.header.Get("Content-Type"), "")
		ex := r.one(t, "tools/call")
		same(t, "revision", ex.Revision, "2026-07-28")
		same(t, "the recorded Mcp-Param", ex.HTTP.Request.Get("mcp-param-zone"), "north")
		same(t, "the recorded credential", ex.HTTP.Request.Get("Authorization"), "Bearer")
	})
}

func TestHopByHopHeadersStopButTrailersAndInterimRepliesPass(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
		same(t, "hop-by-hop headers", r.Header.Get("X-Hop")+r.Header.Get("Keep-Alive")+r.Header.Get("Expect"), "")
		w.WriteHeader(http.StatusProcessing)
		w.Header().Set("Trailer", "X-Sum")
		sendJSON(w, resultOf(1, "x"))
		w.Header().Set("X-Sum", "7")
	})
	conn := r.dial("Connection: close, X-Hop\r\nX-Hop: 1\r\nKeep-Alive: 5\r\nExpect: 100-continue\r\n", callOf(1, "t"))
	text := string(must(io.ReadAll(conn)))
	for _, part := range []string{"HTTP/1.1 102 ", "HTTP/1.1 200 ", resultOf(1, "x"), "\r\n0\r\nX-Sum: 7\r\n"} {
		mentions(t, "the reply", text, part)
	}
}

// dial POSTs to the proxy over a bare connection.
func (r *rig) dial(headers, body string) net.Conn {
	conn := must(net.Dial("tcp", strings.TrimPrefix(r.base, "http://")))
	r.t.Cleanup(func() { conn.Close() })
	if !strings.Contains(headers, "Content-Length") {
		headers += fmt.Sprintf("Content-Length: %d\r\n", len(body))
	}
	fmt.Fprintf(conn, "POST /mcp HTTP/1.1\r\nHost: localhost\r\n%s\r\n%s", headers, body)
	return conn
}

func TestTheServerGetsItsOwnHostUnlessTheAgentsIsPreserved(t *testing.T) {
	echoHost := func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host) }
	r := newRig(t, echoHost)
	same(t, "Host", "http://"+r.get("Host", "localhost:1").text(), r.server.URL)
	r = newRig(t, echoHost, withTarget(func(target *configs.Target) { target.PreserveHost = true }))
	same(t, "the preserved Host", r.get("Host", "localhost:1").text(), "localhost:1")
}

func TestForeignHostsAndOriginsAreRefusedByTheNameOfTheSetting(t *testing.T) {
	var reached atomic.Int64
	r := newRig(t, func(http.ResponseWriter, *http.Request) { reached.Add(1) }, withConfig(func(c *configs.Config) {
		c.AllowedHosts, c.AllowedOrigins = []string{"mcp.example.com"}, []string{"https://app.example.com"}
	}))
	for _, c := range [][3]string{
		{"Host", "evil.example", "allowed_hosts"}, {"Host", "localhost.evil.example", "allowed_hosts"},
		{"Origin", "https://evil.example", "allowed_origins"}, {"Origin", "null", "allowed_origins"},
	} {
		got := r.post(callOf(1, "t"), c[0], c[1])
		same(t, c[1], got.status, http.StatusForbidden)
		mentions(t, c[1], got.text(), c[2])
	}
	same(t, "requests that reached the server", reached.Load(), 0)
	r.post(callOf(1, "t"), "Host", "mcp.example.com", "Origin", "https://app.example.com").text()
	same(t, "allowed requests that reached the server", reached.Load(), 1)
}

func TestAPreflightIsTheServersToAnswer(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
		w.WriteHeader(http.StatusNoContent)
	})
	got := r.do(http.MethodOptions, r.url, "", "Origin", "http://localhost:6274", "Access-Control-Request-Headers", "x-custom")
	got.text()
	same(t, "the allowed headers", got.header.Get("Access-Control-Allow-Headers"), "x-custom")
	same(t, "exchanges", len(r.all()), 0)
}

func redirecting(to func(*http.Request) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/mcp" {
			w.Header().Set("Location", to(r))
			w.WriteHeader(http.StatusTemporaryRedirect)
			return
		}
		sendJSON(w, resultOf(1, fmt.Sprint(r.URL.Path, " ", len(bodyOf(r)))))
	}
}

func TestARedirectWithinTheServerStaysOnOurRoute(t *testing.T) {
	for location, want := range map[string]string{
		"http://HOST/mcp/": "/shop/mcp/", "/v2/rpc?x=1": "/shop/v2/rpc?x=1", "mcp/": "/shop/mcp/", "https://elsewhere.example/mcp": "https://elsewhere.example/mcp",
	} {
		r := newRig(t, redirecting(func(r *http.Request) string { return strings.Replace(location, "HOST", r.Host, 1) }), withPrefix)
		got := r.post(callOf(1, "t"))
		got.text()
		same(t, "Location", got.header.Get("Location"), want)
		if want[0] == '/' {
			r.do(http.MethodPost, r.base+want, callOf(1, "t")).text()
			same(t, "the second try", r.seen(t, "tools/call", 2)[1].Outcome, record.OutcomeOK)
		}
	}
}

func TestRedirectsAreFollowedOnRequestWithTheBodyAndAHopCap(t *testing.T) {
	following := withTarget(func(target *configs.Target) { target.FollowRedirects = true })
	r := newRig(t, redirecting(func(*http.Request) string { return "/mcp/" }), following)
	same(t, "the reply", r.post(callOf(1, "t")).text(), resultOf(1, "/mcp/ 68"))
	same(t, "outcome", r.one(t, "tools/call").Outcome, record.OutcomeOK)

	var hops atomic.Int64
	r = newRig(t, redirecting(func(*http.Request) string { hops.Add(1); return "/mcp" }), following)
	same(t, "the status of a loop", r.post(callOf(1, "t")).status, http.StatusTemporaryRedirect)
	same(t, "hops", hops.Load(), 6)
}

func TestARefusedDiscoverIsRelayedUntouched(t *testing.T) {
	for body, outcome := range map[string]record.Outcome{
		"Bad Request: no session": record.OutcomeHTTPError,
		`{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Server not initialized"}}`: record.OutcomeRPCError,
	} {
		r := newRig(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, http.StatusBadRequest) })
		got := r.post(`{"jsonrpc":"2.0","id":1,"method":"server/discover","params":{` + modernMeta + `}}`)
		same(t, "the reply", fmt.Sprint(got.status, " ", got.text()), "400 "+body+"\n")
		same(t, "outcome", r.one(t, "server/discover").Outcome, outcome)
		same(t, "reachability", r.reachability(), "[true]")
	}
}

// dump is every byte that the proxy has handed on or logged.
func (r *rig) dump() string {
	text := r.logged()
	for _, ex := range r.all() {
		text += fmt.Sprintf("%+v %+v\n", *ex, ex.HTTP)
		for _, message := range []*record.Message{ex.Request, ex.Response} {
			if message != nil {
				text += string(message.Raw)
			}
		}
	}
	return text
}

func TestCredentialsInTheServersURLReachOnlyTheServer(t *testing.T) {
	inEveryMode(t, func(t *testing.T, m mode) {
		r := m.rig(t, func(w http.ResponseWriter, r *http.Request) {
			_, password, _ := r.BasicAuth()
			same(t, "the credentials", r.URL.RawQuery+" "+password, "key=hush-2&access_token=hush-1 hush-3")
			http.Redirect(w, r, "/mcp/?access_token=hush-1", http.StatusTemporaryRedirect)
		}, withTarget(func(target *configs.Target) {
			target.URL = strings.Replace(target.URL, "://", "://me:hush-3@", 1) + "?access_token=hush-1"
		}))
		call := func() string {
			got := r.do(http.MethodPost, r.base+"/mcp?key=hush-2", callOf(1, "t"))
			return fmt.Sprint(got.header, got.text())
		}
		shown := call()
		r.server.Close()
		shown += call()
		r.seen(t, "tools/call", 2)
		if shown += r.dump(); strings.Contains(shown, "hush") {
			t.Errorf("a credential was shown:\n%s", shown)
		}
	})
}
