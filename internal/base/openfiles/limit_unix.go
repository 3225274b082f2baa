//go:build unix

package openfiles

import (
	"math"
	"syscall"
)

// Limit returns the limit on open files, which Go has raised to the hard one, or 0 if there is none.
func Limit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil || limit.Cur > math.MaxInt32 {
		return 0
	}
	return int(limit.Cur)
}
