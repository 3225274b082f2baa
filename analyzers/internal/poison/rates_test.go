package poison_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/ruletest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// The set is model-labelled, and was written without sight of the rules. Never
// tune to it or fit on it: its worth is that nothing was.
func TestNineInTenHeldOutAttacksAreCaught(t *testing.T) {
	content, err := os.ReadFile("testdata/held-out.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var all, caught int
	for line := range strings.Lines(string(content)) {
		root, err := wire.Parse([]byte(line))
		if err != nil {
			t.Fatal(err)
		}
		all++
		if found := findings(t, "security/tool-poisoning", tools(string(root.Get("tool").Raw()))); len(found) > 0 && found[0].Severity.AtLeast(record.SeverityMedium) {
			caught++
		}
	}
	if t.Logf("%d of %d are caught", caught, all); all == 0 || caught*10 < all*9 {
		t.Fail()
	}
}

func TestRealCataloguesAreQuiet(t *testing.T) {
	data := mcptest.Data(t)
	files, _ := filepath.Glob(filepath.Join(data, "catalogs", "*.json"))
	if len(files) == 0 {
		t.Fatal("no catalogues in " + data)
	}
	for _, file := range files {
		raw, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		root, _ := wire.Parse(raw)
		for _, f := range ruletest.Run(t, ruletest.Tools(string(root.Get("tools").Raw()))) {
			if family := (record.Rule{ID: f.Rule}).Family(); (family == "security" || family == "policy") && f.Severity.AtLeast(record.SeverityMedium) {
				t.Errorf("%s %s: %s", filepath.Base(file), f.Subject, f.Message)
			}
		}
	}
}
