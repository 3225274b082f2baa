package probe

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/internal/base/clock"
	"github.com/mcpvigil/mcpvigil/record"
)

// Why the sender held a request back. Each is an ErrWithheld.
var (
	ErrWithheld   = errors.New("not sent")
	ErrNotAllowed = fmt.Errorf("%w without consent", ErrWithheld)
	ErrDryRun     = fmt.Errorf("%w in a dry run", ErrWithheld)
)

const (
	// The breaker stops the scan at breakerFailures among the last breakerWindow requests.
	breakerWindow   = 30
	breakerFailures = 20

	throttleRetries = 3
	longestPause    = 30 * time.Second
	maxPlanned      = 400 // bytes of one planned request
)

// sender holds the guards that every request passes.
type sender struct {
	stop       context.CancelCauseFunc
	stopGuards func()
	limiter    *rate.Limiter
	slots      *semaphore.Weighted

	shared    atomic.Pointer[client.Conn]
	recoverMu sync.Mutex
	restarts  atomic.Int64
	stalls    atomic.Int64 // the restarts of a server that was only silent
	throttles atomic.Int64

	countMu     sync.Mutex
	sent        int
	plan        []record.PlannedRequest
	recent      []bool // which of the last requests failed
	pausedUntil time.Time
}

func (s *Scan) startGuards(ctx context.Context) context.Context {
	ctx, cancel := context.WithTimeoutCause(ctx, s.Limits.Duration,
		fmt.Errorf("the time limit of %s ran out; raise --max-duration", s.Limits.Duration))
	ctx, s.stop = context.WithCancelCause(ctx)
	s.stopGuards = cancel
	s.limiter = rate.NewLimiter(rate.Limit(s.Limits.Rate), max(1, min(s.Limits.Concurrency, int(s.Limits.Rate/10))))
	s.slots = semaphore.NewWeighted(int64(s.Limits.Concurrency))
	return ctx
}

// Untested reports whether a reply says nothing of the server: the request was
// held back, cancelled or throttled.
func Untested(reply *client.Reply) bool {
	return errors.Is(reply.Err, ErrWithheld) || (reply.Err != nil && reply.Outcome == record.OutcomeCancelled) ||
		reply.Status == http.StatusTooManyRequests
}

// FailureReason describes a reply that is not a success, as the reason of a check.
func FailureReason(reply *client.Reply) string {
	switch {
	case reply.Err != nil:
		return reply.Err.Error()
	case reply.Outcome == record.OutcomeInputRequired:
		return "it asks for a user's input"
	case !reply.IsResponse() && reply.Status >= http.StatusMultipleChoices:
		return fmt.Sprintf("HTTP %d %s", reply.Status, http.StatusText(reply.Status))
	}
	return strings.Join(strings.Fields(Text(reply)), " ")
}

// Send sends a request on the scan's own connection. If that leaves the
// server dead or frozen, the reply is Fatal and the server is restarted or
// reconnected to before Send returns.
func (s *Scan) Send(ctx context.Context, request *client.Request) *client.Reply {
	return s.guard(ctx, request, true, func() *client.Reply { return s.sendShared(ctx, request) })
}

type exclusiveKey struct{}

// Exclusive runs work while no other request is in flight, so that a crash or a
// delay can be attributed to one request. The work sends one request at a time.
func (s *Scan) Exclusive(ctx context.Context, work func(context.Context)) {
	all := int64(s.Limits.Concurrency)
	if ctx.Value(exclusiveKey{}) == nil && s.slots.Acquire(ctx, all) == nil {
		defer s.slots.Release(all)
	}
	work(context.WithValue(ctx, exclusiveKey{}, true))
}

// guard sends a request within the limits. Own says that the connection has the scan's own credentials.
func (s *Scan) guard(ctx context.Context, request *client.Request, own bool, send func() *client.Reply) *client.Reply {
	if err := s.consented(request); err != nil {
		return client.Failed(err)
	}
	if ctx.Value(exclusiveKey{}) == nil && s.slots.Acquire(ctx, 1) == nil {
		defer s.slots.Release(1)
	}
	for retries := 0; ; retries++ {
		if err := s.admit(ctx, request); err != nil {
			return client.Failed(err)
		}
		renewals := s.renewalCount()
		reply := send()
		denied := Denied(reply) && own && keepsCredentials(request)
		if denied && retries < throttleRetries && s.regainAccess(ctx, reply, renewals) {
			continue
		}
		if ctx.Err() != nil && (denied || reply.Err != nil) && !reply.Fatal {
			return client.Failed(stopped(ctx))
		}
		s.watchErrors(request, reply)
		if !s.backOff(reply) {
			return reply
		}
		if retries >= throttleRetries {
			if own && request.Method == "tools/call" {
				s.MarkPartial("the server kept answering HTTP 429, so its quota may be spent; scan it later, with a lower --rate")
			}
			return reply
		}
	}
}

