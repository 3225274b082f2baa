package proxy

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/mcp/caller"
)

func FuzzWhatIsReadOfAHead(f *testing.F) {
	f.Add("/mcp/%2e%2e/admin", "key=value&bare", "Bearer e30.eyJzdWIiOiJhIn0.c2ln")
	f.Add("/a/..;/b", "=&&a==", "..")
	f.Fuzz(func(t *testing.T, escaped, query, credential string) {
		if plain, err := url.PathUnescape(escaped); err == nil && !escapesPrefix("/"+escaped) && !strings.HasPrefix(path.Clean("/root/"+plain), "/root") {
			t.Errorf("%q leaves its folder unnoticed", escaped)
		}
		for pair := range strings.SplitSeq(maskedQuery(query), "&") {
			if !strings.HasSuffix(pair, "***") {
				t.Errorf("%q keeps a value in %q", query, pair)
			}
		}
		if identity := caller.FromHeaders(http.Header{"Authorization": {credential}}, "", false).Identity; credential != "" && len(identity) != 32 {
			t.Errorf("%q has the identity %q", credential, identity)
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add("deflate", "\x78\x9c\x4b\x04\x00\x00\x62\x00\x62")
	f.Add("br, gzip", "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\x4b\x04\x00\x43\xbe\xb7\xe8\x01\x00\x00\x00")
	f.Add("zstd", "\x28\xb5\x2f\xfd\x00\x58\x09\x00\x00\x61")
	f.Fuzz(func(t *testing.T, encoding, body string) {
		const room = 1 << 20
		size := 0
		decode(strings.NewReader(body), encodingsOf(http.Header{headerEncoding: {encoding}}), func(chunk []byte) bool {
			size += len(chunk)
			return size <= room
		})
		if size > room+decodeBufferSize {
			t.Errorf("it went on to %d bytes", size)
		}
	})
}

func FuzzAddressesInAReply(f *testing.F) {
	f.Add("http://server.test:3000/messages?key=hidden&session=1")
	f.Add(`//server.test:3000//elsewhere.test/", resource_metadata="/.well-known/oauth-protected-resource`)
	p, err := New(Options{Config: configs.Config{Targets: map[string]configs.Target{
		"shop": {URL: "http://server.test:3000/sse?key=hidden", RewriteResource: true},
	}}})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = p.Shutdown(context.Background()) })
	f.Fuzz(func(t *testing.T, address string) {
		r := httptest.NewRequest(http.MethodGet, "http://127.0.0.1:8470/shop/sse", nil)
		relayed := &inflight{destination: p.routing.Load().match(r), r: r}
		event := "event: endpoint\ndata: " + address + "\n\n"
		if mapped := string(relayed.mapEndpoint([]byte(event), address)); mapped != event {
			_, public, _ := strings.Cut(mapped, "data:")
			if next, err := r.URL.Parse(strings.TrimSpace(public)); err == nil && next.Host != r.Host {
				t.Errorf("%q became %q, which leads past us", address, public)
			}
		}
		challenge := `Bearer resource_metadata="` + address + `"`
		challenges := []string{challenge}
		if relayed.mapChallenge(challenges); challenges[0] != challenge && !strings.Contains(challenges[0], "http://"+r.Host+"/") {
			t.Errorf("%q became %q", challenge, challenges[0])
		}
	})
}
