package fleet

import (
	"sync"
	"time"
)

// settleWait is how long a first listing waits to learn whether the fleet adopts it.
const settleWait = 5 * time.Second

// rounds lets others wait until the data folder's files are in step with the fleet's.
type rounds struct {
	wake chan struct{}

	mu    sync.Mutex
	asked chan struct{} // those who wait for a round that has yet to begin
	// waiting are those whose round failed, and who wait for the next. It belongs to the goroutine that runs them.
	waiting []chan struct{}
}

func (r *rounds) start() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *rounds) ask() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.asked == nil {
		r.asked = make(chan struct{})
	}
	r.start()
	return r.asked
}

// run holds back those who ask meanwhile, since the round may have passed their file.
func (r *rounds) run(round func() (inStep bool)) {
	r.mu.Lock()
	if r.asked != nil {
		const maxWaiting = 64 // older ones have given up
		r.waiting, r.asked = append(r.waiting[max(len(r.waiting)-maxWaiting, 0):], r.asked), nil
	}
	r.mu.Unlock()
	if round() {
		for _, done := range r.waiting {
			close(done)
		}
		r.waiting = nil
	}
}

// Settle offers the fleet what has just been learnt here, and reports whether
// the baselines are now the fleet's. Another replica may have been first.
func (m *Member) Settle() bool {
	if !m.broker.conn.IsConnected() {
		return false
	}
	select {
	case <-m.decisions.rounds.ask():
		return true
	case <-time.After(settleWait):
		return false
	}
}
