// Package e2e tests the built binary as its users run it.
package e2e

import (
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
)

func TestMain(m *testing.M) { product.Main(m) }

func mustContain(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.2000q", part, text)
		}
	}
}

func mustEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func mustLack(t *testing.T, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Errorf("%q is in %.2000q", part, text)
	}
}
