package inputfile

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/record"
)

func TestAFormat1ExportGivesScansTheirCalls(t *testing.T) {
	traffic, err := ReadTraffic("testdata/format1/traffic.jsonl")
	if err != nil || len(traffic) != 4 {
		t.Fatalf("got %d exchanges, %v", len(traffic), err)
	}
	call := traffic[3]
	if call.Target != "shop" || call.Method != "tools/call" || call.Name != "find" || call.Outcome != record.OutcomeOK ||
		call.Revision != "2025-06-18" || !strings.Contains(string(call.Request.Raw), `{"number":9007199254740993}`) {
		t.Errorf("got %+v", call)
	}
}

func TestFormat1SurfacesAreUnderstood(t *testing.T) {
	for _, name := range []string{"baseline.json", "discover.json"} {
		f, err := ReadSurface("testdata/format1/" + name)
		if err != nil {
			t.Fatal(err)
		}
		var tools []string
		for _, def := range f.Baseline().Definitions(record.KindTool) {
			tools = append(tools, def.Name)
		}
		text := string(f.Baseline().Encode())
		if !slices.Equal(tools, []string{"find", "refund"}) || !strings.Contains(text, "Finds an order by its number.") || !strings.Contains(text, "Find an order first.") {
			t.Errorf("%s was read as %s", name, text)
		}
	}
}

func TestANewerSchemaVersionIsRefusedUnlessAServerWroteIt(t *testing.T) {
	for text, refused := range map[string]bool{
		`{"schema_version":2,"tools":[]}`:                            true,
		`{"outcome":"ok"} {"schema_version":2,"outcome":"ok"}`:       true,
		`[{"schema_version":2,"outcome":"ok"}]`:                      true,
		`{"schema_version":1,"outcome":"ok","added":true}`:           false,
		`{"schema_version":2,"name":"a","inputSchema":{}}`:           false,
		`{"schema_version":2,"jsonrpc":"2.0","result":{"tools":[]}}`: false,
	} {
		if _, err := Decode("f", []byte(text)); (err != nil) != refused || (refused && !strings.Contains(err.Error(), "newer mcpvigil")) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
