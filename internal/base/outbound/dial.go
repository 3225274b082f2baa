package outbound

import (
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	// DialTimeout bounds connecting, and again the TLS handshake.
	DialTimeout = 10 * time.Second
	// MaxAge is how long a connection is given new requests. A busy one would
	// otherwise never follow a changed DNS answer or a renewed certificate.
	MaxAge = 30 * time.Second
	// MaxIdle is how many idle connections are kept to one server.
	MaxIdle = 256
	// MaxHeader bounds the head of a reply.
	MaxHeader = 1 << 20
	// DefaultIdle is how long an HTTP/1.1 connection is kept without a hint.
	// Common servers wait at least 2 s.
	DefaultIdle = time.Second

	// deadPeerTimeout is how long a peer may acknowledge nothing.
	deadPeerTimeout = time.Minute
)

// Dialer returns a dialer whose connections fail when the peer has vanished.
func Dialer() *net.Dialer {
	const probeInterval = 15 * time.Second
	return &net.Dialer{
		Timeout: DialTimeout, Control: limitRetransmission,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: probeInterval, Interval: probeInterval, Count: int(deadPeerTimeout/probeInterval) - 1},
	}
}

// IdleTime says how long an HTTP/1.1 connection may wait after a reply with
// this header. A server that closes it just as we write fails a call that we
// must not resend, so we close first: its Keep-Alive hint, less a margin.
func IdleTime(header http.Header) time.Duration {
	for _, line := range header["Keep-Alive"] {
		_, hint, _ := strings.Cut(strings.ToLower(line), "timeout=")
		hint, _, _ = strings.Cut(hint, ",")
		if seconds, err := strconv.ParseUint(strings.Trim(hint, "\" \t"), 10, 16); err == nil {
			offered := time.Duration(seconds) * time.Second
			return min(max(offered-time.Second, offered/2), MaxAge)
		}
	}
	return DefaultIdle
}
