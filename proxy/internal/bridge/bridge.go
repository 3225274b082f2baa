// Package bridge offers a stdio server over Streamable HTTP.
//
// Each session of the revisions with a handshake has a child of its own.
// Stateless requests share one child, so that a handle from one call is good
// in the next, and their ids and progress tokens are swapped by splicing
// bytes. Neither era is translated into the other.
//
// Its caller must check Host and Origin: the bridge grants CORS to whoever
// reaches it.
package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/envrefs"
	"github.com/mcpvigil/mcpvigil/internal/mcp/process"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	defaultMaxChildren = 32
	defaultIdleTimeout = 30 * time.Minute
)

var errClosed = errors.New("the bridge is shutting down")

// Options configures a Bridge.
type Options struct {
	Name   string
	Target configs.Target
	Limits configs.Limits
	// Observe receives what a child wrote that no client can be sent, such as
	// noise on stdout. It must not block.
	Observe func(*record.Exchange)
	// Up hears of each answer, and of each child that crashes. It must be quick.
	Up     func(up bool)
	Logger *slog.Logger
}

// Bridge is an [http.RoundTripper] whose server is a command.
type Bridge struct {
	options Options
	command process.Options
	mirrors mirrors
	unread  unreadSet
	// probeTimeout is how long a child may ignore server/discover before it
	// is taken for a server of the handshake era.
	probeTimeout time.Duration

	slots        chan struct{} // one token per living child
	sharedStarts chan struct{} // held while the shared child is being started
	running      sync.WaitGroup

	// mu also guards the tables of every server.
	mu             sync.Mutex
	closed         bool
	servers        map[*server]struct{} // those that take requests
	sessions       map[string]*server
	shared         *server
	legacyUntil    time.Time // until then the command is known to lack the stateless era
	sessionBackoff backoff
	sharedBackoff  backoff
}

// New checks that the command exists. Nothing runs until the first request.
func New(options Options) (*Bridge, error) {
	target := &options.Target
	if len(target.Command) == 0 {
		return nil, errors.New("no command to start")
	}
	// Our exporter's headers are the credential for a collector.
	withheld := append([]string{"OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_METRICS_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"}, envrefs.Withheld(options.Name)...)
	command := process.Options{Command: target.Command, Dir: target.Dir, Env: target.Env, MinimalEnv: !process.InheritsEnv(*target), Withhold: withheld}
	if _, err := process.LookPath(command); err != nil {
		if target.Source != "" {
			err = fmt.Errorf("%s: %w", target.Source, err)
		}
		return nil, err
	}
	defaults := configs.Default().Limits
	options.Limits.Analysis = cmp.Or(options.Limits.Analysis, defaults.Analysis)
	options.Limits.Request = cmp.Or(options.Limits.Request, defaults.Request)
	target.Children.IdleTimeout = cmp.Or(target.Children.IdleTimeout, defaultIdleTimeout)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler)).With("target", options.Name)
	if options.Observe == nil {
		options.Observe = func(*record.Exchange) {}
	}
	if options.Up == nil {
		options.Up = func(bool) {}
	}
	return &Bridge{
		options: options, command: command,
		probeTimeout: 10 * time.Second,
		slots:        make(chan struct{}, cmp.Or(target.Children.Max, defaultMaxChildren)),
		sharedStarts: make(chan struct{}, 1),
		servers:      map[*server]struct{}{}, sessions: map[string]*server{},
	}, nil
}

// RoundTrip serves one request, whatever its URL. An error means that no
// child could answer. Ending the request's context, or closing the response's
// body, is the client hanging up.
func (b *Bridge) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body != nil {
		defer request.Body.Close()
	}
	response, err := b.serve(request)
	if refused, ok := errors.AsType[*refusal](err); ok {
		response, err = refused.response(), nil
	}
	if err != nil {
		return nil, err
	}
	response.Request = request
	allowOrigin(request, response)
	return response, nil
}

func (b *Bridge) serve(request *http.Request) (*http.Response, error) {
	switch request.Method {
	case http.MethodPost:
		return b.post(request)
	case http.MethodGet:
		return b.listen(request)
	case http.MethodDelete:
		return b.endSession(request)
	case http.MethodOptions:
		return preflight(request), nil
	}
	return nil, refuse(http.StatusMethodNotAllowed, wire.CodeInvalidRequest, "Method not allowed")
}

func (b *Bridge) post(request *http.Request) (*http.Response, error) {
	sent, err := readPost(request, int64(b.options.Limits.Request))
	if err != nil {
		return nil, err
	}
	var response *http.Response
	switch {
	case sent.stateless():
		response, err = b.postStateless(sent)
	case sent.initializes():
		response, err = b.initialize(sent)
	default:
		response, err = b.postToSession(sent)
	}
	if refused, ok := errors.AsType[*refusal](err); ok && !sent.batch && sent.messages[0].IsRequest() {
		refused.id = sent.messages[0].ID.Raw()
	}
	return response, err
}

// Close stops every child and waits until they are gone.
func (b *Bridge) Close() error {
	b.mu.Lock()
	b.closed = true
	for s := range b.servers {
		s.retire()
	}
	b.mu.Unlock()
	b.running.Wait()
	return nil
}
