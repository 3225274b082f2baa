package analyzers

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestEachSecretAndMatchIsAnInstanceAndNoneShowsASecret(t *testing.T) {
	secrets := mcptest.NewSecrets(2)
	first, second := secrets.GitHub(), secrets.GitHub()
	engine, err := New(Options{Target: "shop", Rules: configs.Rules{Custom: []configs.TextRule{{ID: "custom/mark", Pattern: `TICKET-\d+|ghp_\w{12}`}}}})
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]map[string]int{
		"TICKET-1, TICKET-2 and TICKET-1":      {"custom/mark": 2},
		first + " " + second + " and " + first: {"custom/mark": 1, "leak/secret": 2},
	} {
		ex := &record.Exchange{
			Method: "tools/call", Name: "read", From: record.Client, Outcome: record.OutcomeOK, Identity: "ann",
			Request:  &record.Message{Raw: []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read"}}`)},
			Response: &record.Message{Raw: []byte(`{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"` + text + `"}]}}`)},
		}
		for _, f := range engine.Analyze(ex).Findings {
			encoded, _ := json.Marshal(f)
			if list := f.Instances.All(); len(list) != want[f.Rule] || strings.Contains(string(encoded), "ghp_"+first[4:10]) ||
				len(list) > 0 && (list[0].Caller != ex.Identity || list[0].Caller == "ann") {
				t.Errorf("got %s", encoded)
			}
			delete(want, f.Rule)
		}
		if len(want) > 0 {
			t.Errorf("%v were not found", want)
		}
	}
}
