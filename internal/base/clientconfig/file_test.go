package clientconfig

import (
	"os"
	"path/filepath"
	"strings"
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

func TestACommentBeforeABareCRIsRefusedWithItsCause(t *testing.T) {
	const servers = `"mcpServers": {"a": {"url": "http://127.0.0.1:1/mcp"}}`
	if _, err := Parse("mcp.json", []byte("{\r// mine\r"+servers+"\r}\r")); err == nil || !strings.Contains(err.Error(), "bare CR") {
		t.Errorf("with a comment: %v", err)
	}
	if _, err := Parse("mcp.json", []byte("{\r"+servers+"\r}\r")); err != nil {
		t.Errorf("without one: %v", err)
	}
}
