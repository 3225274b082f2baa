//go:build unix

package datadir

import "golang.org/x/sys/unix"

// FreeBytes returns how much more the folder's file system takes.
func FreeBytes(dir string) (uint64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return stat.Bavail * uint64(stat.Bsize), err
}
