//go:build unix

package upstream

import (
	"errors"
	"syscall"
)

const canProbe = true

// readWouldBlock reports, without blocking, that nothing can be read from a socket.
func readWouldBlock(socket uintptr) bool {
	var one [1]byte
	_, err := syscall.Read(int(socket), one[:])
	return errors.Is(err, syscall.EAGAIN)
}
