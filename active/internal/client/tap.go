package client

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvigil/mcpvigil/record"
)

const (
	openingProbe = "opening"
	// maxAsked bounds the server's requests that wait for go-sdk's answer.
	maxAsked = 32
)

// tap is go-sdk's transport. Whatever the SDK writes is sent and recorded like
// any request, and the SDK reads only what it needs of the reply, so that a
// faulty server is reported rather than hung up on.
type tap struct {
	conn   *Conn
	inbox  chan jsonrpc.Message
	closed chan struct{}
	close  func()

	// The opening alone uses these.
	discoverPatience time.Duration
	replies          []*Reply

	mu    sync.Mutex
	asked map[jsonrpc.ID]*record.Exchange
}

func newTap(conn *Conn) *tap {
	t := &tap{
		conn: conn, inbox: make(chan jsonrpc.Message, maxAsked+1), closed: make(chan struct{}),
		asked: map[jsonrpc.ID]*record.Exchange{},
	}
	t.close = sync.OnceFunc(func() { close(t.closed) })
	return t
}

func (t *tap) Connect(context.Context) (mcp.Connection, error) { return t, nil }

func (t *tap) SessionID() string { return t.conn.Session() }

func (t *tap) Close() error {
	t.close()
	return nil
}

func (t *tap) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-t.inbox:
		return message, nil
	case <-t.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t *tap) Write(ctx context.Context, message jsonrpc.Message) error {
	raw, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	switch message := message.(type) {
	case *jsonrpc.Response:
		t.respond(message.ID, raw)
	case *jsonrpc.Request:
		request := &Request{Probe: openingProbe, Raw: raw}
		if message.Method == "server/discover" {
			request.Timeout = t.discoverPatience
		}
		if !message.IsCall() && message.Method != "notifications/initialized" {
			return nil // an opening must not be cancelled
		}
		if reply := t.conn.Do(ctx, request); message.IsCall() {
			t.replies = append(t.replies, reply)
			select {
			case t.inbox <- t.digest(message, reply):
			case <-t.closed:
			}
		}
	}
	return nil
}

// digest is the response to an opening, reduced to the revision.
func (t *tap) digest(request *jsonrpc.Request, reply *Reply) *jsonrpc.Response {
	response := &jsonrpc.Response{ID: request.ID}
	revision := t.conn.Revision()
	switch {
	case !reply.OK() || !t.conn.Opening().Exists():
		response.Error = &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "refused"}
	case request.Method == "server/discover":
		response.Result = fmt.Appendf(nil, `{"resultType":"complete","supportedVersions":[%q],"capabilities":{}}`, revision)
	default:
		if !revision.Known() {
			revision = record.Revision20251125
		}
		response.Result = fmt.Appendf(nil, `{"protocolVersion":%q,"capabilities":{}}`, revision)
	}
	return response
}

// ask passes a request of the server to go-sdk, and reports whether it took it.
func (t *tap) ask(ex *record.Exchange) bool {
	message, _ := jsonrpc.DecodeMessage(ex.Request.Raw)
	request, readable := message.(*jsonrpc.Request)
	t.mu.Lock()
	defer t.mu.Unlock()
	if !readable || !request.IsCall() || ex.Revision.Stateless() || len(t.asked) >= maxAsked || t.asked[request.ID] != nil {
		return false
	}
	select {
	case t.inbox <- request:
		t.asked[request.ID] = ex
		return true
	default:
		return false
	}
}

// respond sends go-sdk's answer to a request of the server.
func (t *tap) respond(id jsonrpc.ID, raw []byte) {
	t.mu.Lock()
	ex := t.asked[id]
	delete(t.asked, id)
	t.mu.Unlock()
	if ex == nil {
		return
	}
	c := t.conn
	c.spawn(func() {
		ctx, cancel := context.WithTimeout(c.life, c.config.Timeout)
		defer cancel()
		k := &call{Request: new(Request), body: raw, sent: open(raw), stop: func(error) { cancel() }}
		ex.Outcome, ex.Duration = k.sent.Outcome(), time.Since(ex.Time)
		ex.Response = &record.Message{Raw: raw, Time: time.Now(), Size: len(raw)}
		c.config.Observe(ex, nil)
		// If the answer is lost, the call that caused the request shows it.
		if c.stream != nil {
			_, _ = c.stream.write(ctx, k)
		} else {
			_ = c.overHTTP(ctx, k)
		}
	})
}
