package assess

import (
	"testing"

	"github.com/mcpvigil/mcpvigil/record"
)

func TestALeadCostsNoTrust(t *testing.T) {
	clean := Trust(sound())
	if lead := Trust(sound(finding("security/result-injection", record.SeverityLow))); lead.Score != clean.Score || lead.Level != clean.Level {
		t.Errorf("got %+v, want %+v", lead, clean)
	}
	if attack := Trust(sound(finding("security/result-injection", record.SeverityMedium))); attack.Score >= clean.Score {
		t.Errorf("an attack leaves the score at %d", attack.Score)
	}
}
