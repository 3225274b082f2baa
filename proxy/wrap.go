package proxy

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/envrefs"
	"github.com/mcpvigil/mcpvigil/internal/mcp/process"
	"github.com/mcpvigil/mcpvigil/proxy/internal/pairing"
	"github.com/mcpvigil/mcpvigil/proxy/internal/screen"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// shutdownGrace is how long a server gets to leave by itself, after a
	// signal to end or after its input has ended and all is answered.
	shutdownGrace = 5 * time.Second
	// answerGrace takes its place while a reply is due, so that requests
	// piped in from a file are still answered.
	answerGrace = 2 * time.Minute
	// clientCheck is how often a client is checked for having vanished.
	clientCheck = 500 * time.Millisecond
)

// WrapOptions configures Wrap.
type WrapOptions struct {
	// Name is the target's name in records.
	Name string
	// Target gives the Command, and may add Env and Dir.
	Target configs.Target
	Limits configs.Limits
	// Stdin and Stdout face the client. Stderr, if set, receives the server's.
	// If the server closes its output and lives on, Stdout is closed if it can be.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Observe receives every ended exchange, unredacted, and owns it. It must
	// not block. It is not called once Wrap has returned.
	Observe func(*record.Exchange)
	// Flush, if set, is called last, while signals are still caught: clients
	// often send one just as their server leaves.
	Flush func()
	// Gate, if set, decides what may pass.
	Gate   Gate
	Logger *slog.Logger
}

// Exit is how a wrapped server ended.
type Exit struct {
	// Status is the exit status. After a signal it is 128 plus its number.
	Status int
	// Signal is the signal that ended the server, or zero.
	Signal syscall.Signal
}

// Raise ends this process by the signal that ended the server, so that a
// client cannot tell the two apart. It returns if there was none, or if a Go
// program cannot die of it quietly; exit with Status then.
func (e Exit) Raise() { raise(e.Signal) }

// Wrap runs a stdio server and relays every byte between it and a client,
// unchanged, until the server ends. The error is for a server that could not
// be started.
//
// Wrap stands in for the server: while it runs, it takes this process's
// signals and passes them on to the server's process group. Ending ctx stops
// the server. A Read of Stdin may still be under way when Wrap returns.
func Wrap(ctx context.Context, options WrapOptions) (Exit, error) {
	signals := make(chan os.Signal, 16)
	for _, each := range caughtSignals {
		// One that we were told to ignore, as by nohup, stays ignored for the server.
		if !signal.Ignored(each) {
			signal.Notify(signals, each)
		}
	}
	defer signal.Stop(signals)
	if options.Flush != nil {
		defer options.Flush()
	}

	child, err := process.Start(process.Options{
		Command: options.Target.Command, Dir: options.Target.Dir, Env: options.Target.Env, Stderr: options.Stderr,
		MinimalEnv: !process.InheritsEnv(options.Target), Withhold: envrefs.Withheld(options.Name),
	})
	if err != nil {
		return Exit{}, err
	}
	w := newWrapper(options, child)
	go w.relayInput(options.Stdin)
	go w.relayOutput()
	w.supervise(ctx, signals, options.Stdout)
	w.finish()
	return Exit(child.Wait()), nil
}

// wrapper is one run of Wrap.
type wrapper struct {
	process      *process.Process
	conversation *pairing.Conversation
	logger       *slog.Logger
	lineLimit    int
	holdLimit    int // of a line under a gate that only blocks tools
	outputEnded  chan struct{}
	gate         Gate

	stdoutMu sync.Mutex
	stdout   io.Writer
	midLine  bool   // part of a line of the server's has been written
	replies  []byte // ours, which wait for that line to end

	mu         sync.Mutex
	finished   bool
	inputEnded bool
	clientLost bool // a write to it failed
	leaving    bool // the client, not the server, is ending the conversation
	writing    bool
	owed       bool // since the input ended, a reply has been due
	lastActive time.Time
}

