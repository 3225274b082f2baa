package span

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // a browser names its zone, and a container may have no zone files
)

var (
	dateLayouts = []string{
		time.RFC3339Nano, "2006-01-02T15:04Z07:00", "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04",
		time.DateTime, "2006-01-02 15:04", time.DateOnly,
	}
	clockLayouts = []string{"15:04", time.TimeOnly}
)

// Moment reads a date, a time, or a span that is counted from now: backwards if
// direction is -1, forwards if it is 1. A time of day is the nearest in that
// direction. What names no zone is in that of now.
func Moment(text string, now time.Time, direction time.Duration) (time.Time, error) {
	text = strings.TrimSpace(text)
	length := text
	if direction < 0 {
		length = strings.TrimSuffix(text, " ago")
	}
	if length, err := Parse(length); err == nil {
		return now.Add(direction * length), nil
	}
	if moment, found := parseAny(dateLayouts, text, now); found {
		return moment, nil
	}
	if clock, found := parseAny(clockLayouts, text, now); found {
		onDay := func(offset int) time.Time {
			return time.Date(now.Year(), now.Month(), now.Day()+offset, clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), now.Location())
		}
		if onDay(0).Compare(now) == -int(direction) {
			return onDay(int(direction)), nil
		}
		return onDay(0), nil
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write one like 15m, 7d, 16:45, 2027-01-31 16:45 or 2027-01-31T09:00:00Z", text)
}

// End is Moment for the end of a past range that starts at since, which may be
// zero. A time of day that would come before the start is the next one instead.
func End(text string, since, now time.Time) (time.Time, error) {
	end, err := Moment(text, now, -1)
	if _, isClock := parseAny(clockLayouts, strings.TrimSpace(text), now); isClock && end.Before(since) {
		return Moment(text, since.In(now.Location()), 1)
	}
	return end, err
}

func parseAny(layouts []string, text string, now time.Time) (time.Time, bool) {
	for _, layout := range layouts {
		if moment, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return moment, true
		}
	}
	return time.Time{}, false
}

// Zone reads a zone's IANA name, or an offset from UTC.
func Zone(text string) (*time.Location, error) {
	if offset, err := time.Parse("Z07:00", text); err == nil {
		_, seconds := offset.Zone()
		return time.FixedZone(text, seconds), nil
	}
	zone, err := time.LoadLocation(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not a time zone; write one like Europe/Berlin, UTC or +01:00", text)
	}
	return zone, nil
}
