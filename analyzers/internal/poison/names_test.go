package poison_test

import (
	"fmt"
	"testing"

	"github.com/mcpvigil/mcpvigil/analyzers"
)

func TestASharedNameIsOneFindingForEachTarget(t *testing.T) {
	engines := make([]*analyzers.Engine, 200)
	for i := range engines {
		var err error
		if engines[i], err = analyzers.New(analyzers.Options{Target: fmt.Sprintf("t%03d", i), Peer: engines[0]}); err != nil {
			t.Fatal(err)
		}
	}
	ids := map[string]bool{}
	for range 2 {
		for _, engine := range engines {
			for _, f := range engine.Analyze(tools(tool("search", "Searches the index."))).Findings {
				if f.Rule == "security/tool-shadowing" {
					ids[f.ID] = true
				}
			}
		}
	}
	if len(ids) != len(engines) {
		t.Errorf("got %d findings", len(ids))
	}
}
