//go:build !unix

package openfiles

// Limit returns 0, as this system sets no limit on open files.
func Limit() int { return 0 }
