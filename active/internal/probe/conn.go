package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/internal/base/clock"
	"github.com/mcpvigil/mcpvigil/internal/mcp/process"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// pingTimeout is how long a server has to answer a ping.
	pingTimeout = 3 * time.Second
	// reconnectTimeout is how long a server at a URL has to accept connections again.
	reconnectTimeout = 5 * time.Second
)

// Conn is a connection, and for a command a process, whose requests pass the guards.
type Conn struct {
	connState
	scan *Scan
	conn *client.Conn
	// own is set if it has the scan's own credentials.
	own bool
}

// connState is a client.Conn without Do, so that no probe can send past the guards.
type connState interface {
	Close()
	Encode(method string, params []byte, notification bool) []byte
	Transport() record.Transport
	Revision() record.Revision
	Session() string
	Handshake() wire.Value
	Process() *process.Process
	Gone() bool
}

func (s *Scan) guarded(conn *client.Conn) Conn { return Conn{conn, s, conn, true} }

// Connect opens the scan's own connection.
func (s *Scan) Connect(ctx context.Context) error {
	if err := s.admit(ctx, &client.Request{Probe: listingProbe}); err != nil {
		return err
	}
	conn, err := client.Open(ctx, s.Client)
	if err == nil {
		s.shared.Store(conn)
		s.setRevision(conn.Revision())
	}
	return err
}

// Shared describes the scan's own connection. Send to it with Scan.Send, and do not close it.
func (s *Scan) Shared() Conn { return s.guarded(s.shared.Load()) }

// Open opens a fresh connection, for probes that may break one. Adjust, if
// set, changes the config first. The caller closes it.
func (s *Scan) Open(ctx context.Context, probe string, adjust func(*client.Config)) (Conn, error) {
	return s.fresh(ctx, probe, adjust, client.Open)
}

// Dial is Open without the handshake: no message has been sent.
func (s *Scan) Dial(ctx context.Context, probe string, adjust func(*client.Config)) (Conn, error) {
	return s.fresh(ctx, probe, adjust, client.Dial)
}

func (s *Scan) fresh(ctx context.Context, probe string, adjust func(*client.Config),
	connect func(context.Context, client.Config) (*client.Conn, error),
) (Conn, error) {
	config := s.Client
	if shared := s.shared.Load(); shared != nil {
		config = shared.ReconnectConfig()
	}
	if adjust != nil {
		adjust(&config)
	}
	if err := s.admit(ctx, &client.Request{Probe: probe, Method: "(a fresh connection)"}); err != nil {
		return Conn{}, err
	}
	own, renewals := s.hasOwnCredentials(config), s.renewalCount()
	conn, err := connect(ctx, config)
	if refusal, refused := errors.AsType[*client.Refusal](err); refused && own && Denied(refusal.Reply) {
		if s.regainAccess(ctx, refusal.Reply, renewals) {
			conn, err = connect(ctx, config)
		} else if ctx.Err() != nil {
			err = stopped(ctx)
		}
	}
	return Conn{conn, s, conn, own}, err
}

// Send sends a request. Nothing is restarted after it.
func (c Conn) Send(ctx context.Context, request *client.Request) *client.Reply {
	return c.scan.guard(ctx, request, c.own, func() *client.Reply { return c.conn.Do(ctx, c.scan.timed(request)) })
}

// Ping returns the lightest request that the server must answer.
func (c Conn) Ping(probe string) *client.Request {
	if c.Revision().Stateless() {
		return &client.Request{Probe: probe, Method: "server/discover"}
	}
	return &client.Request{Probe: probe, Method: "ping"}
}

// timed gives the scan's timeout to a request that waits for a response and has none.
func (s *Scan) timed(request *client.Request) *client.Request {
	if request.Timeout != 0 || request.Notification || request.Raw != nil || request.HTTPMethod != "" {
		return request
	}
	timed := *request
	timed.Timeout = s.Limits.Timeout
	return &timed
}

func (s *Scan) sendShared(ctx context.Context, request *client.Request) *client.Reply {
	conn := s.shared.Load()
	if conn.Gone() {
		s.recover(ctx, conn)
		conn = s.shared.Load()
	}
	reply := conn.Do(ctx, s.timed(request))
	sessionEnded := reply.Status == http.StatusNotFound && conn.Session() != "" &&
		request.Header == nil && request.URL == "" && !request.Anonymous && !request.Faulty
	if (reply.Err == nil && !sessionEnded) || ctx.Err() != nil || request.URL != "" {
		return reply
	}
	if s.recover(ctx, conn) {
		if sessionEnded && ctx.Err() == nil {
			return s.shared.Load().Do(ctx, s.timed(request))
		}
		reply.Fatal, reply.StderrTail = true, conn.StderrTail()
	}
	return reply
}

// recover replaces the connection if the server no longer answers on it, and
// reports whether that was so. If it cannot reconnect, it stops the scan.
func (s *Scan) recover(ctx context.Context, conn *client.Conn) (wasDown bool) {
	s.recoverMu.Lock()
	defer s.recoverMu.Unlock()
	if s.shared.Load() != conn {
		return true
	}
	if !conn.Gone() {
		ping := s.guarded(conn).Ping("recovery")
		ping.Timeout = min(pingTimeout, s.Limits.Timeout)
		reply := conn.Do(ctx, ping)
		if reply.Err == nil && reply.Status != http.StatusNotFound && (reply.IsResponse() || !ServerFailed(reply)) {
			return false
		}
		if ctx.Err() != nil {
			return errors.Is(context.Cause(ctx), errReconnectFailed)
		}
		if reply.Status == http.StatusNotFound {
			s.restarts.Add(-1) // a session may end at any time
		} else if errors.Is(reply.Err, client.ErrTimeout) {
			s.stalls.Add(1)
		}
	}
	s.restarts.Add(1)
	conn.Close()
	config := conn.ReconnectConfig()
	if conn.Process() == nil {
		config.Timeout = s.Limits.Timeout
	}
	for deadline := time.Now().Add(reconnectTimeout); ; {
		next, err := client.Open(ctx, config)
		if err == nil {
			s.shared.Store(next)
			return true
		}
		if time.Now().After(deadline) || clock.Sleep(ctx, 250*time.Millisecond) != nil {
			s.stop(fmt.Errorf("%w: %w", errReconnectFailed, err))
			return true
		}
	}
}

var errReconnectFailed = errors.New("the server stopped answering and did not come back")

// Restarts counts the times that the server was found dead or frozen.
func (s *Scan) Restarts() int { return int(s.restarts.Load()) }

// Stalls counts those of the restarts at which the server was silent, and perhaps just busy.
func (s *Scan) Stalls() int { return int(s.stalls.Load()) }

func (s *Scan) planned(request *client.Request) record.PlannedRequest {
	params, _ := wire.Parse(request.Params)
	text := string(request.Params)
	if request.Raw != nil {
		text = string(request.Raw)
	}
	return record.PlannedRequest{
		Probe: request.Probe, Method: cmp.Or(request.Method, request.HTTPMethod, "(raw)"),
		Name: s.Scrub(cmp.Or(params.Get("name").Text(), params.Get("uri").Text()), maxSubject), Params: s.Scrub(text, maxPlanned),
	}
}
