package proxy_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestMessagesPassAndAreRecordedByteForByte(t *testing.T) {
	for _, c := range []struct {
		name, request, response string
		outcome                 record.Outcome
	}{
		{"large integers", callOf("9007199254740993", "t"), `{"id":9007199254740993,"result":{"n":9007199254740993,"f":1.10}}`, record.OutcomeOK},
		{"a retyped id", callOf(0, "t"), resultOf(`"0"`, "x"), record.OutcomeOK},
		{"unknown fields", callOf(1, "t"), `{ "x":1, "id":1, "result":{"content":[],"structuredContent":{"b":1,"a":"\u00e9"},"y":null} }`, record.OutcomeOK},
		{"isError", callOf(1, "t"), `{"id":1,"result":{"isError":true}}`, record.OutcomeToolError},
		{"an error under 200", callOf(1, "t"), `{"id":1,"error":{"code":-32602,"message":"no"}}`, record.OutcomeRPCError},
		{"broken JSON", callOf(1, "t"), `{"id":1,"result":`, record.OutcomeMalformed},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
				same(t, "the request at the server", bodyOf(r), c.request)
				sendJSON(w, c.response)
			})
			same(t, "the reply", r.post(c.request).text(), c.response)
			ex := r.one(t, "tools/call")
			same(t, "outcome", ex.Outcome, c.outcome)
			same(t, "the recorded request", string(ex.Request.Raw), c.request)
			same(t, "the recorded response", string(ex.Response.Raw), c.response)
			same(t, "exchanges", len(r.all()), 1)
		})
	}
}

func TestAMalformedRequestIsRelayedAndRecorded(t *testing.T) {
	const broken, refusal = `{"id":1,"method":`, `{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}`
	r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
		same(t, "the request at the server", bodyOf(r), broken)
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, refusal)
	})
	same(t, "the reply", r.post(broken).text(), refusal)
	ex := r.one(t, "")
	same(t, "outcome", ex.Outcome, record.OutcomeMalformed)
	same(t, "the pair", string(ex.Request.Raw)+string(ex.Response.Raw), broken+refusal)
}

func TestALongLineIsDeliveredWholeOnBothSidesOfTheAnalysisCap(t *testing.T) {
	response := resultOf(1, strings.Repeat("x", 5<<20))
	for limit, omitted := range map[configs.Bytes]record.Omission{8 << 20: "", 1 << 20: record.OmittedTooLarge} {
		r := newRig(t, func(w http.ResponseWriter, _ *http.Request) { sendStream(w, event(response)) },
			withConfig(func(c *configs.Config) { c.Limits.Analysis = limit }))
		same(t, "the reply", r.post(callOf(1, "t")).text(), event(response))
		ex := r.one(t, "tools/call")
		same(t, "outcome", ex.Outcome, record.OutcomeOK)
		same(t, "omission", ex.Response.Omitted, omitted)
		same(t, "size", ex.Response.Size, len(response))
	}
}

type flushingWriter interface {
	io.WriteCloser
	Flush() error
}

var compressors = map[string]func(io.Writer) flushingWriter{
	"gzip":    func(w io.Writer) flushingWriter { return gzip.NewWriter(w) },
	"deflate": func(w io.Writer) flushingWriter { return zlib.NewWriter(w) },
	"Deflate": func(w io.Writer) flushingWriter { return must(flate.NewWriter(w, 1)) },
	"br":      func(w io.Writer) flushingWriter { return brotli.NewWriterLevel(w, 2) },
	"zstd":    func(w io.Writer) flushingWriter { return must(zstd.NewWriter(w, zstd.WithEncoderConcurrency(1))) },
}

func compressed(encoding, text string) string {
	var out bytes.Buffer
	w := compressors[encoding](&out)
	fmt.Fprint(w, text)
	w.Close()
	return out.String()
}

func encoded(encoding string, handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", encoding)
		handler(w, r)
	}
}

