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
	handshakeProbe = "opening"
	// maxPending bounds the server's requests that wait for go-sdk's answer.
	maxPending = 32
)

// sdkTransport is go-sdk's transport. Whatever the SDK writes is sent and recorded like
// any request, and the SDK reads only what it needs of the reply, so that a
// faulty server is reported rather than hung up on.
type sdkTransport struct {
	conn   *Conn
	inbox  chan jsonrpc.Message
	closed chan struct{}
	close  func()

	// The handshake alone uses these.
	discoverTimeout time.Duration
	replies         []*Reply

	mu      sync.Mutex
	pending map[jsonrpc.ID]*record.Exchange
}

func newSDKTransport(conn *Conn) *sdkTransport {
	t := &sdkTransport{
		conn: conn, inbox: make(chan jsonrpc.Message, maxPending+1), closed: make(chan struct{}),
		pending: map[jsonrpc.ID]*record.Exchange{},
	}
	t.close = sync.OnceFunc(func() { close(t.closed) })
	return t
}

func (t *sdkTransport) Connect(context.Context) (mcp.Connection, error) { return t, nil }

func (t *sdkTransport) SessionID() string { return t.conn.Session() }

func (t *sdkTransport) Close() error {
	t.close()
	return nil
}

func (t *sdkTransport) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-t.inbox:
		return message, nil
	case <-t.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t *sdkTransport) Write(ctx context.Context, message jsonrpc.Message) error {
	raw, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	switch message := message.(type) {
	case *jsonrpc.Response:
		t.respond(message.ID, raw)
	case *jsonrpc.Request:
		request := &Request{Probe: handshakeProbe, Raw: raw}
		if message.Method == "server/discover" {
			request.Timeout = t.discoverTimeout
		}
		if !message.IsCall() && message.Method != "notifications/initialized" {
			return nil // a handshake must not be cancelled
		}
		if reply := t.conn.Do(ctx, request); message.IsCall() {
			t.replies = append(t.replies, reply)
			select {
			case t.inbox <- t.reduceResponse(message, reply):
			case <-t.closed:
			}
		}
	}
	return nil
}

// reduceResponse is the response to a handshake, reduced to the revision.
func (t *sdkTransport) reduceResponse(request *jsonrpc.Request, reply *Reply) *jsonrpc.Response {
	response := &jsonrpc.Response{ID: request.ID}
	revision := t.conn.Revision()
	switch {
	case !reply.OK() || !t.conn.Handshake().Exists():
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

// forwardRequest passes a request of the server to go-sdk, and reports whether it took it.
func (t *sdkTransport) forwardRequest(ex *record.Exchange) bool {
	message, _ := jsonrpc.DecodeMessage(ex.Request.Raw)
	request, readable := message.(*jsonrpc.Request)
	t.mu.Lock()
	defer t.mu.Unlock()
	if !readable || !request.IsCall() || ex.Revision.Stateless() || len(t.pending) >= maxPending || t.pending[request.ID] != nil {
		return false
	}
	select {
	case t.inbox <- request:
		t.pending[request.ID] = ex
		return true
	default:
		return false
	}
}

// respond sends go-sdk's answer to a request of the server.
func (t *sdkTransport) respond(id jsonrpc.ID, raw []byte) {
	t.mu.Lock()
	ex := t.pending[id]
	delete(t.pending, id)
	t.mu.Unlock()
	if ex == nil {
		return
	}
	c := t.conn
	c.spawn(func() {
		ctx, cancel := context.WithTimeout(c.lifetime, c.config.Timeout)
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
