package mcptest

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/mcpvigil/mcpvigil/internal/dev/bubblewrap"
)

// SandboxedNode returns a program that stands in for node, for a stdio server
// that others wrote. It has no network, sees only the system's programs and the
// installed packages, and can write only to the test's temporary folders.
func SandboxedNode(t testing.TB) string {
	t.Helper()
	Program(t, "node") // skips the test if there is none
	node, prefix, err := bubblewrap.Node()
	if err != nil {
		t.Fatal(err)
	}
	own := t.TempDir()
	work := filepath.Dir(own) // it holds each TempDir of the test
	confined := bubblewrap.Arguments([]string{prefix, NodeModule(t, "")}, "--bind", work, work)
	words := slices.Concat([]string{Program(t, "bwrap")}, confined, []string{"--chdir", own, node})
	path := filepath.Join(own, "node")
	if err := os.WriteFile(path, []byte("#!/bin/sh\nexec "+shellquote.Join(words...)+` "$@"`+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}
