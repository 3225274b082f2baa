package assess

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpvigil/mcpvigil/record"
)

func TestFormat1WaiversAreUnderstood(t *testing.T) {
	want := []Waiver{{
		record.Waiver{Owner: "payments-team", Reason: "The fixtures hold revoked keys.", Expires: time.Date(2226, 3, 31, 23, 59, 59, 0, time.UTC)},
		Selector{Rule: "leak/*", Target: "shop", Subject: "find"},
	}, {
		record.Waiver{Owner: "ops", Reason: "A fix is on its way.", Expires: time.Date(2226, 3, 31, 12, 0, 0, 0, time.UTC)},
		Selector{ID: "968144fb046a6cbf"},
	}}
	got, err := ReadWaivers("testdata/format1/waivers.yaml")
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
