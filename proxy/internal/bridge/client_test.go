package bridge

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// rig is a bridge to a fake server, and all that it has reported.
type rig struct {
	*Bridge
	mu       sync.Mutex
	reported strings.Builder
}

func newRig(t *testing.T, mode string, children configs.Children) *rig {
	t.Helper()
	self, _ := os.Executable()
	r := &rig{}
	var err error
	r.Bridge, err = New(Options{
		// Under the race detector a program would otherwise linger for a second.
		Target: configs.Target{Command: []string{self}, Env: map[string]string{fakeMode: mode, "GORACE": "atexit_sleep_ms=0"}, Children: children},
		Observe: func(ex *record.Exchange) {
			if ex.Response != nil {
				fmt.Fprintf(r, "%s %s\n", ex.Outcome, ex.Response.Raw)
			}
		},
		Up:     func(up bool) { fmt.Fprintf(r, "up=%t\n", up) },
		Logger: slog.New(slog.NewTextHandler(r, nil)),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r
}

func (r *rig) Write(text []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reported.Write(text)
}

func (r *rig) reports() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reported.String()
}

// client is stateless unless it has a session.
type client struct {
	t       *testing.T
	ctx     context.Context
	bridge  *Bridge
	session string
	pid     string // of a session's child
}

func (r *rig) stateless(t *testing.T) *client {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return &client{t: t, ctx: ctx, bridge: r.Bridge}
}

func initializeAs(revision string) string {
	return `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"` + revision + `"}}`
}

func (r *rig) open(t *testing.T, revision string) *client {
	t.Helper()
	c := r.stateless(t)
	answer := c.send(http.MethodPost, initializeAs(revision))
	c.pid = resultOf(answer.next(), "pid")
	if c.session = answer.header.Get(header.Session); c.session == "" {
		t.Fatalf("no session: %+v", answer)
	}
	return c
}

// eachEra gives a test two clients of one bridge.
func eachEra(t *testing.T, test func(t *testing.T, r *rig, one, other *client)) {
	t.Run("sessions", func(t *testing.T) {
		r := newRig(t, dualEra, configs.Children{})
		test(t, r, r.open(t, "2025-11-25"), r.open(t, "2025-11-25"))
	})
	t.Run("stateless", func(t *testing.T) {
		r := newRig(t, dualEra, configs.Children{})
		test(t, r, r.stateless(t), r.stateless(t))
	})
}

type reply struct {
	err    error
	status int
	header http.Header
	body   io.Closer
	lines  *bufio.Reader
}

// next returns the next message, or "" at the end.
func (r reply) next() string {
	for r.lines != nil {
		line, err := r.lines.ReadString('\n')
		if line = strings.TrimSpace(strings.TrimPrefix(line, "data:")); err != nil || line != "" && line != "event: message" {
			return line
		}
	}
	return ""
}

func (c *client) send(method, body string, headers ...string) reply {
	request, _ := http.NewRequestWithContext(c.ctx, method, "http://bridge.invalid/mcp", strings.NewReader(body))
	request.Header.Set("Accept", header.JSON+", "+header.EventStream)
	request.Header.Set("Content-Type", header.JSON)
	if c.session != "" {
		request.Header.Set(header.Session, c.session)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := c.bridge.RoundTrip(request)
	if err != nil {
		return reply{err: err}
	}
	c.t.Cleanup(func() { response.Body.Close() })
	return reply{nil, response.StatusCode, response.Header, response.Body, bufio.NewReader(response.Body)}
}

const statelessMeta = `"` + wire.MetaProtocolVersion + `":"2026-07-28","` + wire.MetaClientCapabilities + `":{}`

// request takes the members of params and of _meta, each with a comma after it.
func (c *client) request(id, method, params, meta string, headers ...string) reply {
	if c.session == "" {
		meta += statelessMeta
		headers = append([]string{header.Version, "2026-07-28", "Mcp-Method", method}, headers...)
	}
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":{%s"_meta":{%s}}}`, id, method, params, strings.TrimSuffix(meta, ","))
	return c.send(http.MethodPost, body, headers...)
}

func (c *client) call(id, tool, arguments, meta string, headers ...string) reply {
	return c.request(id, "tools/call", fmt.Sprintf(`"name":%q,"arguments":%s,`, tool, arguments), meta, append([]string{"Mcp-Name", tool}, headers...)...)
}

const withProgress = `"progressToken":"p",`

// hold returns once the child has a call that it will answer when released.
func (c *client) hold(id, arguments string) reply {
	c.t.Helper()
	held := c.call(id, "hold", arguments, withProgress)
	expect(c.t, held.next(), `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"p","seen":`+arguments+`}}`)
	return held
}

func (c *client) state(member string) string {
	return resultOf(c.call(`"state"`, "state", "{}", "").next(), member)
}

func resultOf(message, member string) string {
	root, _ := wire.Parse([]byte(message))
	return string(root.Get("result").Get(member).Raw())
}

func result(id, value string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"result":` + value + `}`
}

func expect[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %.300s, want %.300s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func expectIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %q", part, text)
		}
	}
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}
