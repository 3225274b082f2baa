//go:build unix

package process

import (
	"errors"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

// tree is a server and its descendants: a process group that the server leads.
type tree struct {
	pid    int
	leader *os.Process
	// released is set once the group's id may belong to somebody else.
	released atomic.Bool
}

func startTree(path string, command []string, attributes *os.ProcAttr) (*tree, error) {
	attributes.Sys = groupAttributes()
	leader, err := os.StartProcess(path, command, attributes)
	if errors.Is(err, syscall.ENOEXEC) {
		// Like execvp, give a script without a #! line to the shell.
		leader, err = os.StartProcess("/bin/sh", append([]string{"sh", path}, command[1:]...), attributes)
	}
	if errors.Is(err, syscall.ENOENT) {
		return nil, errors.New("the interpreter or loader that it names does not exist")
	}
	if err != nil {
		return nil, err
	}
	return &tree{pid: leader.Pid, leader: leader}, nil
}

func (t *tree) wait() Exit {
	state, err := t.leader.Wait()
	if err != nil {
		return Exit{Status: 1}
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return Exit{Status: 128 + int(status.Signal()), Signal: status.Signal()}
	}
	return Exit{Status: state.ExitCode()}
}

func (t *tree) signal(signal syscall.Signal) {
	if t.released.Load() {
		return
	}
	if syscall.Kill(-t.pid, signal) != nil {
		_ = t.leader.Signal(signal) // It has moved to another group.
	}
}

// killOrphans ends what the leader left behind.
func (t *tree) killOrphans() {
	defer t.released.Store(true)
	if syscall.Kill(-t.pid, syscall.SIGTERM) != nil {
		return
	}
	for deadline := time.Now().Add(Grace); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		// If we are a container's first process, orphans are ours to reap.
		_, _ = syscall.Wait4(-t.pid, nil, syscall.WNOHANG, nil)
		if syscall.Kill(-t.pid, 0) != nil {
			return
		}
	}
	_ = syscall.Kill(-t.pid, syscall.SIGKILL)
}

// readBuffered reads what a pipe already holds, and calls an empty pipe ended.
func readBuffered(pipe *os.File, buffer []byte) (n int, err error) {
	raw, err := pipe.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buffer) })
	}
	if err != nil || n <= 0 {
		return 0, io.EOF
	}
	return n, nil
}