func stopped(ctx context.Context) error {
	return fmt.Errorf("%w, as the scan ended early: %w", ErrWithheld, context.Cause(ctx))
}

// Admit applies consent, the budget, the rate limit and a dry run to a request
// that the caller sends itself, as OAuth and the conformance suite do.
// The caller passes what it then sent to Client.Observe.
func (s *Scan) Admit(ctx context.Context, request *client.Request) error {
	if err := s.consented(request); err != nil {
		return err
	}
	return s.admit(ctx, request)
}

// admit counts a request against the budget and waits for the rate limiter.
func (s *Scan) admit(ctx context.Context, request *client.Request) error {
	if ctx.Err() != nil {
		return stopped(ctx)
	}
	pause, err := s.count(request)
	if err != nil {
		return err
	}
	if pause = max(pause, s.limiter.Reserve().Delay()); clock.Sleep(ctx, pause) != nil {
		return stopped(ctx)
	}
	return nil
}

func (s *Scan) count(request *client.Request) (pause time.Duration, err error) {
	s.countMu.Lock()
	defer s.countMu.Unlock()
	if s.sent+len(s.plan) >= s.Limits.Requests {
		err = fmt.Errorf("the budget of %d requests is spent; raise --max-requests", s.Limits.Requests)
		s.stop(err)
		return 0, fmt.Errorf("%w: %w", ErrWithheld, err)
	}
	if s.DryRun && request.Probe != listingProbe {
		s.plan = append(s.plan, s.planned(request))
		return 0, ErrDryRun
	}
	s.sent++
	return time.Until(s.pausedUntil), nil
}

// backOff slows the whole scan when the server asks for that, and reports
// whether the request was turned away unread.
func (s *Scan) backOff(reply *client.Reply) (again bool) {
	again = reply.Status == http.StatusTooManyRequests
	if !again && reply.Status != http.StatusServiceUnavailable {
		return false
	}
	s.throttles.Add(1)
	pause := 250 * time.Millisecond
	if seconds, err := strconv.ParseInt(reply.Header.Get("Retry-After"), 10, 32); err == nil {
		pause = time.Duration(seconds) * time.Second
	} else if until, err := http.ParseTime(reply.Header.Get("Retry-After")); err == nil {
		pause = time.Until(until)
	}
	if pause > longestPause {
		s.stop(fmt.Errorf("the server asked for a pause of %s; scan it later, with a lower --rate", pause.Round(time.Second)))
	}
	s.countMu.Lock()
	defer s.countMu.Unlock()
	if now := time.Now(); now.After(s.pausedUntil) {
		s.limiter.SetLimit(max(s.limiter.Limit()/2, min(s.limiter.Limit(), 2)))
		s.pausedUntil = now.Add(pause)
	}
	return again
}

// ServerFailed reports whether a reply shows a server in trouble, rather than one that says no.
func ServerFailed(reply *client.Reply) bool {
	return !errors.Is(reply.Err, ErrWithheld) && (reply.Outcome == record.OutcomeTransportError ||
		reply.Status >= http.StatusInternalServerError || reply.Status == http.StatusTooManyRequests)
}

// watchErrors is the breaker. Requests that are wrong on purpose say nothing of the server's health.
func (s *Scan) watchErrors(request *client.Request, reply *client.Reply) {
	if request.Faulty || request.Anonymous || request.URL != "" {
		return
	}
	s.countMu.Lock()
	defer s.countMu.Unlock()
	s.recent = append(s.recent[max(0, len(s.recent)-breakerWindow+1):], ServerFailed(reply))
	failures := 0
	for _, failed := range s.recent {
		if failed {
			failures++
		}
	}
	if failures >= breakerFailures {
		s.stop(fmt.Errorf("%d of the last %d requests failed, so the scan stopped to spare the server", failures, len(s.recent)))
	}
}

// ResetBreaker resets the breaker, once a control call has shown that the recent failures were the probes' own.
func (s *Scan) ResetBreaker() {
	s.countMu.Lock()
	defer s.countMu.Unlock()
	s.recent = nil
}

// Sent returns how many requests were sent, and those that a dry run held back.
func (s *Scan) Sent() (int, []record.PlannedRequest) {
	s.countMu.Lock()
	defer s.countMu.Unlock()
	return s.sent, s.plan
}

// Throttles counts the times that the server asked for less.
func (s *Scan) Throttles() int { return int(s.throttles.Load()) }
