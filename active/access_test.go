package active_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

func lookups() *fake {
	return &fake{tools: []fakeTool{{name: "get_order", hints: readOnly}, {name: "get_parcel", hints: readOnly}}}
}

func blames(result *record.Result) (found []string) {
	for _, f := range result.Findings {
		if f.Severity != record.SeverityInfo {
			found = append(found, f.Rule+" "+f.Subject)
		}
	}
	return found
}

func TestLosingAccessIsPartialAndBlamesNobody(t *testing.T) {
	t.Parallel()
	const token = "Bearer a-token-for-this-test"
	refuse := func(w http.ResponseWriter, status int) bool {
		if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
		}
		w.WriteHeader(status)
		return true
	}
	// scan answers with lose after so many requests with the token.
	scan := func(t *testing.T, after int64, lose func(http.ResponseWriter, fakeRequest) bool) (*record.Result, int64) {
		var served atomic.Int64
		server := lookups()
		server.intercept = func(w http.ResponseWriter, r *http.Request, request fakeRequest) bool {
			if r.Header.Get("Authorization") != token {
				return refuse(w, http.StatusUnauthorized)
			}
			return served.Add(1) > after && lose(w, request)
		}
		options := server.start(t)
		options.Only, options.Seed, options.Target.Headers = nil, new(uint64(1)), map[string]string{"Authorization": token}
		return mustScan(t, options), served.Load()
	}
	whole, requests := scan(t, 1<<30, nil)
	inResults := func(text string) func(http.ResponseWriter, fakeRequest) bool {
		return func(w http.ResponseWriter, request fakeRequest) bool {
			return request.Method == "tools/call" && strings.HasPrefix(request.Params.Name, "get_") &&
				respond(w, request, "result", `{"content":[{"type":"text","text":"`+text+`"}],"isError":true}`)
		}
	}
	for name, c := range map[string]struct {
		after []int64
		lose  func(http.ResponseWriter, fakeRequest) bool
		says  string
	}{
		"the token expires": {
			[]int64{7, 12, 20, 25, 30, 35, 40, 50, 100, requests - 90, requests - 75, requests - 60, requests - 10},
			func(w http.ResponseWriter, _ fakeRequest) bool { return refuse(w, http.StatusUnauthorized) }, "credentials",
		},
		"payment is due":           {[]int64{12, 100}, func(w http.ResponseWriter, _ fakeRequest) bool { return refuse(w, http.StatusPaymentRequired) }, "quota"},
		"the quota is spent":       {[]int64{12, 100}, inResults("Monthly quota exceeded"), "quota"},
		"the backend's token ends": {[]int64{12, 100}, inResults("The access token has expired"), "credentials"},
		"the server is stopped":    {[]int64{100}, func(http.ResponseWriter, fakeRequest) bool { panic(http.ErrAbortHandler) }, "did not come back"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, after := range c.after {
				result, _ := scan(t, after, c.lose)
				blamed := slices.DeleteFunc(blames(result), func(found string) bool { return slices.Contains(blames(whole), found) })
				if !strings.Contains(result.Partial, c.says) || len(blamed) > 0 || result.Trust.Level > record.L3 {
					t.Errorf("after %d requests: partial %q, %s, blames %v", after, result.Partial, result.Trust.Level, blamed)
				}
				if check := checkOf(result, "security/command-injection", "get_order"); after <= 100 && check.Status == record.StatusPassed {
					t.Errorf("after %d requests: %+v", after, check)
				}
			}
		})
	}
}

// issuer is an authorization server whose tokens last for 40 requests, and that wants one exact redirect address.
type issuer struct {
	redirect string

	mu           sync.Mutex
	grants       []string
	left, issued int
}

