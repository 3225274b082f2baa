//go:build unix

package clientsetup

import (
	"io/fs"
	"os"
	"syscall"
)

// copyOwner matters under sudo, which would otherwise lock a user out of
// their own file. Anybody else may lack the right, and has no need of it.
func copyOwner(path string, from fs.FileInfo) {
	if stat, ok := from.Sys().(*syscall.Stat_t); ok {
		_ = os.Chown(path, int(stat.Uid), int(stat.Gid))
	}
}
