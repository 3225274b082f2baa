// Package span reads lengths of time as people write them.
package span

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var leadingDays = regexp.MustCompile(`^(\d{1,4})([dw])(.*)$`)

var spelledUnit = regexp.MustCompile(`(\d) *(?:(s)(?:ec(?:ond)?s?)?|(m)(?:in(?:ute)?s?)?|(h)(?:(?:ou)?rs?)?|(d)(?:ays?)?|(w)(?:eeks?)?)\b *`)

// shorten turns "1 hour 10 min" into "1h10m".
func shorten(text string) string {
	return spelledUnit.ReplaceAllString(strings.TrimSpace(text), "$1$2$3$4$5$6")
}

// Parse is time.ParseDuration with days, weeks and units in words, and without negative spans.
func Parse(text string) (time.Duration, error) {
	var whole time.Duration
	rest := shorten(text)
	if match := leadingDays.FindStringSubmatch(rest); match != nil {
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
