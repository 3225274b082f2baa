package upstream

import (
	"bufio"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
)

// agreesWithNetHTTP reports whether the reply was a usual one.
func agreesWithNetHTTP(t *testing.T, reply string) bool {
	t.Helper()
	ours, theirs := bufio.NewReader(strings.NewReader(reply)), bufio.NewReader(strings.NewReader(reply))
	_, _ = ours.Peek(1)
	got := readUsual(ours)
	if got == nil {
		if rest, _ := io.ReadAll(ours); string(rest) != reply {
			t.Fatalf("%q was declined, but only %q is left", reply, rest)
		}
		return false
	}
	defer got.Body.Close()
	want, err := http.ReadResponse(theirs, nil)
	if err != nil {
		t.Fatalf("%q was taken, but net/http says: %v", reply, err)
	}
	defer want.Body.Close()
	outcome := func(response *http.Response, reader io.Reader) []any {
		body, err := io.ReadAll(response.Body)
		rest, _ := io.ReadAll(reader)
		head := *response
		head.Body, head.Request = nil, nil
		return []any{head, string(body), err, string(rest)}
	}
	if got, want := outcome(got, ours), outcome(want, theirs); !reflect.DeepEqual(got, want) {
		t.Fatalf("%q:\n got %+v\nwant %+v", reply, got, want)
	}
	return true
}

const ok = "HTTP/1.1 200 OK\r\n"

var isUsual = map[string]bool{
	ok + "content-type: application/json\r\nContent-Length: 2\r\n\r\n{}":         true,
	ok + "Connection: keep-alive\r\nContent-Length:\t2 \r\nEmpty:\r\n\r\n{}more": true,
	ok + "Content-Length: 9\r\n\r\ncut":                                          true,
	ok + "Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n":      false,
	ok + "Content-Length: 2\r\nContent-Length: 3\r\n\r\n{}":                      false,
	ok + "Content-Length: +2\r\n\r\n{}":                                          false,
	ok + "Content-Length : 2\r\n\r\n{}":                                          false,
	ok + "Content-Length: 2\r\nConnection: close\r\n\r\n{}":                      false,
	ok + "Content-Length: 2\r\nFolded: a\r\n b: c\r\n\r\n{}":                     false,
	ok + "A: b\nContent-Length: 5\r\nContent-Length: 2\r\n\r\n{}":                false,
	ok + "Content-Length: 2\r\n":                                                 false,
	ok + "\r\n":                                                                  false,
	"HTTP/1.1 204 No Content\r\nContent-Length: 2\r\n\r\n":                       false,
}

func TestOnlyPlainRepliesTakeTheShortWay(t *testing.T) {
	for reply, want := range isUsual {
		if got := agreesWithNetHTTP(t, reply); got != want {
			t.Errorf("%q: taken = %v", reply, got)
		}
	}
}

func FuzzReadUsual(f *testing.F) {
	for reply := range isUsual {
		f.Add(reply)
	}
	f.Fuzz(func(t *testing.T, reply string) { agreesWithNetHTTP(t, reply) })
}
