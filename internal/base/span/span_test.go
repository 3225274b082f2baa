package span

import (
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, "90s": 90 * time.Second, "7d": 168 * time.Hour, "1d12h": 36 * time.Hour, "2w": 336 * time.Hour} {
		if got, err := Parse(text); err != nil || got != want {
			t.Errorf("Parse(%q) = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "30", "-1h", "1dx", "soon"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) succeeded", text)
		}
	}
}

func TestMoment(t *testing.T) {
	now := time.Date(2027, 1, 10, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Time{"2d": now.AddDate(0, 0, -2), "2027-01-31": now.AddDate(0, 0, 21), "2027-01-10T01:00:00+01:00": now} {
		if got, err := Moment(text, now, -1); err != nil || !got.Equal(want) {
			t.Errorf("Moment(%q) = %v, %v", text, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"90s", "1.5d", "2w", "1d12h", "-1h", "9999w2000000h"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if length, err := Parse(text); err == nil && length < 0 {
			t.Fatalf("%q lasts %v", text, length)
		}
	})
}
