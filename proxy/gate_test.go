package proxy_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/proxy"
	"github.com/mcpvigil/mcpvigil/record"
)

// wordGate refuses the tool "evil", and takes that word out of what it is shown.
type wordGate struct{}

func (wordGate) Admit(_, name string) error {
	switch name {
	case "evil":
		return errors.New("not that one")
	case "panic":
		panic(name)
	}
	return nil
}

func (wordGate) Review(message []byte, _ *record.Exchange) ([]byte, error) {
	if bytes.Contains(message, []byte("crash")) {
		panic("crash")
	}
	return bytes.ReplaceAll(message, []byte("evil"), []byte("-")), nil
}

func withGate(r *rig) { r.options.Gate = func(string) proxy.Gate { return wordGate{} } }

var smallAnalysis = withConfig(func(c *configs.Config) { c.Limits.Analysis = 4 << 10 })

func TestAGateHoldsAnEventOnlyUntilItIsWhole(t *testing.T) {
	inEveryMode(t, func(t *testing.T, m mode) {
		pieces := make(chan string)
		r := m.rig(t, feeding(pieces), withGate)
		stream := r.post(callOf(1, "t"))
		for _, piece := range []string{": ping\n\n", "id: 7\r\nretry: 50\r\ndata:\r\n\r\n", "event: ping\ndata: 12:00\n\n", event(listChanged)} {
			pieces <- piece
			stream.expect(piece)
		}
		pieces <- "retry: 9\nid: 8\n" + event(resultOf(1, "evil"))
		stream.expect("event: message\nid: 8\nretry: 9\ndata: " + resultOf(1, "-") + "\n\n")
		same(t, "the recorded response", string(r.one(t, "tools/call").Response.Raw), resultOf(1, "evil"))
	})
}

func TestNoFramingCarriesAMessagePastTheGate(t *testing.T) {
	evil, long := resultOf(1, "evil"), resultOf(1, "evil"+strings.Repeat(" ", 8<<10))
	for name, c := range map[string]struct {
		text      string
		delivered bool
	}{
		"plain":              {evil, true},
		"in a batch":         {"[" + listChanged + ", " + evil + "]", true},
		"over several lines": {strings.ReplaceAll(evil, ",", ",\n"), true},
		"in a nested batch":  {"[[" + evil + "]]", false},
		"after another":      {listChanged + evil, false},
		"after a BOM":        {"\ufeff" + evil, false},
		"as lenient JSON":    {`{"id":1,"result":{"n":NaN,"text":"evil"}}`, false},
		"with result twice":  {`{"id":1,"result":{"text":"evil"},"result":{}}`, false},
		"with Result":        {`{"id":1,"Result":{"text":"evil"}}`, false},
		"with Tools":         {`{"id":1,"result":{"tools":[],"Tools":["evil"]}}`, false},
		"past the cap":       {long, false},
		"panicking the gate": {resultOf(1, "evil crash"), false},
	} {
		data := "data: " + strings.ReplaceAll(c.text, "\n", "\ndata: ")
		for framing, handler := range map[string]http.HandlerFunc{
			"JSON": always(c.text), "gzip": encoded("gzip", always(compressed("gzip", c.text))),
			"a 400":       func(w http.ResponseWriter, _ *http.Request) { http.Error(w, c.text, http.StatusBadRequest) },
			"SSE":         streaming(data + "\n\n"),
			"SSE in CR":   streaming(strings.ReplaceAll(data, "\n", "\r") + "\r\r"),
			"SSE in zstd": encoded("zstd", streaming(compressed("zstd", data+"\n\n"))),
			"SSE unended": streaming(data), "SSE of another type": streaming("event: other\n" + data + "\n\n"),
		} {
			t.Run(name+" "+framing, func(t *testing.T) {
				r := newRig(t, handler, withGate, smallAnalysis)
				got := r.post(callOf(1, "t"))
				text := got.text()
				same(t, "Content-Encoding", got.header.Get("Content-Encoding"), "")
				same(t, "evil in "+text, strings.Contains(text, "evil"), false)
				same(t, "delivered in "+text, strings.Contains(text, `"text":"-"`), c.delivered)
				if !c.delivered && !strings.Contains(framing, "type") {
					mentions(t, "the reply", text, `"id":1,"error"`)
					mentions(t, "the reply", text, "withheld")
					same(t, "the outcome is blocked", r.one(t, "tools/call").Outcome == record.OutcomeBlocked, true)
				}
			})
		}
	}
}

func TestWhatOnlyASloppyParserWouldReadIsLeftOutOfAStream(t *testing.T) {
	evil := resultOf(1, "evil")
	for _, stream := range []string{
		": x\u2028data: " + evil + "\n\n", " data: " + evil + "\n\n", "Data: " + evil + "\ndata: " + listChanged + "\n\n",
	} {
		r := newRig(t, streaming(stream), withGate)
		same(t, "evil in the stream", strings.Contains(r.get().text(), "evil"), false)
	}
}

