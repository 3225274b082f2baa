package monitor

import (
	"testing"
	"time"
)

func TestOneViewerCannotFillTheAuditLog(t *testing.T) {
	var refusals Refusals
	now, audited := time.Now(), 0
	for range refusalBurst + 7 {
		if _, admitted := refusals.admit("dev", now); admitted {
			audited++
		}
	}
	_, other := refusals.admit("qa", now)
	if skipped, later := refusals.admit("dev", now.Add(refusalEvery+time.Second)); audited != refusalBurst || !other || !later || skipped != 7 {
		t.Errorf("%d audited; another's: %t; a later one: %t, after %d skipped", audited, other, later, skipped)
	}
}
