package fleet

import (
	"sync"
	"time"
)

// settleWait is how long a first listing waits for the fleet's word on it.
const settleWait = 5 * time.Second

// rounds lets others wait until the data folder's files are in step with the fleet's.
type rounds struct {
	wake chan struct{}

	mu    sync.Mutex
	asked chan struct{} // those who wait for a round that has yet to begin
	// owed are those whom a round has failed. It belongs to the goroutine that runs them.
	owed []chan struct{}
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
		const maxOwed = 64 // older ones have given up
		r.owed, r.asked = append(r.owed[max(len(r.owed)-maxOwed, 0):], r.asked), nil
	}
	r.mu.Unlock()
	if round() {
		for _, waiting := range r.owed {
			close(waiting)
		}
		r.owed = nil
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
