package monitor

import (
	"context"
	"encoding/json"
	"hash/maphash"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/internal/judge/assess"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// levelsFile lets the trust gauge outlast a restart. It is only a cache.
	levelsFile = "trust-levels.json"
	gradeEvery = 10 * time.Second
	// gradeWait bounds how long a scrape waits for the levels to take in the latest findings.
	gradeWait = 100 * time.Millisecond
)

// levels keeps each target's trust level, so that a scrape only reads it.
type levels struct {
	byTarget atomic.Pointer[map[string]record.TrustLevel]
	asked    chan chan struct{}
	bases    map[string]basis // keepLevels's alone
}

// basis is what a level depends on.
type basis struct {
	evidence          *evidence
	findings          uint64 // a digest
	failing, unjudged bool
}

var digestSeed = maphash.MakeSeed()

// findingDigests returns, for each target, a number that changes when what its open findings weigh does.
func (m *Monitor) findingDigests() map[string]uint64 {
	type weight struct {
		id         string
		severity   record.Severity
		confidence record.Confidence
		waived     bool
	}
	digests := map[string]uint64{}
	m.store.EachOpen(func(f *record.Finding) {
		digests[f.Target] += maphash.Comparable(digestSeed, weight{f.ID, f.Severity, f.Confidence, f.Waiver != nil})
	})
	return digests
}

func (l *levels) load(dir string) {
	var saved map[string]record.TrustLevel
	if content, err := os.ReadFile(filepath.Join(dir, levelsFile)); err != nil || json.Unmarshal(content, &saved) != nil {
		saved = nil // the surveys soon give them again
	}
	l.byTarget.Store(&saved)
	l.asked, l.bases = make(chan chan struct{}), map[string]basis{}
}

func (l *levels) of(target string) record.TrustLevel { return (*l.byTarget.Load())[target] }

// catchUp asks for the levels to be brought up to date, unless that work is under way.
func (l *levels) catchUp(ctx context.Context) {
	done := make(chan struct{})
	select {
	case l.asked <- done:
	default:
		return
	}
	select {
	case <-done:
	case <-time.After(gradeWait):
	case <-ctx.Done():
	}
}

func (m *Monitor) keepLevels() {
	ticker, graded := time.NewTicker(surveyEvery), time.Time{}
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if m.refreshSurveys((*survey).due) || time.Since(graded) >= gradeEvery {
				m.grade()
				graded = time.Now()
			}
		case done := <-m.live.levels.asked:
			m.refreshSurveys((*survey).firstTraffic)
			m.grade()
			close(done)
		case <-m.live.ctx.Done():
			return
		}
	}
}

// grade works out the levels whose basis has changed. A target that has not
// been surveyed since the start keeps its last one.
func (m *Monitor) grade() {
	l, digests, losses := &m.live.levels, m.findingDigests(), m.store.Losses(time.Now())
	all := sync.OnceValue(func() overview { return m.overview("") })
	before, after := *l.byTarget.Load(), map[string]record.TrustLevel{}
	for _, name := range m.targetNames() {
		level := before[name]
		if seen := m.surveys.of(name).latest.Load(); seen != nil {
			target := m.describe(name, overview{losses: losses})
			now := basis{seen, digests[name], len(target.Outages()) > 0, assess.LargelyUnjudged(target.Loss)}
			if now != l.bases[name] {
				level, l.bases[name] = seen.level(target, all().open[name]), now
			}
		}
		if level != "" {
			after[name] = level
		}
	}
	if maps.Equal(before, after) {
		return
	}
	l.byTarget.Store(&after)
	content, _ := json.Marshal(after)                                      // strings cannot fail
	_ = textfile.Replace(filepath.Join(m.dir, levelsFile), content, 0o600) // a failing disk shows in the store
}
