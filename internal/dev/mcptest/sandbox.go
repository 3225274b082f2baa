package mcptest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// SandboxedNode returns a program that stands in for node, for a stdio server
// that others wrote. It has no network, sees only the system's programs and the
// installed packages, and can write only to the test's temporary folders.
func SandboxedNode(t testing.TB) string {
	t.Helper()
	node, err := filepath.EvalSymlinks(Program(t, "node"))
	if err != nil {
		t.Fatal(err)
	}
	own := t.TempDir()
	work := filepath.Dir(own) // it holds each TempDir of the test
	words := []string{Program(t, "bwrap"), "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"}
	for _, path := range []string{"/usr", "/bin", "/lib", "/lib64", "/etc/passwd", filepath.Dir(filepath.Dir(node)), NodeModule(t, "")} {
		words = append(words, "--ro-bind-try", path, path)
	}
	words = append(words, "--bind", work, work, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", own, node)
	script := "#!/bin/sh\nexec"
	for _, word := range words {
		script += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	path := filepath.Join(own, "node")
	if err := os.WriteFile(path, []byte(script+` "$@"`+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}
