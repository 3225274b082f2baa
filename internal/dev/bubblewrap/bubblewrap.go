// Package bubblewrap confines servers that others wrote, for tests and measurements.
package bubblewrap

import (
	"os/exec"
	"path/filepath"
	"slices"
)

// Arguments returns bwrap's arguments for a sandbox whose only network is its
// own loopback. It shows the system's programs and the readOnly paths that
// exist. Nothing can be written but what mounts, further arguments, bind.
func Arguments(readOnly []string, mounts ...string) []string {
	arguments := []string{"--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"}
	for _, path := range slices.Concat([]string{"/usr", "/bin", "/lib", "/lib64", "/etc/passwd"}, readOnly) {
		arguments = append(arguments, "--ro-bind-try", path, path)
	}
	return slices.Concat(arguments, mounts, []string{"--remount-ro", "/dev", "--remount-ro", "/"})
}

// Node returns the real path of node, and the folder that holds its bin, lib and include.
func Node() (program, prefix string, err error) {
	if program, err = exec.LookPath("node"); err != nil {
		return "", "", err
	}
	program, err = filepath.EvalSymlinks(program)
	return program, filepath.Dir(filepath.Dir(program)), err
}
