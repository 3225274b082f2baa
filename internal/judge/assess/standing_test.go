package assess

import (
	"testing"

	"github.com/mcpvigil/mcpvigil/record"
)

func TestARunThatEndedEarlyDoesNotStandAsAPass(t *testing.T) {
	result := &record.Result{Checks: []record.Check{{Status: record.StatusPassed}}}
	result.Verdict = record.VerdictPass
	if got := Standing(result); got != record.StandingPass {
		t.Errorf("a whole run: %s", got)
	}
	result.Partial = "the token expired"
	if got := Standing(result); got != record.StandingPartial {
		t.Errorf("a partial run: %s", got)
	}
}
