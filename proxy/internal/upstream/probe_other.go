//go:build !unix

package upstream

import "net"

// Without a way to test an idle socket, http.Transport takes every request.
const canProbe = false

func newProbe(net.Conn) func() bool { return func() bool { return false } }
