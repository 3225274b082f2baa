package replay

import (
	"context"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/clock"
	"github.com/mcpvigil/mcpvigil/internal/judge/resultdiff"
)

const (
	// confirmingRuns is how often one call must show a difference. A coin toss passes for one in 500 times.
	confirmingRuns = 10
	// rareRuns replaces it for a difference that few calls show, which may be an event that is rare by nature.
	rareRuns = 30
	// failingRuns is how often a call must fail, and timedRuns how often a slow one is timed.
	failingRuns = 3
	timedRuns   = 4
	// confirmingTime is how long one call is repeated, once it has had failingRuns.
	confirmingTime = 5 * time.Second
	// tick lets a count of seconds advance.
	tick = 1100 * time.Millisecond
	// firstPass is its part of the progress bar.
	firstPass = 0.8
)

// learnFromRecording takes noise from the calls that agents repeated.
func (r *run) learnFromRecording() {
	for _, c := range r.calls {
		if r.control == nil && c.worked && slices.ContainsFunc(c.raw, func(ds []resultdiff.Difference) bool { return len(ds) > 0 }) {
			for _, earlier := range c.earlier {
				c.tool.noise.Learn(earlier.result(), c.before[0].comparable, resultdiff.Recorded)
			}
		}
		// A write is not sent twice, so the recording stands in for the control's second run.
		if r.control != nil && c.tool.Writes && len(c.raw) > 0 && len(c.response) > 0 && c.worked {
			c.tool.noise.Learn(c.result(), c.before[0].comparable, resultdiff.Repeated)
		}
	}
}

// repeat sends a call once more to each side, and learns from how the answers vary.
// The second and fourth runs use another connection, which shows what belongs to one process.
func (r *run) repeat(c *call) bool {
	if c.tool.Writes || c.skipped != "" || r.stopped() != nil {
		return false
	}
	conn := 0
	if run := len(c.after); (run == 2 || run == 4) && !r.writes.replayed && c.after[0].ok() {
		conn = run / 2
	}
	after := r.sendToCandidate(conn, c)
	c.after = append(c.after, after)
	teacher, before := c.after, c.before[0]
	if r.control != nil {
		before = r.control.send(conn, c.recorded, c.needs)
		c.before = append(c.before, before)
		teacher = c.before
	}
	r.learn(c.tool, teacher)
	// After later writes, only the first run met the data that the recording did.
	if before.ok() && after.ok() && (!r.writes.replayed || r.control != nil || len(c.raw) == 0 && c.position > r.lastWrite()) {
		c.raw = append(c.raw, r.compare(before, after))
	}
	return !after.Untested
}

func (r *run) lastWrite() (position int) {
	for _, c := range r.calls {
		if c.tool.Writes {
			position = max(position, c.position)
		}
	}
	return position
}

// learn compares the newest answer with the last before it on the first connection.
func (r *run) learn(t *tool, answers []*answer) {
	newest, source := answers[len(answers)-1], resultdiff.Repeated
	if newest.conn != 0 {
		source = resultdiff.Restarted
	}
	earlier := answers[:len(answers)-1]
	if r.writes.replayed {
		earlier = earlier[1:]
	}
	for _, a := range slices.Backward(earlier) {
		if a.conn == 0 && a.ok() && newest.ok() {
			t.noise.Learn(a.comparable, newest.comparable, source)
			return
		}
	}
}

// suspect reports whether a call needs a closer look.
func (r *run) suspect(c *call) bool {
	return c.skipped == "" && c.before[0].ok() && !c.after[0].Untested && (!c.after[0].ok() || len(r.differences(c, nil)) > 0)
}

// confirm repeats the calls that differ, and only those, until each difference is explained or has held.
func (r *run) confirm(ctx context.Context) {
	r.learnFromRecording()
	var doubtful []*tool
	for _, t := range r.sampledTools() {
		slices.SortStableFunc(t.calls, func(a, b *call) int { return a.size() - b.size() })
		// A few repeats explain most noise, and then nothing more is sent.
		const teachers = 3
		taught := 0
		for _, c := range t.calls {
			if taught < teachers && r.suspect(c) && r.repeat(c) {
				taught++
			}
		}
		if slices.ContainsFunc(t.calls, r.suspect) {
			doubtful = append(doubtful, t)
		}
	}
	if len(doubtful) > 0 && clock.Sleep(ctx, tick) == nil {
		r.stir()
	}
	for i, t := range doubtful {
		r.confirmTool(t)
		r.progress("confirming", firstPass+(1-firstPass)*float64(i+1)/float64(len(doubtful)))
	}
	for _, t := range r.sampledTools() {
		r.timeTool(t)
	}
}

// stir calls each tool once, which moves the counters that only other tools' calls do.
func (r *run) stir() {
	for _, t := range r.sampledTools() {
		if at := slices.IndexFunc(t.calls, func(c *call) bool { return len(c.raw) > 0 }); at >= 0 {
			r.repeat(t.calls[at])
		}
	}
}

func (r *run) confirmTool(t *tool) {
	held := map[symptom]bool{}
	suspects := slices.DeleteFunc(slices.Clone(t.calls), func(c *call) bool { return !r.suspect(c) })
	runs := confirmingRuns
	if len(suspects) <= 2 && len(suspects)*3 < len(t.calls) {
		runs = rareRuns
	}
	for _, c := range suspects {
		for began, repeats := time.Now(), 0; ; repeats++ {
			var open []symptom
			for _, d := range r.differences(c, nil) {
				open = append(open, symptom{kind: d.Kind, path: d.Path})
			}
			wanted := 2
			failed, worked := failures(c.after)
			switch {
			case worked == 0 && (c.after[0].refused() || held[symptom{}]):
				wanted = 1
			case worked == 0:
				open, wanted = []symptom{{}}, failingRuns
			case failed > 0 && !held[symptom{kind: "flaky"}]:
				open, wanted = append(open, symptom{kind: "flaky"}), confirmingRuns
			case len(open) == 0:
				wanted = 0
			case slices.ContainsFunc(open, func(s symptom) bool { return !held[s] }):
				wanted = max(runs, len(c.after)-repeats+1)
			}
			if len(c.after) >= wanted || (len(c.after) >= failingRuns && time.Since(began) > confirmingTime) || !r.repeat(c) {
				for _, s := range open {
					held[s] = true
				}
				break
			}
		}
	}
}

// isSlow compares the fastest answers, since a busy machine only ever adds time.
func isSlow(c *call) bool {
	const margin = 100 * time.Millisecond
	before, after := fastest(c.before), fastest(c.after)
	return before > 0 && after > 2*before+margin
}

func fastest(answers []*answer) (took time.Duration) {
	for _, a := range answers {
		if a.ok() && (took == 0 || a.Took < took) {
			took = a.Took
		}
	}
	return took
}

// timeTool times slow calls again, one at a time.
func (r *run) timeTool(t *tool) {
	const timed = 2
	slow := slices.DeleteFunc(slices.Clone(t.calls), func(c *call) bool { return !isSlow(c) })
	if t.Writes || 2*len(slow) <= len(t.calls) {
		return
	}
	for _, c := range slow[:min(len(slow), timed)] {
		for isSlow(c) && len(c.after) < timedRuns {
			if !r.repeat(c) {
				return
			}
		}
		if !isSlow(c) {
			return
		}
	}
	t.slow = slow[0]
}
