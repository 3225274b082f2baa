//go:build !linux

package outbound

import "syscall"

func limitRetransmission(_, _ string, _ syscall.RawConn) error { return nil }
