package report

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/mcpvigil/mcpvigil/record"
)

func TestAFormat1ResultOpensWhole(t *testing.T) {
	const path = "testdata/format1/result.json"
	result, err := Read(path)
	if err != nil {
		t.Fatal(err)
	}
	if result.Verdict != record.VerdictFail || result.Trust.Score != 96 || len(result.Checks) != 105 || len(result.Findings) != 3 ||
		result.Findings[0].Waiver.Owner != "payments-team" || result.Coverage.Tools[1].Status != record.NotAllowed {
		t.Errorf("got %+v", result)
	}
	text, _ := os.ReadFile(path)
	strict := json.NewDecoder(bytes.NewReader(text))
	strict.DisallowUnknownFields()
	if err := strict.Decode(new(record.Result)); err != nil {
		t.Errorf("a member is lost: %v", err)
	}
}
