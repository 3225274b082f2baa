// Package openfiles fits connections into the process's limit on open files.
package openfiles

import (
	"errors"
	"math"
	"net"
	"strings"
	"syscall"
)

// Shares divides the limit on open files.
type Shares struct {
	// Agents is how many connections the relay's listeners may hold. Each may
	// need a second one, to a server.
	Agents int
	// Requests is how many of those may be busy. The rest can be told so.
	Requests int
	// Admin is how many connections the admin listener may hold.
	Admin int
}

// Divide keeps part of a limit back for the store, child processes and the
// admin listener. Zero is no limit.
func Divide(limit int) Shares {
	if limit <= 0 {
		return Shares{Agents: math.MaxInt32, Requests: math.MaxInt32, Admin: math.MaxInt32}
	}
	reserve := min(max(limit/4, 32), 1024)
	agents := max((limit-reserve)/2, 8)
	return Shares{Agents: agents, Requests: agents - min(agents/8, 32), Admin: reserve / 2}
}

// Exhausted reports whether an error says that this machine, and not a peer,
// is out of files or socket buffers.
func Exhausted(err error) bool {
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOBUFS) {
		return true
	}
	// The resolver keeps only the text of its failure to open a socket.
	lookup, ok := errors.AsType[*net.DNSError](err)
	return ok && strings.Contains(lookup.Err, syscall.EMFILE.Error())
}
