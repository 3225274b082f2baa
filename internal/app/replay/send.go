package replay

import (
	"net/http"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpvigil/mcpvigil/internal/judge/resultdiff"
	"github.com/mcpvigil/mcpvigil/internal/mcp/toolcall"
	"github.com/mcpvigil/mcpvigil/record"
)

// maxUnanswered is how many calls of a tool in a row may go unanswered before the rest are spared.
const maxUnanswered = 3

// side is the candidate or the control.
type side struct {
	toolcall.Session

	mu sync.Mutex
	// written holds the answer to each write, which is sent once.
	written    map[*recorded]*answer
	unanswered map[*tool]int
}

func newSide(session toolcall.Session) *side {
	return &side{Session: session, written: map[*recorded]*answer{}, unanswered: map[*tool]int{}}
}

// answer is how one side answered a call, once.
type answer struct {
	toolcall.Reply
	at   time.Time
	conn int
	// ids maps the recorded ids among the arguments to those that were sent.
	ids map[string]string
	// unmet names a tool whose result the call needed, and did not get.
	unmet string
	// comparable is Result, redacted if the recorded result is.
	comparable resultdiff.Result
}

func (a *answer) ok() bool { return !a.Untested && a.Outcome == record.OutcomeOK }

var credentialWords = regexp.MustCompile(`(?i)\bunauthori[sz]ed\b|\bunauthenticated\b|\bnot authenticated\b|\b(?:invalid|expired|missing|bad)[ _](?:access[ _])?(?:token|credentials|api[ _]key)\b|` +
	`\b(?:access token|credentials|api key) (?:has |have |is )?(?:expired|invalid|revoked)\b|^(?:error: )?token (?:has )?expired`)

// refused reports whether the replay's own credentials were turned down.
func (a *answer) refused() bool {
	return a.Status == http.StatusUnauthorized || a.Status == http.StatusForbidden || credentialWords.MatchString(a.Failure)
}

// silent reports whether the server itself gave no answer.
func (a *answer) silent() bool {
	return a.Outcome == record.OutcomeTransportError && a.Status != http.StatusInternalServerError
}

// send sends a call after those that it depends on, with the ids that they gave.
// A read is sent afresh for that, since a cursor may work only once.
func (s *side) send(conn int, r *recorded, needs []dependency) *answer {
	s.mu.Lock()
	earlier := s.written[r]
	s.mu.Unlock()
	if earlier != nil {
		return earlier
	}
	a := &answer{conn: conn}
	sources := map[*recorded]*answer{}
	// The id that a read shows in the old one's place, or the old id of what could not be made, may be anyone's object.
	astray := false
	for _, need := range needs {
		if need.replayable && sources[need.source] == nil {
			sources[need.source] = s.send(conn, need.source, need.needs)
		}
		if source := sources[need.source]; source == nil || !source.ok() {
			a.unmet = need.source.tool.name
			astray = astray || (source != nil && need.source.tool.Writes)
		} else if id := counterpart(need.id, need.source.result(), source.comparable); id != need.id {
			astray = astray || !need.source.tool.Writes
			if a.ids == nil {
				a.ids = map[string]string{}
			}
			a.ids[need.id] = id
		}
	}
	a.at = time.Now()
	if astray && r.tool.Writes {
		a.Reply = toolcall.Reply{Untested: true, Failure: "it would write to another object than the recorded call did"}
	} else {
		a.Reply = s.Call(conn, r.tool.name, substitute(r.arguments, a.ids))
	}
	a.comparable = resultdiff.Result{Value: a.Result, At: a.at}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.tool.Writes {
		s.written[r] = a
	}
	if s.unanswered[r.tool]++; a.Untested || a.Outcome != record.OutcomeTransportError {
		s.unanswered[r.tool] = 0
	}
	return a
}

func (s *side) spares(t *tool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unanswered[t] >= maxUnanswered
}

// sendSample sends each call once. With writes among them they go one at a time, in the recorded order.
func (r *run) sendSample() {
	calls := slices.Clone(r.calls)
	var workers errgroup.Group
	workers.SetLimit(r.concurrency())
	if r.writes.replayed {
		slices.SortFunc(calls, func(a, b *call) int { return a.position - b.position })
	}
	var done atomic.Int64
	for _, c := range calls {
		workers.Go(func() error {
			switch {
			case r.stopped() != nil:
				c.skipped = endedEarly
			case r.candidate.spares(c.tool):
				c.skipped = "the tool's last calls got no answer"
			default:
				r.sendFirst(c)
			}
			r.progress("replaying", firstPass*float64(done.Add(1))/float64(len(calls)))
			return nil
		})
	}
	_ = workers.Wait() // no worker fails
}

func (r *run) sendFirst(c *call) {
	if r.control != nil {
		c.before = append(c.before, r.control.send(0, c.recorded, c.needs))
	} else {
		c.before = append(c.before, c.answer())
	}
	c.after = append(c.after, r.sendToCandidate(0, c))
	if c.before[0].ok() && c.after[0].ok() {
		c.raw = [][]resultdiff.Difference{r.compare(c.before[0], c.after[0])}
	}
}
