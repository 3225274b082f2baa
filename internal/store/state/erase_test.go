package state

import (
	"regexp"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

func TestAnErasureLeavesTimesAndVerdictsWhole(t *testing.T) {
	type stored struct {
		Verdict    record.Verdict    `json:"verdict"`
		Comparison record.Comparison `json:"comparison"`
		Gap        record.Gap        `json:"gap"`
		Note       string            `json:"note"`
	}
	moment := time.Date(2026, 3, 1, 9, 0, 0, 471100001, time.UTC)
	e := &Erasure{Text: regexp.MustCompile(`4711|pass`)}
	got, held, err := without(e, stored{"pass", record.Comparison{Since: moment}, record.Gap{From: moment, To: moment}, "pass 4711"})
	if err != nil || !held || got.Verdict != "pass" || !got.Comparison.Since.Equal(moment) || !got.Gap.To.Equal(moment) || got.Note != Erased+" "+Erased {
		t.Errorf("got %+v, %t, %v", got, held, err)
	}
}
