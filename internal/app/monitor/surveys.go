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

func (m *Monitor) refreshSurveys() {
	for target, known := range m.surveys.byTarget.Range {
		s := known.(*survey)
		if latest := s.latest.Load(); latest == nil || !s.outdated.Load() || time.Now().Before(latest.restUntil) {
			continue
		}
		if _, err := m.survey(target.(string), true); err != nil {
			m.logger.Warn("cannot assess a target", "target", target, "error", err)
		}
	}
}
