// Package process starts, signals and reaps the process tree of a stdio server.
package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// Grace is how long a process gets to leave before the next, harder, request.
const Grace = 2 * time.Second

// Options describes a server process.
type Options struct {
	// Command is the program and its arguments. No shell reads them.
	Command []string
	// Dir is the working directory. Empty means ours.
	Dir string
	// Env is set on top of our own environment.
	Env map[string]string
	// MinimalEnv passes on only what programs need in order to start, such as
	// PATH and HOME, so that our own credentials stay with us.
	MinimalEnv bool
	// Withhold names variables of ours that the server does not inherit, unless
	// they are essential. mcpvigil's own credentials are never inherited.
	Withhold []string
	// Stderr, if set, receives the server's stderr. A file is handed to the
	// server as it is, and then no tail is kept.
	Stderr io.Writer
}

// Exit is how a process ended.
type Exit struct {
	// Status is the exit status. After a signal it is 128 plus the signal's
	// number, as a shell reports it.
	Status int
	// Signal is the signal that ended the process, or zero.
	Signal syscall.Signal
}

func (e Exit) String() string {
	if e.Signal != 0 {
		return "signal: " + e.Signal.String()
	}
	return fmt.Sprintf("exit status %d", e.Status)
}

// Process is a running server. When it ends, whatever it left behind in its
// process group is ended too. Its methods are safe for concurrent use.
type Process struct {
	// Stdin is the server's input. Closing it asks the server to leave.
	Stdin io.WriteCloser
	// Stdout is the server's output. It reaches EOF once the server has ended
	// and all that it wrote is read, even if a daemon still holds the pipe.
	// Closing it gives the server a broken pipe. Its reader must close it.
	Stdout io.ReadCloser

	tree   *tree
	stderr tail
	exit   Exit
	done   chan struct{}
}

// Start runs a server. For a missing program the error is [ErrNotFound].
func Start(options Options) (*Process, error) {
	if len(options.Command) == 0 || options.Command[0] == "" {
		return nil, errors.New("no command to start")
	}
	path, err := LookPath(options)
	if err != nil {
		return nil, err
	}
	p := &Process{done: make(chan struct{})}
	started := make(chan error)
	go p.run(path, options, started)
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %q: %w", options.Command[0], err)
	}
	return p, nil
}

// run owns the process from start to end.
func (p *Process) run(path string, options Options, started chan<- error) {
	// Linux sends the parent-death signal when the starting thread ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	pipes, err := openPipes(options.Stderr)
	if err != nil {
		started <- err
		return
	}
	p.tree, err = startTree(path, options.Command, &os.ProcAttr{
		Dir: options.Dir, Env: environment(options).list(), Files: pipes.theirs[:],
	})
	pipes.closeTheirs()
	if err != nil {
		pipes.closeOurs()
		started <- err
		return
	}
	stdout, stderr := &output{pipes.ours[1]}, &output{pipes.ours[2]}
	p.Stdin, p.Stdout = pipes.ours[0], stdout
	started <- nil

	var draining sync.WaitGroup
	if stderr.file != nil {
		draining.Go(func() { p.stderr.drain(stderr, options.Stderr) })
	}
	p.exit = p.tree.wait()
	p.Stdin.Close()
	p.tree.killOrphans()
	stdout.end()
	stderr.end()
	draining.Wait()
	close(p.done)
}

// Pid returns the server's process id.
func (p *Process) Pid() int { return p.tree.pid }

// Done is closed when the server and the rest of its process group have ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for Done and says how the server ended.
func (p *Process) Wait() Exit {
	<-p.done
	return p.exit
}

// Signal sends a signal to the whole process group. Windows has no signals,
// so there any but an interrupt, which the console delivers, ends the tree.
func (p *Process) Signal(signal syscall.Signal) { p.tree.signal(signal) }

// Stop ends the server in the order that MCP asks for: it closes stdin, then
// sends SIGTERM, then SIGKILL, and allows grace between the steps.
func (p *Process) Stop(grace time.Duration) Exit {
	p.Stdin.Close()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		select {
		case <-p.done:
			return p.exit
		case <-time.After(grace):
			p.Signal(signal)
		}
	}
	return p.Wait()
}

// StderrTail returns the last few kilobytes of the server's stderr. They are
// neither redacted nor safe for a terminal.
func (p *Process) StderrTail() string { return p.stderr.String() }
