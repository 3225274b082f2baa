package enforce

import (
	"cmp"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

const overridesSuffix = ".lifts.json"

// ReviewWaiverPrefix begins the reason of a waiver that only keeps a reviewed
// text from paging. Such a waiver lifts no block.
const ReviewWaiverPrefix = "in review, "

// overridesFile is the decisions of operators that override a block for poisoning. A
// baseline cannot say so, since its first listing is taken on trust.
type overridesFile struct {
	Format int `json:"mcpvigil_enforcement"`
	// Waivers gives the expiry by finding id, or for one instance by FINDING/INSTANCE.
	Waivers map[string]time.Time `json:"waivers"`
	// Approved gives, by kind and name, the digests that the first release approved.
	// Nothing adds to it: such decisions are now kept beside the baseline.
	Approved map[string][]string `json:"approved"`
}

// OverridesPath returns the file that holds a target's waivers and approvals for
// the processes that cannot open the store. Gates notice when it is replaced.
func OverridesPath(dataDir, target string) string {
	return filepath.Join(dataDir, "enforcement", url.QueryEscape(target)+overridesSuffix)
}

// changing orders the writes of the one process that holds the store.
var changing sync.Mutex

func changeOverrides(path string, change func(*overridesFile)) error {
	changing.Lock()
	defer changing.Unlock()
	var old overridesFile
	if err := readFile(path, &old, &old.Format); err != nil {
		return err
	}
	file := overridesFile{format, map[string]time.Time{}, map[string][]string{}}
	maps.Copy(file.Waivers, old.Waivers)
	maps.Copy(file.Approved, old.Approved)
	change(&file)
	maps.DeleteFunc(file.Waivers, func(_ string, expires time.Time) bool { return !expires.After(time.Now()) })
	return writeFile(path, file)
}

// NoteWaiver tells the gates that the waivers of a finding, and of the instances that it lists, were set or removed.
func NoteWaiver(dataDir string, finding record.Finding) error {
	if finding.Rule != poisonRule {
		return nil
	}
	return changeOverrides(OverridesPath(dataDir, finding.Target), func(file *overridesFile) {
		if delete(file.Waivers, finding.ID); finding.Waiver != nil && (finding.Instances == nil || finding.Waiver.AllInstances) {
			file.Waivers[finding.ID] = finding.Waiver.Expires
		}
		for _, in := range finding.Instances.All() {
			key, waiver := finding.ID+"/"+in.ID, in.Waiver
			if in.State == finding.State {
				waiver = cmp.Or(waiver, finding.Waiver)
			}
			if delete(file.Waivers, key); waiver != nil && !strings.HasPrefix(waiver.Reason, ReviewWaiverPrefix) {
				file.Waivers[key] = waiver.Expires
			}
		}
	})
}

// NarrowWaiver limits a waiver that was given before a finding had instances to those that it covers.
func NarrowWaiver(dataDir string, finding record.Finding) error {
	if finding.Rule != poisonRule || finding.Instances == nil || (finding.Waiver != nil && finding.Waiver.AllInstances) {
		return nil
	}
	var file overridesFile
	if err := readFile(OverridesPath(dataDir, finding.Target), &file, &file.Format); err != nil || file.Waivers[finding.ID].IsZero() {
		return err
	}
	return NoteWaiver(dataDir, finding)
}

func (f *overridesFile) waives(found verdict) bool {
	now := time.Now()
	unwaived := func(instance string) bool { return !now.Before(f.Waivers[found.Finding+"/"+instance]) }
	return now.Before(f.Waivers[found.Finding]) || (found.Instances != "" && !slices.ContainsFunc(strings.Fields(found.Instances), unwaived))
}

func subjectKey(kind record.Kind, name string) string { return string(kind) + "/" + name }

// overrides follows an overridesFile. While that cannot be read, no block is overridden.
type overrides struct {
	path   string
	logger *slog.Logger

	mu   sync.Mutex
	info os.FileInfo
	file overridesFile
}

func (o *overrides) cover(found verdict, kind record.Kind, name string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	info, err := os.Stat(o.path)
	if err != nil {
		return false
	}
	if o.info == nil || !os.SameFile(info, o.info) || info.Size() != o.info.Size() || !info.ModTime().Equal(o.info.ModTime()) {
		o.info, o.file = info, overridesFile{}
		if err := readFile(o.path, &o.file, &o.file.Format); err != nil {
			o.file = overridesFile{}
			o.logger.Warn("waivers and approvals override no block for poisoning", "error", err)
		}
	}
	return o.file.waives(found) || slices.Contains(o.file.Approved[subjectKey(kind, name)], found.Digest)
}
