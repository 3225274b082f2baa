// Package span reads lengths of time as people write them.
package span

import (
	"fmt"
	"regexp"
	"strconv"
	"time"
)

var leadingDays = regexp.MustCompile(`^(\d{1,4})([dw])(.*)$`)

// Parse is time.ParseDuration with days and weeks, and without negative spans.
func Parse(text string) (time.Duration, error) {
	var whole time.Duration
	rest := text
	if match := leadingDays.FindStringSubmatch(text); match != nil {
		days, _ := strconv.Atoi(match[1]) // the pattern admits only short numbers
		if match[2] == "w" {
			days *= 7
		}
		if whole, rest = time.Duration(days)*24*time.Hour, match[3]; rest == "" {
			return whole, nil
		}
	}
	part, err := time.ParseDuration(rest)
	if err != nil || part < 0 || whole+part < 0 {
		return 0, fmt.Errorf("%q is not a length of time; write one like 30s, 15m, 24h or 7d", text)
	}
	return whole + part, nil
}

// Moment reads a date, an RFC 3339 time, or a span that is counted from now:
// backwards if direction is -1, forwards if it is 1.
func Moment(text string, now time.Time, direction time.Duration) (time.Time, error) {
	if length, err := Parse(text); err == nil {
		return now.Add(direction * length), nil
	}
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if moment, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write one like 15m, 7d, 2027-01-31 or 2027-01-31T09:00:00Z", text)
}
