package oauth

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
)

// These checks read text. Nothing is resolved or connected to.
func TestAServerMayNameNothingFurtherInThanItself(t *testing.T) {
	target, _ := url.Parse("http://mcp.invalid/mcp")
	for address, needs := range map[string]networkScope{
		"http://mcp.invalid/.well-known/a": public,
		"https://login.invalid/":           public,
		"https://192.0.2.1/":               public,
		"https://10.0.0.1/":                private,
		"https://[fc00::1]/":               private,
		"http://localhost:1/":              loopback,
		"http://[::ffff:127.0.0.1]/":       loopback,
		"https://169.254.0.1/":             forbidden,
		"https://[64:ff9b::169.254.0.1]/":  forbidden,
		"https://[fe80::1%25a]/":           forbidden,
		"https://0.0.0.0/":                 forbidden,
		"http://login.invalid/":            forbidden,
		"https://user@login.invalid/":      forbidden,
		"file:///a":                        forbidden,
	} {
		parsed, _ := url.Parse(address)
		for limit := public; limit < forbidden; limit++ {
			if err := (&Client{target: target, limit: limit}).check(parsed); (err == nil) != (limit >= needs) {
				t.Errorf("%s from a server of reach %d: %v", address, limit, err)
			}
		}
	}
}

func TestAnAddressIsCheckedAgainWhenItIsDialled(t *testing.T) {
	var visits atomic.Int64
	inside := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	defer inside.Close()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, inside.URL, nil)
	response, err := (&Client{limit: public}).directTransport(nil).RoundTrip(request)
	if err == nil {
		response.Body.Close()
	}
	if !errors.Is(err, ErrOutOfBounds) || visits.Load() != 0 {
		t.Errorf("%v after %d visits", err, visits.Load())
	}
}

func TestAResourceCoversItsOwnPathsOnly(t *testing.T) {
	target, _ := url.Parse("https://mcp.invalid:443/a/mcp")
	for resource, want := range map[string]bool{
		"https://MCP.invalid/a/mcp/": true, "https://mcp.invalid": true,
		"https://mcp.invalid/a/m": false, "http://mcp.invalid/a/mcp": false, "https://mcp.inv": false, "": false,
	} {
		if got := (&Client{target: target}).Covers(resource); got != want {
			t.Errorf("%q: %t", resource, got)
		}
	}
}

func FuzzChallenge(f *testing.F) {
	f.Add(`Bearer realm="a, b", error=invalid_token, resource_metadata="https://example.com/\"x\""`)
	f.Add(`Basic abc==, Bearer scope="`)
	f.Fuzz(func(t *testing.T, line string) {
		for name, value := range Challenge(http.Header{"Www-Authenticate": {line}}) {
			if len(value) > len(line) {
				t.Fatalf("%q has %s=%q", line, name, value)
			}
		}
	})
}
