package leak_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/ruletest"
	"github.com/mcpvigil/mcpvigil/configs"
)

func TestAUsersPatternIsNeitherStoredNorQuoted(t *testing.T) {
	ex := call(`{"who":"EMP-204817"}`, "EMP-204818 reports to EMP-204817")
	findings := ruletest.RunWith(t, analyzers.Options{Target: "test", Rules: configs.Rules{Redact: []string{`EMP-\d{6}`}}}, ex)
	if kept := fmt.Sprintf("%s %s %+v", ex.Request.Raw, ex.Response.Raw, findings); strings.Contains(kept, "EMP-") || !strings.Contains(kept, "] reports to [") {
		t.Error(kept)
	}
	if got := summary(findings); got != "secret info client; secret low server" {
		t.Error(got)
	}
}