func TestCompressedBodiesPassAsTheyAreAndACopyIsDecoded(t *testing.T) {
	for encoding := range compressors {
		t.Run(encoding, func(t *testing.T) {
			request, response := compressed(encoding, callOf(1, "t")), compressed(encoding, resultOf(1, "x"))
			r := newRig(t, encoded(encoding, func(w http.ResponseWriter, r *http.Request) {
				same(t, "Accept-Encoding", r.Header.Get("Accept-Encoding"), encoding)
				same(t, "the request at the server", bodyOf(r), request)
				sendJSON(w, response)
			}))
			got := r.post(request, "Accept-Encoding", encoding, "Content-Encoding", encoding)
			same(t, "Content-Encoding", got.header.Get("Content-Encoding"), encoding)
			same(t, "the reply", got.text(), response)
			same(t, "the recorded response", string(r.one(t, "tools/call").Response.Raw), resultOf(1, "x"))
		})
	}
}

func TestACompressedStreamIsRelayedAndRecordedEventByEvent(t *testing.T) {
	for encoding, compressor := range compressors {
		t.Run(encoding, func(t *testing.T) {
			pieces := make(chan string)
			r := newRig(t, encoded(encoding, feeding(pieces)))
			stream := r.post(callOf(1, "t"))
			var out bytes.Buffer
			w := compressor(&out)
			for _, step := range [][2]string{{listChanged, "notifications/tools/list_changed"}, {resultOf(1, "x"), "tools/call"}} {
				out.Reset()
				fmt.Fprint(w, event(step[0]))
				w.Flush()
				pieces <- out.String()
				stream.expect(out.String())
				same(t, "outcome", r.one(t, step[1]).Outcome, record.OutcomeOK)
			}
		})
	}
}

func TestAnUnreadableEncodingIsABlindSpotAndNoFault(t *testing.T) {
	for _, encoding := range []string{"compress", "gzip", "gzip, gzip, gzip"} {
		r := newRig(t, encoded(encoding, always("opaque bytes, and enough of them")))
		same(t, "the reply", r.post(callOf(1, "t")).text(), "opaque bytes, and enough of them")
		ex := r.one(t, "tools/call")
		same(t, "omission", ex.Response.Omitted, record.OmittedUndecodable)
		same(t, "outcome", ex.Outcome, record.OutcomeOK)
	}
}

func TestDecompressionBombsAreRelayedAndBarelyDecoded(t *testing.T) {
	const analysis = 64 << 10
	// Gzip members and zstd frames may be repeated: each bomb holds a gigabyte.
	for _, encoding := range []string{"gzip", "zstd"} {
		for _, c := range []struct{ name, contentType, unit string }{
			{"document", "application/json", "x"}, {"one event", "text/event-stream", "data: x\n"}, {"many events", "text/event-stream", "data:\n\n"},
		} {
			t.Run(encoding+" "+c.name, func(t *testing.T) {
				bomb := strings.Repeat(compressed(encoding, strings.Repeat(c.unit, (1<<20)/len(c.unit))), 1<<10)
				r := newRig(t, encoded(encoding, func(w http.ResponseWriter, r *http.Request) {
					same(t, "the request's size at the server", len(bodyOf(r)), analysis/2)
					w.Header().Set("Content-Type", c.contentType)
					fmt.Fprint(w, bomb)
				}), withConfig(func(c *configs.Config) { c.Limits.Analysis = analysis }))
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				same(t, "the reply", r.post(bomb[:analysis/2], "Content-Encoding", encoding).text(), bomb)
				runtime.ReadMemStats(&after)
				if spent := after.TotalAlloc - before.TotalAlloc; spent > 128<<20 {
					t.Errorf("%d MB were allocated", spent>>20)
				}
				eventually(t, "the request has ended", func() bool { return r.proxy.Open() == 0 })
				omissions := 0
				for _, ex := range r.all() {
					for _, message := range []*record.Message{ex.Request, ex.Response} {
						if message != nil && message.Omitted == record.OmittedTooLarge {
							omissions++
						}
					}
				}
				same(t, "messages counted as too large", omissions, 2)
			})
		}
	}
}
