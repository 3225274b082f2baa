package drift

import (
	"math"
	"math/bits"
)

const (
	// warmupCalls is how many calls it takes to know a tool.
	warmupCalls = 30
	// window is how many of the latest calls are compared with the earlier ones.
	window = 20
	// minGStatistic is the G statistic that independent calls reach by chance less
	// than once in 100 million tests. Calls come in bursts, so a deviation must
	// also fill half the window and raise the rate by minRise.
	minGStatistic = 36
	minRise       = 0.4
	// remindEvery is how many calls pass between reports of one deviation.
	remindEvery = 100
	// acceptAfter is how many calls it takes for a deviation to become the norm.
	acceptAfter = 2000
	// maxHistory keeps the distant past from outweighing the recent.
	maxHistory = 2000
)

// rateDetector watches how often something happens in a tool's calls, for a rise.
type rateDetector struct {
	latest      uint32 // one bit a call, the newest lowest
	filled      int
	calls, hits int // before the window
	deviatedFor int // calls since the deviation began; 0 without one
}

// add notes a call, and reports whether a deviation is due to be reported.
func (s *rateDetector) add(hit bool) bool {
	if s.filled < window {
		s.filled++
	} else if s.deviatedFor == 0 { // a deviation must not teach that it is normal
		s.calls, s.hits = s.calls+1, s.hits+int(s.latest>>(window-1))
	}
	if s.latest = s.latest << 1 & (1<<window - 1); hit {
		s.latest |= 1
	}
	if s.calls >= maxHistory {
		s.calls, s.hits = s.calls/2, (s.hits+1)/2
	}
	if !s.deviates() {
		s.deviatedFor = 0
		return false
	}
	s.deviatedFor++
	return s.deviatedFor%remindEvery == 1
}

func (s *rateDetector) recent() int { return bits.OnesCount32(s.latest) }

// accepted reports whether it is time to learn the tool anew.
func (s *rateDetector) accepted() bool { return s.deviatedFor >= acceptAfter }

func (s *rateDetector) deviates() bool {
	recent := s.recent()
	if s.calls < warmupCalls || recent < window/2 || float64(recent)/float64(s.filled)-float64(s.hits)/float64(s.calls) < minRise {
		return false
	}
	g := 2 * (logLikelihood(recent, s.filled) + logLikelihood(s.hits, s.calls) - logLikelihood(recent+s.hits, s.filled+s.calls))
	return g >= minGStatistic
}

// logLikelihood is that of hits in calls, at their own rate.
func logLikelihood(hits, calls int) float64 {
	if hits == 0 || hits == calls {
		return 0
	}
	rate := float64(hits) / float64(calls)
	return float64(hits)*math.Log(rate) + float64(calls-hits)*math.Log1p(-rate)
}

// onset watches for something that a tool's results have lacked. It reports
// sooner than a rateDetector if there has never been a single case.
type onset struct {
	rateDetector
	clean, run int
	spent      bool
}

const onsetRun = 3

func (o *onset) add(hit bool) bool {
	deviated := o.rateDetector.add(hit)
	switch {
	case o.accepted():
		*o = onset{}
	case o.spent:
	case hit:
		o.run++
		o.spent = o.clean < warmupCalls || o.run == onsetRun
		return o.run == onsetRun
	default:
		o.clean, o.spent = o.clean+1, o.run > 0
	}
	return deviated
}
