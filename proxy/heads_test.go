package proxy

import (
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"
)

func FuzzWhatIsReadOfAHead(f *testing.F) {
	f.Add("/mcp/%2e%2e/admin", "key=value&bare", "Bearer e30.eyJzdWIiOiJhIn0.c2ln")
	f.Add("/a/..;/b", "=&&a==", "..")
	f.Fuzz(func(t *testing.T, escaped, query, credential string) {
		if plain, err := url.PathUnescape(escaped); err == nil && !climbs("/"+escaped) && !strings.HasPrefix(path.Clean("/root/"+plain), "/root") {
			t.Errorf("%q leaves its folder unnoticed", escaped)
		}
		for pair := range strings.SplitSeq(maskedQuery(query), "&") {
			if !strings.HasSuffix(pair, mask) {
				t.Errorf("%q keeps a value in %q", query, pair)
			}
		}
		if identity := identityOf(http.Header{"Authorization": {credential}}, ""); credential != "" && len(identity) != 32 {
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
