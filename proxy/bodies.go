package proxy

import (
	"errors"
	"net/http"
	"time"
)

// bodyTimeout is how long a request's body may pause, as in nginx.
const bodyTimeout = time.Minute

var (
	errNoMemory    = errors.New("too many large requests are in flight for mcpvigil's memory budget (limits.memory); try again shortly")
	errBodyStalled = errors.New("the request's body stalled for a minute")
)

// hold counts bytes of a body against the memory budget until its reply ends,
// and reports whether they fit. The first smallBody bytes always do.
func (f *inflight) hold(size int) bool {
	held := f.held.Add(int64(size))
	charged := min(int64(size), held-smallBody)
	return charged <= 0 || f.route.table.Frames.Add(charged)
}

// holdsAlone reports whether no other large message of the target is in flight.
// Such a request would never fit later, so limits.request alone decides on it.
func (f *inflight) holdsAlone() bool { return f.route.table.Frames.Held() <= f.held.Load() }

func (f *inflight) releaseBody() {
	if charged := f.held.Load() - smallBody; charged > 0 {
		f.route.table.Frames.Release(charged)
	}
}

// readAgent reads the request's body, and notes since when it waits, for stopStalled.
func (f *inflight) readAgent(p []byte) (int, error) {
	f.waitingSince.Store(time.Now().UnixNano())
	defer f.waitingSince.Store(0)
	return f.r.Body.Read(p)
}

type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(p []byte) (int, error) { return read(p) }

// stopStalled ends the requests whose bodies have stopped coming. Looking now
// and then saves every call the cost of a deadline.
func (set *inflightSet) stopStalled(now time.Time) {
	set.mu.Lock()
	defer set.mu.Unlock()
	for f := range set.open {
		// A reply that streams meanwhile shows that the call is alive.
		if since := f.waitingSince.Load(); since != 0 && now.Sub(time.Unix(0, since)) > bodyTimeout && !f.streaming.Load() {
			f.cancel(errBodyStalled)
			_ = http.NewResponseController(f.w).SetReadDeadline(time.Now()) // an embedder's writer may have none
		}
	}
}
