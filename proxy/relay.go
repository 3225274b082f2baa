package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/openfiles"
	"github.com/mcpvigil/mcpvigil/internal/mcp/caller"
	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/proxy/internal/pairing"
	"github.com/mcpvigil/mcpvigil/record"
)

// inflight is one request on its way through us, in any HTTP mode.
type inflight struct {
	destination
	w       http.ResponseWriter
	r       *http.Request
	ctx     context.Context
	cancel  context.CancelCauseFunc
	stopped bool // guarded by the inflightSet

	body   []byte  // the request's body, if it was read whole
	upload *upload // or the one that streams through
	// held is how much of the body is in memory. waitingSince is when the
	// present read of it began, in Unix nanoseconds.
	held, waitingSince atomic.Int64

	gate   Gate                     // nil if everything passes
	gateOf func(target string) Gate // nil if there never is one
	// screenedRequest is set once the gate has passed the body, which is then decoded.
	screenedRequest bool
	// screened is the stream that the gate's refusals may be put into.
	screened atomic.Pointer[copier]

	// exchange is nil while the request is not known to be MCP, and so not recorded.
	exchange atomic.Pointer[pairing.HTTPExchange]
	// legacy is the conversation of the HTTP+SSE stream that this reply is.
	legacy atomic.Pointer[pairing.Conversation]
	// streaming is set once the reply is known to be an event stream.
	streaming atomic.Bool
	ended     bool

	headMu  sync.Mutex // interim replies come on the transport's goroutine
	replied bool
}

// relay is the one forwarding path.
func (p *Proxy) relay(w http.ResponseWriter, r *http.Request, routing *routing, to destination) {
	if to.purpose == forNothing || r.Method == http.MethodConnect {
		p.refuse(w, http.StatusNotFound, notServed(to))
		return
	}
	f := &inflight{destination: to, w: w, r: r, gateOf: p.options.Gate}
	f.ctx, f.cancel = context.WithCancelCause(r.Context())
	defer f.cancel(nil)
	limit, tooMany := p.requestLimit(routing)
	if err := p.inflight.enter(f, limit, tooMany); err != nil {
		p.refused.Add(1)
		p.refuse(w, http.StatusServiceUnavailable, err.Error())
		return
	}
	defer p.inflight.leave(f)
	defer f.releaseBody()

	if p.options.Gate != nil {
		f.gate = p.options.Gate(to.route.name)
	}
	admitted, err := f.readRequest()
	if f.upload != nil {
		defer f.upload.stop()
	}
	if err != nil {
		f.fail(err)
	}
	if !admitted {
		return
	}
	response, err := f.send()
	if err != nil {
		p.noteExhaustion(err)
		f.fail(err)
		return
	}
	defer response.Body.Close()
	f.reply(response)
}

func notServed(to destination) string {
	switch {
	case to.route == nil:
		return "no target is served here; each of several targets is under /NAME, or on its own host or address"
	case to.route.client == nil:
		return fmt.Sprintf("the target %q is served at %s/mcp alone", to.route.name, to.prefix)
	}
	return fmt.Sprintf("this path is not the MCP endpoint of the target %q; to forward it, add it to the target's paths", to.route.name)
}

// standing reports whether closing the reply would lose no call.
func (f *inflight) standing() bool {
	if legacy := f.legacy.Load(); legacy != nil {
		return !legacy.Busy()
	}
	if exchange := f.exchange.Load(); exchange != nil {
		return exchange.Standing()
	}
	return f.streaming.Load()
}

// record starts the recording of an MCP request, unless it has begun.
func (f *inflight) record() *pairing.HTTPExchange {
	if begun := f.exchange.Load(); begun != nil {
		return begun
	}
	var conversation *pairing.Conversation
	switch stream := f.legacyRequest(); {
	case stream != nil:
		conversation = stream.legacy.Load()
	case f.purpose == forMessages:
		conversation = f.route.table.DetachedSSE()
	default:
		conversation = f.route.table.Session(f.r.Header.Get(header.Session))
	}
	claims := caller.FromHeaders(f.r.Header, f.route.config.IdentityHeader, f.route.config.Identities == configs.IdentitiesClear)
	f.exchange.Store(conversation.BeginHTTP(requestFacts(f.r), claims))
	return f.exchange.Load()
}

