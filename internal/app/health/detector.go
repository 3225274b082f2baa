package health

import "math"

const (
	// threshold is the log of the odds, about 1,000 to 1, at which failures are more than the norm explains.
	threshold = 7
	// warmupCalls is how many calls it takes to know a norm. Until then only an unbroken run of failures counts.
	warmupCalls = 30
	// normCalls keeps the distant past from outweighing the recent.
	normCalls = 2000
)

// sensitivity tunes a detector to one kind of failure.
type sensitivity struct {
	// prior is the failure rate that is assumed of an unknown tool, and floor the least that is assumed of any.
	prior, floor float64
	// loss is the share of its usual successes that a failing tool is taken to lose.
	loss float64
}

var (
	// Agents cause error replies in bursts, so most calls must fail.
	toErrors = sensitivity{prior: 0.35, floor: 0.2, loss: 0.9}
	// No argument excuses a fault, so a fifth of the calls will do.
	toFaults = sensitivity{prior: 0.05, floor: 0.02, loss: 0.5}
)

// detector is a CUSUM test for a rise in a failure rate. It counts calls and
// not time, so it works alike at any call rate.
type detector struct {
	sensitivity
	score float64
	// norm holds the calls from before the score rose, so that an outage does not become the norm.
	norm, recent counts
}

type counts struct{ calls, failures float64 }

func (c counts) rate() float64 { return c.failures / max(c.calls, 1) }

// usual is the normal failure rate, with a margin for how little is known of it.
func (d *detector) usual() float64 {
	const priorCalls = 3
	calls := d.norm.calls + priorCalls
	rate := (d.norm.failures + d.prior*priorCalls) / calls
	if d.norm.calls > 0 {
		rate += math.Sqrt(rate * (1 - rate) / calls)
	}
	return min(max(rate, d.floor), 0.99)
}

// fail adds a failure that is worth weight of an independent one.
func (d *detector) fail(weight float64) {
	usual := d.usual()
	d.score = min(d.score+weight*math.Log((usual+(1-usual)*d.loss)/usual), 2*threshold)
	d.recent.calls++
	d.recent.failures++
}

func (d *detector) pass() {
	d.recent.calls++
	if d.decay(); d.score > 0 && d.norm.calls >= warmupCalls {
		return
	}
	d.norm = counts{d.norm.calls + d.recent.calls, d.norm.failures + d.recent.failures}
	if d.norm.calls > normCalls {
		d.norm = counts{d.norm.calls / 2, d.norm.failures / 2}
	}
	d.reset()
}

// decay takes a success into the score, and learns nothing.
func (d *detector) decay() { d.score = max(d.score+math.Log(1-d.loss), 0) }

// reset drops the recent calls without learning from them.
func (d *detector) reset() { d.score, d.recent = 0, counts{} }

func (d *detector) alarmed() bool { return d.score >= threshold }
