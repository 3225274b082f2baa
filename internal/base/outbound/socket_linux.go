package outbound

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// limitRetransmission covers what TCP keep-alives do not: a request written to
// a vanished peer, which Linux would retransmit for 15 minutes.
func limitRetransmission(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(deadPeerTimeout.Milliseconds())) // some sandboxes lack it
	})
}
