package enforce

import (
	"errors"
	"os"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
)

// The fixture's folder ignores descriptions, so only its enforcement files know of this poison.
func fixtureConfig(t *testing.T) configs.Config {
	return enforcing(t, configs.Target{Drift: configs.Drift{Ignore: []string{"/tools/*/description"}}})
}

func TestFormat1StillBlocksAndOverrides(t *testing.T) {
	config := fixtureConfig(t)
	check(os.CopyFS(config.DataDir, os.DirFS("testdata/format1")))
	g := gateFor(config)
	for name, want := range map[string]error{"poisoned": errPoisoned, "unjudged": errUnjudged, "ambiguous": errAmbiguous, "waived": nil, "approved": nil} {
		g.gives(t, name, want)
	}
	// Today's finding ids and digests must be those that the operator's decisions name.
	has(t, g.listing(tool("poisoned", hostile), tool("waived", hostile), tool("approved", hostile)), "!poisoned", "waived", "approved")

	check(os.Remove(OverridesPath(config.DataDir, "shop")))
	g.gives(t, "waived", errPoisoned)
	g.gives(t, "approved", errPoisoned)
}

func TestNewerHoldsAreRefusedAndUntouched(t *testing.T) {
	const newer = `{"tools":[],"mcpvigil_enforcement":2}`
	config := fixtureConfig(t)
	check(os.CopyFS(config.DataDir, os.DirFS("testdata/format1")))
	running, path := gateFor(config), blocksPath(config.DataDir, "shop")
	check(os.WriteFile(path, []byte(newer), 0o600))
	running.listing(tool("ambiguous", hostile))
	running.gives(t, "ambiguous", errPoisoned)
	if _, err := loadBlocks(path, nil); !errors.Is(err, baseline.ErrNewerFormat) || string(must(os.ReadFile(path))) != newer {
		t.Errorf("got %v, and the file holds %s", err, must(os.ReadFile(path)))
	}
}
