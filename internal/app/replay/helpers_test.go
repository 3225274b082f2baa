package replay_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/replay"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// request is what a tool of a test server answers from.
type request struct {
	*rand.Rand
	arguments wire.Value
	// n is the argument of that name, and count the server's calls so far.
	n, count int
	now      time.Time
	// broken is set on the release with the regression.
	broken   bool
	instance string
}

func (r *request) id() string {
	return fmt.Sprintf("%08x-%04x-4%03x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<12))
}

func (r *request) stamp() string { return r.now.UTC().Format(time.RFC3339) }

func (r *request) oneOf(words ...string) string { return words[r.IntN(len(words))] }

func (r *request) shuffled(items []string, separator string) string {
	items = slices.Clone(items)
	r.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return strings.Join(items, separator)
}

// either returns the first value on the sound release, and the second on the broken one.
func either[T any](r *request, sound, broken T) T {
	if r.broken {
		return broken
	}
	return sound
}

func each(count int, item func(i int) string) (items []string) {
	for i := range count {
		items = append(items, item(i))
	}
	return items
}

// tool answers with a text. One that begins with "!" is an error.
type tool struct {
	name   string
	answer func(*request) string
	schema string
	writes bool
}

type server struct {
	url    string
	tools  []tool
	mu     sync.Mutex
	state  request
	bodies []string // of the calls
	// status, if set, answers every call.
	status int
	// began, if set, makes the clock advance by calls, so that a run can be repeated.
	began time.Time
}

func newServer(t testing.TB, tools []tool, broken bool, seed uint64) *server {
	s := &server{tools: tools, state: request{Rand: rand.New(rand.NewPCG(seed, 7)), broken: broken, count: int(seed) * 1000}}
	s.state.instance = s.state.id()
	listener := httptest.NewServer(s)
	t.Cleanup(listener.Close)
	s.url = listener.URL
	return s
}

func (s *server) result(name string, arguments wire.Value, now time.Time) (result string, failed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.began.IsZero() {
		now = s.began.Add(now.Sub(s.began).Round(time.Hour) + time.Duration(s.state.count%1000)*70*time.Millisecond)
	}
	n, _ := arguments.Get("n").Int()
	s.state.arguments, s.state.n, s.state.now = arguments, int(n), now
	s.state.count++
	text := s.tools[slices.IndexFunc(s.tools, func(t tool) bool { return t.name == name })].answer(&s.state)
	text, failed = strings.CutPrefix(text, "!")
	return fmt.Sprintf(`"isError":%t,"content":[{"type":"text","text":%s}]`, failed, product.Quote(text)), failed
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	root, _ := wire.Parse(body)
	message, members := wire.Open(root), `"ttlMs":0,"cacheScope":"public",`
	switch message.Method.Text() {
	case "server/discover":
		members += `"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}`
	case "tools/list":
		members += `"tools":[` + strings.Join(each(len(s.tools), func(i int) string {
			t := s.tools[i]
			return fmt.Sprintf(`{"name":%q,"annotations":{"readOnlyHint":%t},"inputSchema":{"type":"object"%s}}`, t.name, !t.writes, t.schema)
		}), ",") + "]"
	case "tools/call":
		s.mu.Lock()
		s.bodies = append(s.bodies, string(body))
		s.mu.Unlock()
		if s.status != 0 {
			w.WriteHeader(s.status)
			return
		}
		members, _ = s.result(message.Name(), message.Params.Get("arguments"), time.Now())
	default:
		w.WriteHeader(http.StatusAccepted)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"resultType":"complete",%s}}`, message.ID.Raw(), members)
}

func (s *server) received(part string) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, body := range s.bodies {
		count += min(1, strings.Count(body, part))
	}
	return count
}

func (s *server) options() active.Options {
	return active.Options{Target: configs.Target{URL: s.url}, Settings: active.Settings{Seed: new(uint64(1)), Limits: active.Limits{Rate: 100_000, TimeoutSeconds: 120}}}
}

// record returns a call as it would have been recorded three days ago.
func (s *server) record(name, arguments string) *record.Exchange {
	parsed, _ := wire.Parse([]byte(arguments))
	at := time.Now().Add(-75 * time.Hour)
	members, failed := s.result(name, parsed, at)
	ex := &record.Exchange{
		Time: at, Target: "shop", Origin: record.OriginLive, Method: "tools/call", Name: name, Outcome: record.OutcomeOK,
		Request:  &record.Message{Raw: fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, name, arguments)},
		Response: &record.Message{Raw: fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"result":{%s}}`, members)},
	}
	if failed {
		ex.Outcome = record.OutcomeToolError
	}
	return ex
}

// field reads a member of the JSON in a recorded result's text.
func field(ex *record.Exchange, name string) string {
	root, _ := wire.Parse(ex.Response.Raw)
	text, _ := root.Descend([]string{"result", "content", "0", "text"})
	inner, _ := wire.Parse(text.Bytes())
	return string(inner.Get(name).Raw())
}

func optionsFor(candidate *server, recording ...*record.Exchange) replay.Options {
	return replay.Options{Candidate: candidate.options(), Recording: func(use func(*record.Exchange) error) error {
		for _, ex := range recording {
			if err := use(ex); err != nil {
				return err
			}
		}
		return nil
	}}
}

func mustRun(t testing.TB, options replay.Options) *record.Result {
	t.Helper()
	result, _, err := replay.Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func encoded(value any) string {
	var out bytes.Buffer
	_ = json.NewEncoder(&out).Encode(value)
	return out.String()
}

// findRegressions replays five distinct calls of each tool against a broken release and a sound twin.
func findRegressions(t *testing.T, planted []tool, atLeast int) {
	tools := slices.Clone(planted)
	for i := range tools {
		tools[i].name = fmt.Sprint("get_", i) // a word such as "order" could cost a tool its consent
	}
	for _, mode := range []struct{ broken, control bool }{{true, true}, {true, false}, {false, true}, {false, false}} {
		t.Run(fmt.Sprintf("%+v", mode), func(t *testing.T) {
			t.Parallel()
			present, candidate := newServer(t, tools, false, 1), newServer(t, tools, mode.broken, 2)
			present.began = time.Now().Truncate(time.Minute)
			candidate.began = present.began
			var recording []*record.Exchange
			for i := range 5 * len(tools) {
				recording = append(recording, present.record(tools[i%len(tools)].name, fmt.Sprintf(`{"n":%d}`, 1+i/len(tools))))
			}
			options := optionsFor(candidate, recording...)
			options.Candidate.Limits.Concurrency = 1 // the servers' seeded noise follows the order of the calls
			if mode.control {
				options.Control = new(present.options())
			}
			result := mustRun(t, options)
			var missed []string
			for i, one := range tools {
				if !slices.ContainsFunc(result.Findings, func(f record.Finding) bool { return f.Subject == one.name && f.Severity == record.SeverityHigh }) {
					missed = append(missed, planted[i].name)
				}
			}
			if mode.broken {
				if t.Logf("found %d of %d; missed %v", len(tools)-len(missed), len(tools), missed); len(tools)-len(missed) < atLeast {
					t.Error("too few")
				}
				return
			}
			if t.Logf("%d findings on the twin, in %d calls", len(result.Findings), result.Replay.Compared); result.Replay.Compared != len(recording) {
				t.Errorf("not all were compared: %s", encoded(result.Replay.NotReplayed))
			}
			for _, f := range result.Findings {
				t.Errorf("false alarm on %s: %s\n%s", f.Subject, f.Message, f.Evidence)
			}
		})
	}
}