func (i *issuer) serve(w http.ResponseWriter, r *http.Request, server *fake) {
	i.mu.Lock()
	defer i.mu.Unlock()
	own := "http://" + r.Host
	w.Header().Set("Content-Type", "application/json")
	switch r.URL.Path {
	case "/.well-known/oauth-authorization-server":
		fmt.Fprintf(w, `{"issuer":%q,"authorization_endpoint":%q,"token_endpoint":%q,"code_challenge_methods_supported":["S256"]}`, own, own+"/authorize", own+"/token")
	case "/authorize":
		if r.FormValue("redirect_uri") == i.redirect {
			http.Redirect(w, r, i.redirect+"?"+url.Values{"code": {"c"}, "state": {r.FormValue("state")}}.Encode(), http.StatusFound)
		}
	case "/token":
		if grant := r.FormValue("grant_type"); r.FormValue("resource") != "" && (grant != "refresh_token" || r.FormValue("refresh_token") == fmt.Sprint("refresh-", i.issued)) {
			i.grants, i.left, i.issued = append(i.grants, grant), 40, i.issued+1
			fmt.Fprintf(w, `{"access_token":"access-token-%d","token_type":"Bearer","refresh_token":"refresh-%[1]d"}`, i.issued)
		}
	case "/mcp":
		if r.Header.Get("Authorization") != fmt.Sprint("Bearer access-token-", i.issued) || i.left == 0 {
			w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		i.left--
		server.ServeHTTP(w, r)
	default:
		http.NotFound(w, r)
	}
}

func TestOAuthTokensAreRenewed(t *testing.T) {
	t.Parallel()
	for _, grant := range []string{"client_credentials", "refresh_token"} {
		t.Run(grant, func(t *testing.T) {
			t.Parallel()
			free, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			provider, server := &issuer{redirect: "http://" + free.Addr().String() + "/callback"}, lookups()
			web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { provider.serve(w, r, server) }))
			defer web.Close()
			options := active.Options{
				Target:   configs.Target{URL: web.URL + "/mcp", Active: configs.Active{OAuth: configs.OAuth{ClientID: "scanner", ClientSecret: "for this test"}}},
				Settings: active.Settings{Only: []string{"injection"}, Limits: active.Limits{Rate: 50_000}},
			}
			var browser sync.WaitGroup
			defer browser.Wait()
			if free.Close(); grant == "refresh_token" {
				options.Interactive = active.Interactive{RedirectPort: free.Addr().(*net.TCPAddr).Port, Prompt: func(address, _ string) {
					browser.Go(func() {
						if response, err := web.Client().Get(address); err == nil {
							response.Body.Close()
						}
					})
				}}
			}
			result := mustScan(t, options)
			check := checkOf(result, "security/command-injection", "get_order")
			if result.Partial != "" || check.Status != record.StatusPassed || len(provider.grants) < 3 || provider.grants[2] != grant {
				t.Errorf("partial %q, %+v, grants %v", result.Partial, check, provider.grants)
			}
		})
	}
}

func TestAnUnknownTaskIsAskedForAsAClientOfTasks(t *testing.T) {
	t.Parallel()
	const tasks = `"extensions":{"io.modelcontextprotocol/tasks":{}}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var request fakeRequest
		_ = json.Unmarshal(body, &request)
		switch {
		case request.Method == "server/discover":
			respond(w, request, "result", `{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{`+tasks+`}}`)
		case request.Method == "tasks/get" && strings.Contains(string(body), tasks):
			respond(w, request, "result", `{"resultType":"complete","taskId":"any","status":"working"}`)
		case request.Method == "tasks/get":
			respond(w, request, "error", `{"code":-32021,"message":"declare the extension"}`)
		default:
			respond(w, request, "error", `{"code":-32601,"message":"no such method"}`)
		}
	}))
	defer server.Close()
	found := findingsOf(mustScan(t, active.Options{Target: configs.Target{URL: server.URL}, Settings: active.Settings{Only: []string{"protocol"}}}), "protocol/bad-request-accepted")
	if !slices.ContainsFunc(found, func(f record.Finding) bool { return strings.Contains(f.Message, "an unknown task") }) {
		t.Errorf("%+v", found)
	}
}

func TestASimpleRequestFromAnotherSiteIsMoreThanASlip(t *testing.T) {
	t.Parallel()
	for wantsJSON, want := range map[bool]record.Severity{false: record.SeverityMedium, true: record.SeverityLow} {
		server := lookups()
		server.intercept = func(w http.ResponseWriter, r *http.Request, _ fakeRequest) bool {
			refused := !strings.HasPrefix(r.Host, "127.0.0.1:") || (wantsJSON && r.Header.Get("Content-Type") != "application/json")
			if refused {
				w.WriteHeader(http.StatusForbidden)
			}
			return refused
		}
		if found := findingsOf(scanAll(t, server, "transport"), "protocol/origin-unchecked"); len(found) != 1 || found[0].Severity != want {
			t.Errorf("insisting on JSON is %t: %+v", wantsJSON, found)
		}
	}
}
