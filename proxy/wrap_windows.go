package proxy

import (
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

var caughtSignals = []os.Signal{syscall.SIGINT, syscall.SIGTERM}

func raise(syscall.Signal) {}

// clientWatch watches our parent process. A client that is killed sends no
// signal, and our stdin stays open if another of its children inherited it.
type clientWatch struct{ parent windows.Handle }

func watchClient(io.Writer) *clientWatch {
	parent, _ := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(os.Getppid()))
	return &clientWatch{parent}
}

func (c *clientWatch) vanished(bool) bool {
	if c.parent == 0 {
		return false
	}
	event, err := windows.WaitForSingleObject(c.parent, 0)
	return err == nil && event == windows.WAIT_OBJECT_0
}

func (c *clientWatch) close() {
	if c.parent != 0 {
		_ = windows.CloseHandle(c.parent)
	}
}
