package proxy

import (
	"testing"
	"time"
)

func TestOnlyALastingRunOfDropsIsAnOutage(t *testing.T) {
	start := time.Now()
	for name, c := range map[string]struct {
		seconds []int // a negative one is a reply
		down    bool
	}{
		"one":                        {[]int{0}, false},
		"all calls of a connection":  {[]int{0, 0, 0, 0, 1}, false},
		"far apart":                  {[]int{0, 100, 200}, false},
		"with replies between":       {[]int{0, 4, -1, 8, 12}, false},
		"every request, for a while": {[]int{0, 4, 8}, true},
	} {
		var run drops
		var down bool
		for _, second := range c.seconds {
			if second < 0 {
				run.clear()
			} else {
				down = run.add(start.Add(time.Duration(second) * time.Second))
			}
		}
		if down != c.down || (down && (!run.ongoing(start.Add(time.Minute)) || run.ongoing(start.Add(2*time.Minute)))) {
			t.Errorf("%s: down is %v, after %d drops", name, down, run.count)
		}
	}
}
