package baseline

import (
	"os"
	"path/filepath"
	"sync"

	"github.com/mcpvigil/mcpvigil/configs"
)

// Trackers holds a process's one Tracker for each target, which its gate, its
// analysis and its fleet member share across reloads. The zero value is ready.
type Trackers struct {
	byPath sync.Map
}

// For returns the tracker of a target in a data folder.
func (all *Trackers) For(dataDir, target string) *Tracker {
	path := Path(dataDir, target)
	tracker, known := all.byPath.Load(path)
	if !known {
		tracker, _ = all.byPath.LoadOrStore(path, Track(path, nil))
	}
	return tracker.(*Tracker)
}

// Prepare is For with a check of the target's settings and folder. The tracker
// follows those settings once apply is called, so a failed reload changes nothing.
func (all *Trackers) Prepare(dataDir, target string, drift configs.Drift) (t *Tracker, apply func(), err error) {
	ignore, err := NewIgnore(drift)
	if err != nil {
		return nil, nil, err
	}
	t = all.For(dataDir, target)
	t.Refresh() // making the folder anew must not hide that it was lost
	return t, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.ignore, t.open = ignore, nil
	}, os.MkdirAll(filepath.Dir(Path(dataDir, target)), 0o700)
}
