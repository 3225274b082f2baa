// Package mcptest holds what tests in several packages share.
package mcptest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips a test that needs something from outside. In CI it fails
// instead, so that a green run has tested everything.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("this test needs %s", what)
	}
	t.Skipf("this test needs %s; .ci/run sets it up", what)
}

// Data returns a path in the folder of public test data.
func Data(t testing.TB, path ...string) string {
	t.Helper()
	folder := os.Getenv("MCPVIGIL_TEST_DATA")
	if folder == "" {
		Missing(t, "the public data folder in MCPVIGIL_TEST_DATA")
	}
	return filepath.Join(append([]string{folder}, path...)...)
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" on PATH")
	}
	return path
}

// NodeModule returns a path under the node_modules folder that holds the
// packages of .ci/node/package.json.
func NodeModule(t testing.TB, path string) string {
	t.Helper()
	folder := os.Getenv("MCPVIGIL_TEST_NODE_MODULES")
	if folder == "" {
		Missing(t, "the packages of .ci/node/package.json in MCPVIGIL_TEST_NODE_MODULES")
	}
	return filepath.Join(folder, filepath.FromSlash(path))
}
