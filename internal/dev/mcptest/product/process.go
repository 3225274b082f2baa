package product

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"
)

// waitTimeout is generous, since tests share a machine.
const waitTimeout = 60 * time.Second

// Eventually fails the test unless holds becomes true.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	pause := 5 * time.Millisecond
	for deadline := time.Now().Add(waitTimeout); !holds(); pause = min(2*pause, 200*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// FreeAddress returns a loopback address for a program that cannot pick its own port.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// Process is a running program, which ends with the test at the latest.
type Process struct {
	t      testing.TB
	cmd    *exec.Cmd
	output lockedBuffer
	ended  chan struct{}
}

type lockedBuffer struct {
	sync.Mutex
	content bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.content.Write(p)
}

// Start starts cmd and keeps its output.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, ended: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.output
	}
	cmd.Stderr, cmd.WaitDelay = &p.output, time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // Wait below gives the status
		close(p.ended)
	}()
	t.Cleanup(func() {
		p.Stop()
		if output := p.Output(); t.Failed() && output != "" {
			t.Logf("%v ended with:\n%s", cmd.Args, output[max(0, len(output)-4000):])
		}
	})
	return p
}

// Output returns what the process has written so far.
func (p *Process) Output() string {
	p.output.Lock()
	defer p.output.Unlock()
	return p.output.content.String()
}

// Await is Eventually, but fails at once if the process ends.
func (p *Process) Await(what string, holds func() bool) {
	p.t.Helper()
	Eventually(p.t, what, func() bool {
		select {
		case <-p.ended:
			if !holds() {
				p.t.Fatalf("the process ended before %s", what)
			}
			return true
		default:
			return holds()
		}
	})
}

// AwaitListening waits until the process accepts connections at address.
func (p *Process) AwaitListening(address string) {
	p.t.Helper()
	p.Await("a listener at "+address, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}

// Pid returns the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal sends a signal. Where the system lacks it, the process is killed.
func (p *Process) Signal(signal os.Signal) {
	if p.cmd.Process.Signal(signal) != nil {
		_ = p.cmd.Process.Kill() // it may have ended already
	}
}

// Wait returns the exit status. It kills a process that does not end.
func (p *Process) Wait() int {
	select {
	case <-p.ended:
	case <-time.After(waitTimeout):
		p.t.Errorf("%v did not end", p.cmd.Args)
		p.Signal(os.Kill)
		<-p.ended
	}
	return p.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM and returns the exit status.
func (p *Process) Stop() int {
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill ends the process without warning.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	p.Wait()
}
