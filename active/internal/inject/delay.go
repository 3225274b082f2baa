package inject

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
)

// maxMeasurements allows for a busy machine, which often spoils the proportions
// of a delay that is computed. Another is made only if every delay so far
// happened, so a server that is merely erratic drops out early.
const maxMeasurements = 6

// long is the units of the longer delay. With two, load that comes and goes
// makes it look like the shorter one too often.
const long = 3

// timings are the times of calls, by the units of delay that they asked for.
type timings [long + 1][]time.Duration

// delays reports a finding if the time of a call follows the number in the
// payload: 0, 1 or 3 units, each of which takes at least unit. Delays that
// happen and prove nothing leave the check not reached.
func (s *site) delays(ctx context.Context, message string, unit time.Duration, payload func(units int) string) (proved bool) {
	first := s.send(ctx, payload(1))
	if errors.Is(first.Err, client.ErrTimeout) {
		s.untimed(first)
	}
	if first.Err != nil || first.Took < unit || first.Took < s.Fastest+unit/2 {
		return false
	}
	control, quicker := s.quickControl(ctx, payload(0), first.Took-unit/2)
	if !quicker {
		return false
	}
	times := timings{0: {control}}
	s.Exclusive(ctx, func(ctx context.Context) {
		for range maxMeasurements {
			if !s.measure(ctx, &times, unit, payload) {
				return
			}
			if proved = times.scale(unit); proved {
				return
			}
		}
		s.Scan.NotReached(*s.rule, s.About, fmt.Sprintf("every delay that a probe asked for happened, but never in proportion (%s); scan again when the server is less busy", times))
	})
	if proved {
		s.report(probe.Problem{Message: message}, payload(1), times.String())
	}
	return proved
}

// quickControl has two tries at a control that takes no longer than limit. It
// goes alone, as many servers would queue it behind another probe's delay.
func (s *site) quickControl(ctx context.Context, payload string, limit time.Duration) (took time.Duration, quick bool) {
	// The scan's Exclusive charges the time to the subject, which may just be slow.
	s.Scan.Exclusive(ctx, func(ctx context.Context) {
		for try := 0; try < 2 && !quick; try++ {
			got := s.send(ctx, payload)
			took, quick = got.Took, got.Err == nil && got.Took <= limit
		}
	})
	return took, quick
}

// measure adds one measurement to times. It gives up at the first call that
// is lost, or delay that does not happen.
func (s *site) measure(ctx context.Context, times *timings, unit time.Duration, payload func(int) string) (whole bool) {
	for _, units := range []int{0, 1, 0, 0, long, 0, 1, 0, 0} {
		got := s.send(ctx, payload(units))
		if got.Err != nil {
			s.untimed(got)
			return false
		}
		if units > 0 && got.Took < median(times[0])+unit/2 {
			return false
		}
		times[units] = append(times[units], got.Took)
	}
	return true
}

func (s *site) untimed(got answer) {
	s.Scan.NotReached(*s.rule, s.About, "a delay that a probe asked for could not be timed: "+probe.FailureReason(got.Reply))
}

// scale reports whether the controls were steady and the delays in proportion.
// All measurements count together, so that another is no fresh chance for luck.
func (t timings) scale(unit time.Duration) bool {
	none, one := slices.Sorted(slices.Values(t[0])), slices.Sorted(slices.Values(t[1]))
	// One control of each measurement may be slow.
	floor, noise := none[0], none[len(none)-1-len(t[long])]-none[0]
	single, triple := median(one)-floor, median(t[long])-floor
	return single >= unit*3/4 && noise < single/4 && one[len(one)/2]-floor < 2*single && triple > 2*single && triple < 6*single
}

func (t timings) String() string {
	typical := func(units int) time.Duration { return median(t[units]).Round(time.Millisecond) }
	return fmt.Sprintf("it took %v, three times the delay took %v, and no delay took %v, as the medians of %d, %d and %d calls",
		typical(1), typical(long), typical(0), len(t[1]), len(t[long]), len(t[0]))
}

// median is the lower of two middle values, since load only ever adds time.
func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[(len(times)-1)/2]
}