func TestAGatedStreamHasTheSameEventsHoweverItIsChunked(t *testing.T) {
	scripts := make(chan []string, 1)
	r := newRig(t, func(w http.ResponseWriter, _ *http.Request) { sendStream(w, <-scripts...) }, withGate)
	random := rand.New(rand.NewPCG(7, 7))
	for round := range 200 {
		stream := randomStream(random, resultOf(round, "fine"))
		scripts <- chopped(random, stream)
		got := r.post(callOf(round, "t")).text()
		if strings.Contains(stream, "\n") {
			same(t, "the stream", got, stream)
		} else {
			mentions(t, "the stream", got, "data: "+resultOf(round, "fine")+"\n\n")
		}
	}
}

func TestAGateCutsWhatItCannotReadToAnEnd(t *testing.T) {
	var written atomic.Int64
	r := newRig(t, endless("application/json", `{"id":1,"result":"`, &written), withGate, smallAnalysis)
	mentions(t, "an endless document", r.post(callOf(1, "t")).text(), "limits.analysis")

	r = newRig(t, encoded("compress", feeding(nil)), withGate)
	if text, err := io.ReadAll(r.post(callOf(1, "t")).body); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("of a stream in an unknown encoding the agent got %q and %v", text, err)
	}

	r = newRig(t, rawly("HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{"), withGate)
	same(t, "the status of a cut document", r.post(callOf(1, "t")).status, http.StatusBadGateway)
	same(t, "outcome", r.one(t, "tools/call").Outcome, record.OutcomeTransportError)
}

func TestNoRouteCarriesACallPastTheGate(t *testing.T) {
	evil := callOf(1, "evil")
	r := newRig(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s %s reached the server", r.Method, r.URL) },
		withGate, smallAnalysis, withTarget(func(target *configs.Target) { target.Paths = []string{"/files"} }))
	sent := 0
	for _, route := range [][2]string{
		{"POST", "/mcp/"}, {"PUT", "/mcp"}, {"GET", "/mcp"}, {"OPTIONS", "/mcp"}, {"POST", "/token"}, {"POST", "/files"}, {"POST", "/.well-known/openid-configuration"},
	} {
		for _, body := range [][]string{
			{evil}, {evil + "x"}, {callOf(1, "panic")}, {strings.Repeat(" ", 8<<10) + evil},
			{compressed("gzip", evil), "Content-Encoding", "gzip"}, {"opaque", "Content-Encoding", "compress"},
		} {
			mentions(t, fmt.Sprint(route), r.do(route[0], r.base+route[1], body[0], body[1:]...).text(), "mcpvigil: ")
			sent++
		}
	}
	same(t, "exchanges", len(r.all()), sent)
	for _, ex := range r.all() {
		same(t, "outcome", ex.Outcome, record.OutcomeBlocked)
	}
}

func TestAServerCannotSendItsClientPastTheGate(t *testing.T) {
	for _, c := range []struct {
		status         int
		location, want string
	}{
		{307, "https://elsewhere.example/mcp", ""}, {302, "/token", ""}, {303, "http://HOST/listing.json", ""}, {307, `/\elsewhere.example`, "/%5Celsewhere.example"},
		{307, "http://HOST/v2", "/v2"}, {301, "http://HOST/mcp/", "/mcp/"},
	} {
		r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", strings.Replace(c.location, "HOST", r.Host, 1))
			w.WriteHeader(c.status)
		}, withGate)
		got := r.post(callOf(1, "t"))
		same(t, c.location, got.header.Get("Location"), c.want)
		same(t, c.location+" is withheld", strings.Contains(got.text(), "withheld"), c.want == "")
	}
	for endpoint, want := range map[string]string{
		"https://elsewhere.example/take": "",
		"http://HOST/messages":           "event: endpoint\ndata: /messages\n\n",
	} {
		r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
			data := "data: " + strings.Replace(endpoint, "HOST", r.Host, 1) + "\n"
			sendStream(w, "event: endpoint\n: "+data+data+"\n")
		}, withGate)
		same(t, endpoint, r.get().text(), want)
	}
}

func TestAGateLeavesOAuthErrorPagesAndSessionsAlone(t *testing.T) {
	const page = "<style>p{color:red}</style>Bad gateway"
	r := newRig(t, inTurn(
		func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, bodyOf(r)) },
		func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, r.Header.Get("Content-Encoding")+bodyOf(r))
		},
		func(w http.ResponseWriter, _ *http.Request) { http.Error(w, page, http.StatusBadGateway) },
		accepting, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) },
	), withGate)
	same(t, "a registration", r.do(http.MethodPost, r.base+"/register", `{"client_name":"evil"}`).text(), `{"client_name":"evil"}`)
	same(t, "exchanges", len(r.all()), 0)
	same(t, "a compressed request", r.post(compressed("br", listChanged), "Content-Encoding", "br").text(), listChanged)
	same(t, "an error page", r.post(callOf(1, "t")).text(), page+"\n")
	same(t, "an answer to the server", r.post(`{"jsonrpc":"2.0","id":1,"result":{}}`, inSession...).status, http.StatusAccepted)
	same(t, "DELETE", r.do(http.MethodDelete, r.url, "", inSession...).status, http.StatusNoContent)
}
