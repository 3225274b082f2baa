//go:build unix

package upstream

import (
	"errors"
	"net"
	"syscall"
)

const canProbe = true

// newProbe returns a test, which never blocks, that nothing can be read from
// an idle socket. Bytes or an end there mean that the server has given it up.
func newProbe(socket net.Conn) func() bool {
	tcp, _ := socket.(*net.TCPConn)
	raw, err := tcp.SyscallConn()
	if err != nil {
		return func() bool { return false }
	}
	var one [1]byte
	var readErr error
	read := func(fd uintptr) bool {
		_, readErr = syscall.Read(int(fd), one[:])
		return true
	}
	return func() bool { return raw.Read(read) == nil && errors.Is(readErr, syscall.EAGAIN) }
}
