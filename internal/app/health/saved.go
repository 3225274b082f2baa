package health

import "time"

// SavedOutage is a failing tool's state, which lets its alert last through a restart.
type SavedOutage struct {
	Tool           string        `json:"tool"`
	Symptom        string        `json:"symptom"`
	Since          time.Time     `json:"since"`
	LastFailure    time.Time     `json:"last_failure"`
	Calls          float64       `json:"calls"`
	Failures       float64       `json:"failures"`
	SuccessesInRow float64       `json:"successes_in_row"`
	Errors         savedDetector `json:"errors"`
	Faults         savedDetector `json:"faults"`
}

type savedDetector struct {
	Score        float64 `json:"score"`
	NormCalls    float64 `json:"norm_calls"`
	NormFailures float64 `json:"norm_failures"`
}

func (d *detector) save() savedDetector { return savedDetector{d.score, d.norm.calls, d.norm.failures} }

func (d *detector) restore(saved savedDetector) {
	d.score, d.norm = saved.Score, counts{saved.NormCalls, saved.NormFailures}
}

// Save returns a target's outages that have lasted long enough to alert.
func (h *Tracker) Save(targetName string, now time.Time) (saved []SavedOutage) {
	t := h.lock(targetName)
	defer t.mu.Unlock()
	for name, known := range t.tools {
		if known.failing(now) && known.lastFailure.Sub(known.suspectSince) >= sustained {
			saved = append(saved, SavedOutage{
				Tool: name, Symptom: known.symptom, Since: known.suspectSince, LastFailure: known.lastFailure,
				Calls: known.outage.calls, Failures: known.outage.failures, SuccessesInRow: known.outage.successesInRow,
				Errors: known.errors.save(), Faults: known.faults.save(),
			})
		}
	}
	return saved
}

// Restore takes up what Save returned in an earlier run.
func (h *Tracker) Restore(targetName string, saved []SavedOutage) {
	t := h.lock(targetName)
	defer t.mu.Unlock()
	for _, s := range saved {
		if known := t.tool(s.Tool); known != nil {
			known.symptom, known.suspectSince, known.lastFailure = s.Symptom, s.Since, s.LastFailure
			known.outage = &outage{counts{s.Calls, s.Failures}, s.SuccessesInRow}
			known.errors.restore(s.Errors)
			known.faults.restore(s.Faults)
		}
	}
}
