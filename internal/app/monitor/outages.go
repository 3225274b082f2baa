package monitor

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/app/health"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
)

// outagesFile keeps a restart from resolving a failing tool's alert. It is only a cache.
const outagesFile = "failing-tools.json"

func (m *Monitor) saveOutages() {
	path, saved := filepath.Join(m.dir, outagesFile), map[string][]health.SavedOutage{}
	for _, name := range m.targetNames() {
		// The next run would not know that an unreachable server explains them.
		up, _ := m.live.reachable.Load(name)
		if outages := m.live.health.Save(name, time.Now()); outages != nil && up != false {
			saved[name] = outages
		}
	}
	if len(saved) == 0 {
		_ = os.Remove(path) // there is seldom one
		return
	}
	content, err := json.Marshal(saved)
	if err == nil {
		err = textfile.Replace(path, content, 0o600)
	}
	if err != nil {
		m.logger.Warn("cannot save which tools are failing; a restart would forget them", "error", err)
	}
}

func (m *Monitor) restoreOutages() {
	var saved map[string][]health.SavedOutage
	if content, err := os.ReadFile(filepath.Join(m.dir, outagesFile)); err != nil || json.Unmarshal(content, &saved) != nil {
		return // the next calls show them again
	}
	for name, outages := range saved {
		m.live.health.Restore(name, outages)
	}
}