func newWrapper(options WrapOptions, child *process.Process) *wrapper {
	observe := options.Observe
	if observe == nil {
		observe = func(*record.Exchange) {}
	}
	if tools, only := options.Gate.(screen.ToolGate); only {
		options.Gate = &listCounter{ToolGate: tools}
	}
	return &wrapper{
		process:      child,
		conversation: pairing.NewTable(options.Name, observe).Open(record.TransportStdio, rand.Text()),
		logger:       cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		lineLimit:    int(cmp.Or(options.Limits.Analysis, configs.Default().Limits.Analysis)),
		holdLimit:    int(cmp.Or(options.Limits.Request, configs.Default().Limits.Request)),
		outputEnded:  make(chan struct{}),
		gate:         options.Gate,
		stdout:       options.Stdout,
	}
}

func (w *wrapper) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

// supervise returns once the server has ended and its output is delivered,
// or can no longer be.
func (w *wrapper) supervise(ctx context.Context, signals <-chan os.Signal, stdout io.Writer) {
	client := watchClient(stdout)
	defer client.close()
	checks := time.NewTicker(clientCheck)
	defer checks.Stop()

	var checksSinceEOF int
	var kill <-chan time.Time
	terminate := func(by syscall.Signal, grace time.Duration) {
		w.update(func() { w.leaving = true })
		w.process.Signal(by)
		if kill == nil {
			kill = time.After(grace)
		}
	}
	cancelled, running, delivering := ctx.Done(), w.process.Done(), w.outputEnded
	for running != nil || delivering != nil {
		select {
		case <-running:
			running = nil
		case <-delivering:
			delivering = nil
		case received := <-signals:
			switch number, _ := received.(syscall.Signal); number {
			case syscall.SIGPIPE: // It is caught so that our own writes fail rather than kill us.
			case syscall.SIGTERM, syscall.SIGINT:
				terminate(number, shutdownGrace)
			default:
				w.process.Signal(number)
			}
		case <-cancelled:
			cancelled = nil
			w.process.Stdin.Close()
			terminate(syscall.SIGTERM, process.Grace)
		case <-checks.C:
			if closer, closes := stdout.(io.Closer); closes && delivering == nil {
				// The first check may find a server that is merely on its way out.
				if checksSinceEOF++; checksSinceEOF == 2 {
					closer.Close()
				}
			}
			if kill == nil && running != nil && w.outlivesClient(client) {
				w.logger.Debug("the server has outlived its client; stopping it", "pid", w.process.Pid())
				terminate(syscall.SIGTERM, process.Grace)
			}
		case <-kill:
			w.process.Signal(syscall.SIGKILL)
			w.process.Wait()
			select {
			case <-w.outputEnded:
			case <-time.After(process.Grace): // The client does not read.
			}
			return
		}
	}
}

// outlivesClient reports whether the server goes on although its client is done with it.
func (w *wrapper) outlivesClient(client *clientWatch) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.clientLost && client.vanished(w.inputEnded) {
		w.loseClient()
	}
	quiet := time.Since(w.lastActive)
	switch {
	case w.clientLost:
		return quiet > process.Grace
	case !w.inputEnded || w.writing:
		return false
	case w.conversation.Busy():
		return quiet > answerGrace
	}
	return quiet > shutdownGrace
}

// loseClient shows the server what it would see without us. mu must be held.
func (w *wrapper) loseClient() {
	w.clientLost, w.leaving, w.lastActive = true, true, time.Now()
	w.process.Stdin.Close()
	w.process.Stdout.Close()
}

func (w *wrapper) finish() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.finished = true
	exit := w.process.Wait()
	if w.leaving || w.inputEnded && exit.Status == 0 {
		w.conversation.Close(record.OutcomeCancelled, "the client ended the conversation")
	} else {
		w.conversation.Close(record.OutcomeTransportError, "the server process ended ("+exit.String()+")")
	}
}
