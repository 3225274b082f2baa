//go:build unix

package outbound

import (
	"errors"
	"syscall"
)

// hasInput reports, without blocking, that bytes or an end wait on a socket.
func hasInput(socket syscall.RawConn) bool {
	var err error
	closed := socket.Control(func(fd uintptr) { _, _, err = syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK) })
	return closed != nil || !errors.Is(err, syscall.EAGAIN)
}
