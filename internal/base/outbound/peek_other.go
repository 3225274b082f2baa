//go:build !unix

package outbound

import "syscall"

// hasInput leaves it to net/http's reader to notice a closed connection.
func hasInput(syscall.RawConn) bool { return false }
