package drift

import (
	"math"
	"math/bits"
)

const (
	// learnt is how many calls it takes to know a tool.
	learnt = 30
	// window is how many of the latest calls are compared with the earlier ones.
	window = 20
	// decisive is the G statistic that independent calls reach by chance less
	// than once in 100 million tests. Calls come in bursts, so a departure must
	// also fill half the window and lift the rate by minRise.
	decisive = 36
	minRise  = 0.4
	// remindEvery is how many calls pass between reports of one departure.
	remindEvery = 100
	// acceptAfter is how many calls it takes for a departure to become the norm.
	acceptAfter = 2000
	// maxHistory keeps the distant past from outweighing the recent.
	maxHistory = 2000
)

// shift watches how often something happens in a tool's calls, for a rise.
type shift struct {
	latest      uint32 // one bit a call, the newest lowest
	filled      int
	calls, hits int // before the window
	departedFor int // calls since the departure began; 0 without one
}

// add notes a call, and reports whether a departure is due to be reported.
func (s *shift) add(hit bool) bool {
	if s.filled < window {
		s.filled++
	} else if s.departedFor == 0 { // a departure must not teach that it is normal
		s.calls, s.hits = s.calls+1, s.hits+int(s.latest>>(window-1))
	}
	if s.latest = s.latest << 1 & (1<<window - 1); hit {
		s.latest |= 1
	}
	if s.calls >= maxHistory {
		s.calls, s.hits = s.calls/2, (s.hits+1)/2
	}
	if !s.departs() {
		s.departedFor = 0
		return false
	}
	s.departedFor++
	return s.departedFor%remindEvery == 1
}

func (s *shift) recent() int { return bits.OnesCount32(s.latest) }

// accepted reports whether it is time to learn the tool anew.
func (s *shift) accepted() bool { return s.departedFor >= acceptAfter }

func (s *shift) departs() bool {
	recent := s.recent()
	if s.calls < learnt || recent < window/2 || float64(recent)/float64(s.filled)-float64(s.hits)/float64(s.calls) < minRise {
		return false
	}
	g := 2 * (logLikelihood(recent, s.filled) + logLikelihood(s.hits, s.calls) - logLikelihood(recent+s.hits, s.filled+s.calls))
	return g >= decisive
}

// logLikelihood is that of hits in calls, at their own rate.
func logLikelihood(hits, calls int) float64 {
	if hits == 0 || hits == calls {
		return 0
	}
	rate := float64(hits) / float64(calls)
	return float64(hits)*math.Log(rate) + float64(calls-hits)*math.Log1p(-rate)
}

// onset watches for something that a tool's results have lacked. It speaks
// sooner than a shift if there has never been a single case.
type onset struct {
	shift
	clean, run int
	spent      bool
}

const onsetRun = 3

func (o *onset) add(hit bool) bool {
	departed := o.shift.add(hit)
	switch {
	case o.accepted():
		*o = onset{}
	case o.spent:
	case hit:
		o.run++
		o.spent = o.clean < learnt || o.run == onsetRun
		return o.run == onsetRun
	default:
		o.clean, o.spent = o.clean+1, o.run > 0
	}
	return departed
}
