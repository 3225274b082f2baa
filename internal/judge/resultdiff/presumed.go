package resultdiff

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Why a difference is noise although no repeat showed it: a date changes once
// a day, and an id that is made at start-up never does.
const (
	followsClock = "it follows the clock"
	generatedID  = "it is a generated id"
	ofProcess    = "it describes the server's process"
)

var (
	digestName  = regexp.MustCompile(`(?i)hash|checksum|digest|sha\d*$|md5|crc|colou?r`)
	processName = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:pid|uptime)`)
	fraction    = regexp.MustCompile(`(:\d\d)[.,]\d+`)
)

// changed adds the difference between two values at one place.
func (d *differ) changed(at Difference, a, b token) {
	if a.text == b.text || a.class == redacted || b.class == redacted {
		return
	}
	at.Kind, at.Before, at.After = Changed, a.text, b.text
	name := at.Path[strings.LastIndexByte(at.Path, '/')+1:] + " " + a.label
	before, after := readTime(a, d.beforeAt), readTime(b, d.afterAt)
	switch {
	case before.format != "" && after.format != "" && before.format != after.format:
		at.Kind, at.keys, at.freeText = TimeReformed, nil, ""
	case before.format != "" && after.format != "":
		if d.followsClock(before, after) {
			at.Presumed = followsClock
		}
	case looksGenerated(a, b) && !digestName.MatchString(name):
		at.Presumed = generatedID
	case a.class == number && b.class == number && processName.MatchString(name):
		at.Presumed = ofProcess
	}
	d.add(at)
}

// looksGenerated allows for a random id that happens to have few letters or few digits.
func looksGenerated(a, b token) bool {
	return a.class == identifier && b.class == identifier || (a.class == identifier || b.class == identifier) && len(a.text) == len(b.text)
}

// timeValue is a token that tells a time. Its time is zero if it could not be read.
type timeValue struct {
	time.Time
	format string
}

const (
	dateOnly  = "date"
	clockOnly = "clock"
)

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", "2006-01-02 15:04:05", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 MST", "2006-01-02 15:04:05 -0700",
	"2006-01-02 15:04", "2006-01-02T15:04", "2006-01-02T15:04Z07:00", "2006-01-02 15:04 MST", time.DateOnly, "2006/01/02", "2006/01/02 15:04:05",
	time.RFC1123, time.RFC1123Z, time.ANSIC, "Mon Jan 02 2006 15:04:05 GMT-0700", "January 2, 2006", "Jan 2, 2006", "2 January 2006", "2 Jan 2006",
	"Monday, January 2, 2006", "1/2/2006", "1/2/2006, 3:04:05 PM", "2/1/2006", "2.1.2006",
	time.TimeOnly, "15:04", "15:04:05 MST", "15:04 MST", "15:04:05Z07:00", "3:04 PM", "3:04:05 PM", time.Kitchen,
}

func readTime(t token, called time.Time) timeValue {
	if t.class == number {
		return readEpoch(t.text, called)
	}
	if t.class != moment {
		return timeValue{}
	}
	value := timeValue{format: "written"}
	switch colon := strings.IndexByte(t.text, ':'); {
	case strings.HasSuffix(t.text, " ago"):
		return timeValue{format: "relative"}
	case colon < 0:
		value.format = dateOnly
	case colon <= 2:
		value.format = clockOnly
	case len(t.text) > 10 && t.text[10] == 'T' && t.text[4] == '-':
		value.format = "iso"
	}
	text := t.text
	if strings.Contains(text, ",") {
		text = fraction.ReplaceAllString(text, "$1")
	}
	for _, layout := range timeLayouts {
		if parsed, err := time.Parse(layout, text); err == nil {
			value.Time = parsed
			break
		}
	}
	return value
}

// readEpoch takes a number for a time if it is one within a year of the call, in any usual unit.
func readEpoch(text string, called time.Time) timeValue {
	const year = 366 * 24 * time.Hour
	count, _ := strconv.ParseFloat(text, 64) // zero is no time
	if called.IsZero() {
		called = time.Now()
	}
	for _, unit := range []string{"s", "ms", "us", "ns"} {
		if at := time.Unix(int64(min(count, 1e11)), 0); count > 1e9 && at.Sub(called).Abs() < year {
			return timeValue{at, unit}
		}
		count /= 1000
	}
	return timeValue{}
}

// followsClock reports whether the time that passed between the calls explains the change.
func (d *differ) followsClock(before, after timeValue) bool {
	const (
		day   = 24 * time.Hour
		slack = 10 * time.Minute
	)
	elapsed, shift := d.afterAt.Sub(d.beforeAt).Abs(), after.Sub(before.Time).Abs()
	switch {
	case before.IsZero() || after.IsZero():
		return true
	case before.format == clockOnly:
		return tellsTimeOf(after.Time, d.afterAt.UTC()) || tellsTimeOf(after.Time, d.afterAt.Local())
	case before.format == dateOnly:
		return after.Sub(d.afterAt).Abs() < 2*day || (shift <= elapsed+day && shift >= elapsed-day && elapsed > time.Hour)
	case after.Sub(d.afterAt).Abs() < day:
		return true
	case shift%(15*time.Minute) == 0, after.Equal(before.Truncate(time.Minute)): // another zone, or a rounding
		return (shift-elapsed).Abs() < time.Minute && elapsed > time.Minute
	}
	return shift-slack <= elapsed
}

func tellsTimeOf(shown, now time.Time) bool {
	const day = 24 * 60
	apart := (shown.Hour()*60 + shown.Minute() - now.Hour()*60 - now.Minute() + day) % day
	return min(apart, day-apart) <= 2
}
