package enforce

import (
	"log/slog"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/record"
)

const liftsSuffix = ".lifts.json"

// liftsFile is the decisions of operators that lift a block for poisoning. A
// baseline cannot say so, since its first listing is taken on trust.
type liftsFile struct {
	Format int `json:"mcpvigil_enforcement"`
	// Waivers gives the expiry by finding id.
	Waivers map[string]time.Time `json:"waivers"`
	// Approved gives, by kind and name, the digests of the definitions last approved.
	Approved map[string][]string `json:"approved"`
}

// LiftsPath returns the file that holds a target's waivers and approvals for
// the processes that cannot open the store. Gates notice when it is replaced.
func LiftsPath(dataDir, target string) string {
	return filepath.Join(dataDir, "enforcement", url.QueryEscape(target)+liftsSuffix)
}

// changing orders the writes of the one process that holds the store.
var changing sync.Mutex

func changeLifts(path string, change func(*liftsFile)) error {
	changing.Lock()
	defer changing.Unlock()
	var old liftsFile
	if err := readFile(path, &old, &old.Format); err != nil {
		return err
	}
	file := liftsFile{format, map[string]time.Time{}, map[string][]string{}}
	maps.Copy(file.Waivers, old.Waivers)
	maps.Copy(file.Approved, old.Approved)
	change(&file)
	maps.DeleteFunc(file.Waivers, func(_ string, expires time.Time) bool { return !expires.After(time.Now()) })
	return writeFile(path, file)
}

// NoteWaiver tells the gates that a finding's waiver was set or lifted.
func NoteWaiver(dataDir string, finding record.Finding) error {
	if finding.Rule != poisonRule {
		return nil
	}
	return changeLifts(LiftsPath(dataDir, finding.Target), func(file *liftsFile) {
		if delete(file.Waivers, finding.ID); finding.Waiver != nil {
			file.Waivers[finding.ID] = finding.Waiver.Expires
		}
	})
}

// NoteApproval tells the gates which definitions an operator has approved.
func NoteApproval(dataDir, target string, items []baseline.Item) error {
	items = slices.DeleteFunc(slices.Clone(items), func(item baseline.Item) bool { return item.Reverted })
	if len(items) == 0 {
		return nil
	}
	return changeLifts(LiftsPath(dataDir, target), func(file *liftsFile) {
		for _, item := range items {
			delete(file.Approved, subjectKey(item.Kind, item.Name))
		}
		for _, item := range items {
			if key := subjectKey(item.Kind, item.Name); item.After != nil {
				file.Approved[key] = append(file.Approved[key], digest(item.After))
			}
		}
	})
}

func subjectKey(kind record.Kind, name string) string { return string(kind) + "/" + name }

// lifts follows a liftsFile. While that cannot be read, nothing is lifted.
type lifts struct {
	path   string
	logger *slog.Logger

	mu   sync.Mutex
	info os.FileInfo
	file liftsFile
}

func (l *lifts) cover(found poison, kind record.Kind, name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	info, err := os.Stat(l.path)
	if err != nil {
		return false
	}
	if l.info == nil || !os.SameFile(info, l.info) || info.Size() != l.info.Size() || !info.ModTime().Equal(l.info.ModTime()) {
		l.info, l.file = info, liftsFile{}
		if err := readFile(l.path, &l.file, &l.file.Format); err != nil {
			l.file = liftsFile{}
			l.logger.Warn("waivers and approvals lift no block for poisoning", "error", err)
		}
	}
	return time.Now().Before(l.file.Waivers[found.Finding]) || slices.Contains(l.file.Approved[subjectKey(kind, name)], found.Digest)
}
