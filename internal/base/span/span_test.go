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

func TestTimesAreReadAsPeopleWriteThemInTheZoneOfNow(t *testing.T) {
	zone, err := Zone("Asia/Kolkata")
	if err != nil {
		t.Fatal(err)
	}
	at := func(day, hour, minute int) time.Time { return time.Date(2026, 12, day, hour, minute, 0, 0, zone) }
	now := at(30, 17, 0)
	for text, want := range map[string]time.Time{
		"16:45": at(30, 16, 45), "9:05": at(30, 9, 5), "17:30": at(29, 17, 30), "10 min": at(30, 16, 50), " 1 hour 5 minutes ago": at(30, 15, 55),
		"2 days": at(28, 17, 0), "2026-12-25 16:45": at(25, 16, 45), "2026-12-25T16:45": at(25, 16, 45), "2026-12-25T11:15Z": at(25, 16, 45),
	} {
		if got, err := Moment(text, now, -1); err != nil || !got.Equal(want) {
			t.Errorf("Moment(%q) = %v, %v", text, got, err)
		}
	}
	if got, _ := Moment("16:45", now, 1); !got.Equal(at(31, 16, 45)) {
		t.Errorf("the next 16:45 is %v", got)
	}
	if got, _ := End("17:30", at(30, 16, 0), now); !got.Equal(at(30, 17, 30)) {
		t.Errorf("from 16:00 until 17:30 ends at %v", got)
	}
	if got, _ := End("16:50", at(25, 16, 45), now); !got.Equal(at(30, 16, 50)) {
		t.Errorf("from a date until 16:50 ends at %v", got)
	}
	for _, text := range []string{"25:00", "10 months", "2026-13-01", "lunch"} {
		if _, err := Moment(text, now, -1); err == nil {
			t.Errorf("Moment(%q) succeeded", text)
		}
	}
}
