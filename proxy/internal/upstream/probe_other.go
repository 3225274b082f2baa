//go:build !unix

package upstream

// Without a read that cannot block, a stale connection cannot be told from a good one.
const canProbe = false

func readWouldBlock(uintptr) bool { return false }
