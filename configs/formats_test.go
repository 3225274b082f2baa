package configs_test

import (
	"slices"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
)

func TestWhatInitWroteInFormat1Loads(t *testing.T) {
	config, err := configs.Load("testdata/format1/init.yaml")
	if err != nil || len(config.Targets) != 4 || config.Targets["billing"].URL != "https://example.com/mcp?a=1&b=2" ||
		!slices.Equal(config.Targets["memory"].Command, []string{"npx", "-y", "@modelcontextprotocol/server-memory"}) {
		t.Errorf("got %+v, %v", config.Targets, err)
	}
}
