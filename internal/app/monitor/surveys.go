package monitor

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// surveyRest times its own cost passes before a survey is repeated in the
// background, so that the trust gauge takes a small share of one core.
const surveyRest = 300

// surveys keeps each target's evidence, so that a scrape need not gather it.
type surveys struct {
	byTarget sync.Map // name to *survey
}

type survey struct {
	outdated  atomic.Bool
	latest    atomic.Pointer[evidence]
	gathering sync.Mutex
	retry     time.Time // after a failure; refreshSurveys's alone
}

func (s *surveys) of(target string) *survey {
	known, found := s.byTarget.Load(target)
	if !found {
		known, _ = s.byTarget.LoadOrStore(target, new(survey))
	}
	return known.(*survey)
}

func (s *surveys) outdate(exchanges []*record.Exchange) {
	for i, ex := range exchanges {
		if i == 0 || ex.Target != exchanges[i-1].Target {
			s.of(ex.Target).outdated.Store(true)
		}
	}
}

// survey returns a target's evidence, which is gathered if there is none yet or fresh is set.
func (m *Monitor) survey(target string, fresh bool) (*evidence, error) {
	s := m.surveys.of(target)
	if latest := s.latest.Load(); latest != nil && !fresh && (len(latest.checks) > 0 || !s.outdated.Load()) {
		return latest, nil
	}
	s.gathering.Lock()
	defer s.gathering.Unlock()
	s.outdated.Store(false)
	started := time.Now()
	gathered, err := m.gather(target)
	if err != nil {
		return nil, err
	}
	gathered.restUntil = time.Now().Add(min(surveyRest*time.Since(started), 10*time.Minute))
	s.latest.Store(gathered)
	return gathered, nil
}

// due reports whether the evidence is missing, or out of date and has rested.
func (s *survey) due() bool {
	latest := s.latest.Load()
	return latest == nil || s.outdated.Load() && time.Now().After(latest.restUntil)
}

// firstTraffic reports whether there is traffic now, and the evidence holds none.
func (s *survey) firstTraffic() bool {
	latest := s.latest.Load()
	return s.outdated.Load() && (latest == nil || latest.from.IsZero())
}

// refreshSurveys repeats the wanted ones for about surveyEvery, and reports whether there were any.
func (m *Monitor) refreshSurveys(wanted func(*survey) bool) (refreshed bool) {
	started := time.Now()
	for target, known := range m.surveys.byTarget.Range {
		s := known.(*survey)
		if time.Since(started) > surveyEvery || m.live.ctx.Err() != nil {
			break
		}
		if !wanted(s) || started.Before(s.retry) {
			continue
		}
		if _, err := m.survey(target.(string), true); err != nil {
			s.retry = started.Add(time.Minute)
			m.logger.Warn("cannot assess a target", "target", target, "error", err)
		}
		refreshed = true
	}
	return refreshed
}
