package proxy_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const listChanged = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`

func TestHeadAndEachWriteArriveBeforeTheServerSendsMore(t *testing.T) {
	inEveryMode(t, func(t *testing.T, m mode) {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			pieces := make(chan string)
			r := m.rig(t, feeding(pieces))
			stream := r.do(method, r.url, map[string]string{http.MethodPost: callOf(1, "slow")}[method])
			same(t, "X-Accel-Buffering", stream.header.Get("X-Accel-Buffering"), "no")
			for _, piece := range []string{": ping\n\n", "id: 7\nretry: 50\ndata:\n\n", event(listChanged), "data: {", "}\r\n\r\n"} {
				pieces <- piece
				stream.expect(piece)
			}
			close(pieces)
			same(t, "the rest", stream.text(), "")
		}
	})
}

func TestNoDeadlineOfOurOwnCutsAQuietCallOrStream(t *testing.T) {
	pieces := make(chan string)
	r := newRig(t, feeding(pieces))
	stream := r.post(callOf(1, "slow"), "Mcp-Session-Id", "s")
	r.proxy.Maintain(time.Now().Add(48 * time.Hour))
	same(t, "exchanges given up", len(r.all()), 0)
	pieces <- event(resultOf(1, "late"))
	stream.expect(event(resultOf(1, "late")))
	same(t, "outcome", r.one(t, "tools/call").Outcome, record.OutcomeOK)
	for _, server := range r.proxy.Servers() {
		same(t, "read and write timeouts", server.ReadTimeout+server.WriteTimeout, 0)
	}
}

func TestKeepalivesOpenAStreamAndComeOnlyBetweenEvents(t *testing.T) {
	const comment = ": keepalive\n\n"
	pieces := make(chan string)
	r := newRig(t, feeding(pieces), withTarget(func(target *configs.Target) { target.KeepAlive = 2 * time.Millisecond }))
	stream := r.post(callOf(1, "slow"))
	stream.expect(comment + comment)
	whole := event(resultOf(1, "done"))
	for _, piece := range []string{whole[:3], whole[3:15], whole[15:30], whole[30 : len(whole)-1], "\n"} {
		pieces <- piece
		time.Sleep(10 * time.Millisecond)
	}
	got := stream.nextEvent()
	for got == comment {
		got = stream.nextEvent()
	}
	same(t, "the event", got, whole)
	stream.expect(comment)
}

func TestTwentyThousandStreamedRepliesAreNeitherCutNorMismatched(t *testing.T) {
	const calls, connections = 20_000, 16
	var recorded, mismatched atomic.Int64
	answer := func(request []byte) string {
		return resultOf(1, must(wire.Parse(request)).Get("params").Get("name").Text())
	}
	r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, event(answer([]byte(bodyOf(r)))))
		w.(http.Flusher).Flush()
	}, func(r *rig) {
		r.options.Observe = func(ex *record.Exchange) {
			recorded.Add(1)
			if ex.Outcome != record.OutcomeOK || ex.IDInFlight || string(ex.Response.Raw) != answer(ex.Request.Raw) {
				mismatched.Add(1)
			}
		}
	})
	var agents sync.WaitGroup
	for agent := range connections {
		agents.Go(func() {
			for i := 0; i < calls/connections && !t.Failed(); i++ {
				call := callOf(1, fmt.Sprint("tool-", agent, "-", i)) // stateless agents all use the same ids
				got, err := r.try(t.Context(), http.MethodPost, r.url, strings.NewReader(call))
				if err != nil {
					t.Error(err)
					return
				}
				same(t, "the reply", got.text(), event(answer([]byte(call))))
			}
		})
	}
	agents.Wait()
	same(t, "recorded", recorded.Load(), calls)
	same(t, "mismatched", mismatched.Load(), 0)
}

func chopped(random *rand.Rand, text string) (pieces []string) {
	for longest := 1 << random.IntN(16); text != ""; longest++ {
		size := min(len(text), 1+random.IntN(longest))
		pieces, text = append(pieces, text[:size]), text[size:]
	}
	return pieces
}

func piecewise(pieces []string) io.Reader {
	var readers []io.Reader
	for _, piece := range pieces {
		readers = append(readers, strings.NewReader(piece))
	}
	return io.MultiReader(readers...)
}

// randomStream holds every kind of line and line ending, and ends with the response.
func randomStream(random *rand.Rand, response string) string {
	var text strings.Builder
	end := []string{"\n", "\r\n", "\r"}[random.IntN(3)]
	for range random.IntN(6) {
		text.WriteString([]string{
			": comment\n", "\n", "id: 4\nretry: 100\ndata\n\n", "event: ping\ndata: not JSON \xff\x00\n\n",
			"unknown: field\n\n", "data:" + listChanged + "\n\n",
		}[random.IntN(6)])
	}
	text.WriteString("data: " + strings.ReplaceAll(response, "\n", "\ndata: ") + "\n\n")
	return strings.ReplaceAll(text.String(), "\n", end)
}

func TestRelayedBytesEqualTheOriginalHoweverTheyAreChunked(t *testing.T) {
	type script struct {
		request, contentType string
		pieces               []string
	}
	inEveryMode(t, func(t *testing.T, m mode) {
		const analysis = 32 << 10
		scripts := make(chan script, 1)
		r := m.rig(t, func(w http.ResponseWriter, r *http.Request) {
			s := <-scripts
			same(t, "the request at the server", bodyOf(r), s.request)
			w.Header().Set("Content-Type", s.contentType)
			for _, piece := range s.pieces {
				fmt.Fprint(w, piece)
				w.(http.Flusher).Flush()
			}
		}, withConfig(func(c *configs.Config) { c.Limits.Analysis = analysis }))
		random := rand.New(rand.NewPCG(1, uint64(len(m.name))))
		for round := range 60 {
			filler := func() string { return strings.Repeat("é😀 ", random.IntN(1<<random.IntN(15))) }
			request := fmt.Sprintf(`{"method":"tools/call","params":{"name":"t","arguments":{"a":"%s"}},"id":%d}`, filler(), round)
			response := fmt.Sprintf("{\"result\":{\"text\":\"%s\"},\n \"id\":%d}", filler(), round)
			contentType, body := "application/json", response
			if random.IntN(3) > 0 {
				contentType, body = "text/event-stream; charset=utf-8", randomStream(random, response)
			}
			scripts <- script{request, contentType, chopped(random, body)}
			same(t, "the reply", must(r.try(t.Context(), http.MethodPost, r.url, piecewise(chopped(random, request)))).text(), body)
			ex := r.seen(t, "tools/call", round+1)[round]
			same(t, "outcome", ex.Outcome, record.OutcomeOK)
			for want, got := range map[string]*record.Message{request: ex.Request, response: ex.Response} {
				same(t, "the recorded size", got.Size, len(want))
				if len(want) > analysis {
					same(t, "the omission", got.Omitted, record.OmittedTooLarge)
				} else {
					same(t, "the recorded message", string(got.Raw), want)
				}
			}
		}
	})
}
