package pipeline

import (
	"context"
	"time"
)

// worker runs a job some time after it is asked to, so that one wake-up of
// its goroutine serves many exchanges and an idle one costs nothing.
type worker struct {
	soon, now chan struct{}
	awaited   chan chan struct{}
	quit      context.CancelFunc
	done      chan struct{}
}

func newWorker() *worker {
	return &worker{
		soon: make(chan struct{}, 1), now: make(chan struct{}, 1),
		awaited: make(chan chan struct{}), done: make(chan struct{}),
	}
}

func (w *worker) start(gather time.Duration, job func()) {
	var ctx context.Context
	ctx, w.quit = context.WithCancel(context.Background())
	go w.run(ctx, gather, job)
}

func (w *worker) run(ctx context.Context, gather time.Duration, job func()) {
	defer close(w.done)
	var due <-chan time.Time
	for {
		select {
		case <-w.soon:
			if due == nil {
				due = time.After(gather)
			}
		case <-due:
			due = nil
			job()
		case <-w.now:
			job()
		case finished := <-w.awaited:
			job()
			close(finished)
		case <-ctx.Done():
			job()
			return
		}
	}
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// settle runs the job once more and waits for it.
func (w *worker) settle(ctx context.Context) {
	finished := make(chan struct{})
	select {
	case w.awaited <- finished:
		select {
		case <-finished:
		case <-ctx.Done():
		}
	case <-w.done:
	case <-ctx.Done():
	}
}

// stop runs the job a last time.
func (w *worker) stop(ctx context.Context) error {
	w.quit()
	select {
	case <-w.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
