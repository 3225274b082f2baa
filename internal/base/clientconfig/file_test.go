package clientconfig

import (
	"os"
	"path/filepath"
	"testing"
)

func TestIsBareEntry(t *testing.T) {
	for content, want := range map[string]bool{
		`{"url":"http://127.0.0.1:1/mcp"}`:                          true,
		"\ufeff{\"command\":\"node\",} // saved by hand":            true,
		`{"mcpServers":{"a":{"command":"node"}}}`:                   false,
		`{"url":"unrelated","mcpServers":{"a":{"command":"node"}}}`: false,
		"targets: {a: {command: [node]}}":                           false,
	} {
		path := filepath.Join(t.TempDir(), "config.json")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := IsBareEntry(path); got != want {
			t.Errorf("%s: got %v", content, got)
		}
	}
}
