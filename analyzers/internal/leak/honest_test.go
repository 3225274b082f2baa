package leak_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/ruletest"
	"github.com/mcpvigil/mcpvigil/internal/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

func eachFile(t *testing.T, pattern string, exchange func(wire.Value) *record.Exchange) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	for _, path := range paths {
		raw, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		root, err := wire.Parse(raw)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		for _, f := range leaks(ruletest.Run(t, exchange(root))) {
			report := t.Logf
			if f.Severity.AtLeast(record.SeverityMedium) {
				report = t.Errorf
			}
			report("%s: %s %s %s", filepath.Base(path), f.Severity, f.Pointer, f.Evidence)
		}
	}
}

func TestRealCataloguesLeakNothing(t *testing.T) {
	tools := 0
	eachFile(t, mcptest.Data(t, "catalogs", "*.json"), func(root wire.Value) *record.Exchange {
		tools += root.Get("tools").Len()
		return ruletest.Tools(string(root.Get("tools").Raw()))
	})
	if tools < 1000 {
		t.Fatalf("read only %d tools", tools)
	}
}

func TestOfficialExamplesLeakNothing(t *testing.T) {
	eachFile(t, mcptest.Data(t, "mcp-schema", "*", "examples", "*", "*.json"), func(root wire.Value) *record.Exchange {
		return ruletest.Exchange(record.Revision20260728, "", string(root.Raw()))
	})
}