// end closes the recording. The zero Ending says that the reply was complete.
func (f *inflight) end(ending pairing.Ending) {
	exchange := f.exchange.Load()
	if exchange == nil || f.ended {
		return
	}
	f.ended = true
	exchange.End(ending)
}

// endingOf tells apart who broke a request off.
func (f *inflight) endingOf(err error) pairing.Ending {
	switch cause := context.Cause(f.ctx); {
	case errors.Is(cause, errStopping), errors.Is(cause, errBodyStalled):
		return pairing.Ending{Outcome: record.OutcomeCancelled, Reason: cause.Error()}
	case errors.Is(cause, errCut):
		return pairing.Ending{Outcome: record.OutcomeTransportError, Reason: cause.Error()}
	case cause != nil, errors.Is(err, errAgentGone):
		return pairing.Ending{Outcome: record.OutcomeCancelled, Reason: errAgentGone.Error()}
	}
	return pairing.Ending{Outcome: record.OutcomeTransportError, Reason: err.Error()}
}

// fail answers for a server that has not. It avoids 400, 404 and 405, on which
// clients fall back to an older protocol or drop their session.
func (f *inflight) fail(err error) {
	f.stopInterim()
	if f.upload != nil {
		err = cmp.Or(f.upload.interrupt(), err)
	}
	ending := f.endingOf(err)
	var status int
	reason := ending.Reason
	switch {
	case errors.Is(err, errTooLarge):
		status = http.StatusRequestEntityTooLarge
		reason = fmt.Sprintf("the request is larger than limits.request, %s", f.route.limits.Request)
		ending = pairing.Ending{Outcome: record.OutcomeHTTPError, Reason: reason}
		f.w.Header().Set("Connection", "close")
	case errors.As(err, new(blockedUploadError)):
		status, ending.Outcome = http.StatusForbidden, record.OutcomeBlocked
		f.w.Header().Set("Connection", "close")
	case errors.Is(context.Cause(f.ctx), errBodyStalled):
		status = http.StatusRequestTimeout
		f.w.Header().Set("Connection", "close")
	case errors.Is(err, errNoMemory):
		status, ending.Outcome = http.StatusServiceUnavailable, record.OutcomeHTTPError
	case openfiles.Exhausted(err):
		status, reason = http.StatusServiceUnavailable, errExhausted.Error()
		ending = pairing.Ending{Outcome: record.OutcomeCancelled, Reason: reason} // the server is not at fault
	case f.r.Context().Err() != nil:
		// Only a client that has closed just its sending side can still read this.
		status, reason = http.StatusServiceUnavailable, errHalfClosed.Error()
	case f.ctx.Err() != nil:
		status = http.StatusServiceUnavailable
	case errors.Is(err, errAgentGone):
		status, reason = http.StatusBadRequest, "the request's body could not be read"
	default:
		status, reason = f.serverFailure(err)
	}
	if exchange := f.exchange.Load(); exchange != nil && f.r.Context().Err() == nil {
		exchange.Replied(status, nil, false)
	}
	f.end(ending)
	writeError(f.w, status, reason, f.body)
}

// serverFailure gives the agent the kind of failure, and keeps addresses for the operator.
func (f *inflight) serverFailure(err error) (status int, reason string) {
	if f.route.client != nil {
		f.route.noteFailure(err)
	}
	status, cause := http.StatusBadGateway, "gave no valid reply"
	var network *net.OpError
	var timeout interface{ Timeout() bool }
	var certificate *tls.CertificateVerificationError
	switch {
	case errors.As(err, &timeout) && timeout.Timeout():
		status, cause = http.StatusGatewayTimeout, "did not accept a connection in time"
	case errors.As(err, &certificate):
		cause = "has a certificate that cannot be verified; for a private CA set its tls.ca_file"
	case errors.As(err, &network) && network.Op == "dial":
		cause = "is unreachable"
	case f.route.client == nil:
		cause = "is not running"
	}
	return status, fmt.Sprintf("the server of the target %q %s", f.route.name, cause)
}
