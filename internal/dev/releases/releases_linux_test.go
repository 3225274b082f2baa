package main

import (
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
)

func TestMain(m *testing.M) { product.Main(m) }

func TestQuickReleases(t *testing.T) {
	mcptest.Program(t, "bwrap")
	m, err := readManifest()
	if err != nil {
		t.Fatal(err)
	}
	box := sandbox{cache: t.TempDir(), nodeModules: mcptest.NodeModule(t, ""), scanner: product.Binary(t)}
	var sum tally
	var out strings.Builder
	for _, e := range m.Entries {
		if !e.Quick {
			continue
		}
		if err := sum.measure(t.Context(), &out, e, box.scan); err != nil {
			t.Fatal(err)
		}
	}
	if sum.flaws == 0 || sum.tools == 0 || sum.found < sum.flaws || sum.reached < sum.tools || sum.accused+sum.unexplained+sum.partial > 0 {
		t.Errorf("%s\n%s", sum, &out)
	}
}
