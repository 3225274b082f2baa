//go:build unix

package proxy

import (
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var caughtSignals = []os.Signal{
	syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGPIPE,
}

func raise(number syscall.Signal) {
	switch number {
	case syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL:
		signal.Reset(number)
		if syscall.Kill(os.Getpid(), number) == nil {
			time.Sleep(time.Second) // Another thread may be the one to receive it.
		}
	}
}

// clientWatch tells a client that has died from one that has only finished sending.
type clientWatch struct{ stdout io.Writer }

func watchClient(stdout io.Writer) *clientWatch { return &clientWatch{stdout} }

// vanished reports whether nobody is left to read our output.
func (c *clientWatch) vanished(inputEnded bool) (gone bool) {
	file, isFile := c.stdout.(syscall.Conn)
	if !inputEnded || !isFile {
		return false
	}
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			polled := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}
			_, err := unix.Poll(polled, 0)
			gone = err == nil && polled[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
		})
	}
	return gone
}

func (*clientWatch) close() {}
