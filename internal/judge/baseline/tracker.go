package baseline

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// recheckEvery is how stale an answer between listings may be.
const recheckEvery = 250 * time.Millisecond

// Listing is the pages of one list that one view has been shown.
type Listing struct {
	Kind        record.Kind
	View        View
	Definitions []Definition
	Complete    bool
	History     History
}

// Subject names one definition.
type Subject struct {
	Kind record.Kind
	Name string
}

// String is as in `tool "search"`.
func (s Subject) String() string {
	if s.Kind == record.KindServer {
		return "the server"
	}
	return fmt.Sprintf("%s %q", s.Kind, s.Name)
}

// Tracker compares what a server shows with its baseline. It is safe for
// concurrent use, and any number of processes may track one file.
type Tracker struct {
	learns bool
	now    func() time.Time

	// observing admits one Observe at a time, and is taken before mu. Only it is
	// held while the files are locked and written, so no query waits for that.
	observing sync.Mutex

	mu        sync.Mutex
	ignore    Ignore
	baseline  *Baseline
	pending   *pendingFile
	decisions *decisionsFile
	// emptySince is when each kind's run of empty listings began.
	emptySince map[record.Kind]time.Time
	// open caches the pending changes; nil when they must be worked out again.
	open []Item
	// raised holds the subjects that have had a pending change, until Cleared returns them.
	raised map[Subject]bool

	// The rest is unused by a tracker without files.
	baselineFile, pendingFile, decisionsFile *watched
	outlivesFolder                           bool // see OutliveFolder
	folderLost                               bool
	checked                                  time.Time
	writing                                  bool          // Observe is using the files without mu
	unsavedKinds                             []record.Kind // learnt, and not yet in the baseline's file
	unsavedPending                           bool
	saveErr                                  error
	saveAfter                                time.Time
}

// Track follows the baseline at path: it learns the first complete listing of
// each kind, keeps changes for Review and notices when the file is replaced.
func Track(path string, ignore Ignore) *Tracker {
	t := InMemory(ignore)
	t.baselineFile, t.pendingFile = &watched{path: path}, &watched{path: pendingPath(path)}
	t.decisionsFile = &watched{path: DecisionsPath(path)}
	return t
}

// InMemory is Track without files, for traffic that was recorded earlier.
func InMemory(ignore Ignore) *Tracker {
	t := Against(new(Baseline), ignore)
	t.learns = true
	return t
}

// Against compares with a fixed baseline. It learns and writes nothing.
func Against(b *Baseline, ignore Ignore) *Tracker {
	return &Tracker{
		ignore: ignore, now: time.Now, baseline: b, pending: new(pendingFile),
		raised: map[Subject]bool{}, emptySince: map[record.Kind]time.Time{},
	}
}

func (t *Tracker) judge() judge { return judge{t.baseline, t.decisions, t.ignore, t.now()} }

// reload keeps the last good content of a file that is damaged.
func (t *Tracker) reload(thorough bool) {
	if t.baselineFile == nil || t.writing {
		return
	}
	t.checked = t.now()
	// The decisions are written first, so they are read last: no baseline is then newer than they are.
	defer t.decisionsFile.reload(thorough, func(content []byte) error {
		if content == nil && t.folderLost {
			return errFolderLost
		}
		loaded, err := decodeDecisions(t.decisionsFile.path, content)
		if err == nil {
			t.decisions, t.open = loaded, nil
		}
		return err
	})
	t.baselineFile.reload(thorough, func(content []byte) (err error) {
		if t.folderLost = content == nil && t.outlivesFolder && (t.folderLost || !exists(filepath.Dir(t.baselineFile.path))); t.folderLost {
			return errFolderLost
		}
		loaded := new(Baseline)
		if content != nil {
			if loaded, err = Decode(t.baselineFile.path, content); err != nil {
				return err
			}
		}
		t.baseline, t.open, t.unsavedKinds = loaded, nil, nil
		return nil
	})
	t.pendingFile.reload(thorough, func(content []byte) (err error) {
		if content == nil && t.folderLost {
			return errFolderLost
		}
		loaded := new(pendingFile)
		if content != nil {
			if loaded, err = decodePending(t.pendingFile.path, content); err != nil {
				return err
			}
		}
		t.pending, t.open = loaded, nil
		return nil
	})
}

func (t *Tracker) reloadIfStale() {
	if t.baselineFile != nil && t.now().Sub(t.checked) >= recheckEvery {
		t.reload(false)
	}
}

// Observe compares a listing with the baseline. It returns every change of
// that kind that awaits review, also one that the server has since reverted,
// and false if the kind has no baseline to compare with.
func (t *Tracker) Observe(listing Listing) (open []Item, compared bool) {
	t.observing.Lock()
	defer t.observing.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reload(false)
	overflow := t.absorb(listing)
	if t.shouldSave() {
		t.saveErr = t.withoutMu(func() error {
			return locked(t.baselineFile.path, func() error {
				t.mu.Lock()
				defer t.mu.Unlock()
				// Another process may have written first; then its content wins.
				t.reload(true)
				overflow = t.absorb(listing)
				return t.save()
			})
		})
		if t.saveErr != nil {
			t.saveAfter = t.now().Add(2 * lockTimeout)
		}
	}
	for _, item := range t.awaiting() {
		if item.Kind == listing.Kind && item.State == StatePending {
			open = append(open, item)
		}
	}
	if listing.Kind != record.KindResource {
		for _, def := range overflow {
			if item, _ := t.judge().compare(def, listing.View); t.judge().rejection(def) == nil {
				open = append(open, item)
			}
		}
	}
	return open, t.baseline.Has(listing.Kind)
}

// withoutMu releases t.mu while it waits for the disk.
func (t *Tracker) withoutMu(slow func() error) error {
	t.mu.Unlock()
	defer t.mu.Lock()
	return slow()
}

func (t *Tracker) shouldSave() bool {
	return t.baselineFile != nil && t.baselineFile.err == nil && !t.now().Before(t.saveAfter) &&
		(t.unsavedKinds != nil || (t.unsavedPending && t.pendingFile.err == nil))
}

// save never overwrites a file that could not be read.
func (t *Tracker) save() error {
	if t.baselineFile.err != nil {
		return t.baselineFile.err
	}
	t.writing = true
	defer func() { t.writing = false }()
	write := func(file *watched, content []byte) error {
		return t.withoutMu(func() error { return file.write(content) })
	}
	if t.unsavedKinds != nil {
		if err := write(t.baselineFile, t.baseline.Encode()); err != nil {
			return err
		}
		t.unsavedKinds = nil
	}
	if t.unsavedPending && t.pendingFile.err == nil {
		if err := write(t.pendingFile, t.pending.encode()); err != nil {
			return err
		}
		t.unsavedPending = false
	}
	return nil
}

func (t *Tracker) awaiting() []Item {
	if t.open == nil {
		count := len(t.pending.Sightings)
		for _, s := range t.pending.Sightings {
			if len(t.raised) < 2*maxSightings*len(Sections) {
				t.raised[Subject{s.Kind, s.Name}] = true
			}
		}
		t.open = t.pending.settle(t.judge())
		t.unsavedPending = t.unsavedPending || len(t.open) != count
	}
	return t.open
}

// Approves reports whether a definition is approved now. If not, the item says
// how it differs. Nothing of a kind that has not been learnt is approved.
func (t *Tracker) Approves(def Definition, view View) (Item, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reloadIfStale()
	item, differs := t.judge().compare(def, view)
	return item, !differs
}

// Awaiting returns the changes of one name that await review or were rejected.
func (t *Tracker) Awaiting(kind record.Kind, name string) []Item {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reloadIfStale()
	var items []Item
	for _, item := range t.awaiting() {
		if item.Kind == kind && item.Name == name {
			items = append(items, item)
		}
	}
	return items
}

// Open returns the subjects that have a change awaiting review.
func (t *Tracker) Open() map[Subject]bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reload(false)
	return t.openSubjects()
}

func (t *Tracker) openSubjects() map[Subject]bool {
	open := map[Subject]bool{}
	for _, item := range t.awaiting() {
		if item.State == StatePending {
			open[item.Subject()] = true
		}
	}
	return open
}

// Cleared returns, once, each subject whose changes no longer await review:
// they were decided or are now ignored, or the baseline was replaced. Of those
// that share a tracker, only the analysis may call it.
func (t *Tracker) Cleared() []Subject {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reloadIfStale()
	open := t.openSubjects()
	var cleared []Subject
	for subject := range t.raised {
		if !open[subject] {
			cleared = append(cleared, subject)
		}
	}
	t.raised = open
	return cleared
}

// Settled returns the approved definition of a name if there is just one, and
// no other is known to be served.
func (t *Tracker) Settled(kind record.Kind, name string) (Definition, bool) {
	contested := slices.ContainsFunc(t.Awaiting(kind, name), func(item Item) bool { return !item.Reverted })
	t.mu.Lock()
	defer t.mu.Unlock()
	variants := t.judge().variants(kind, name)
	if contested || len(variants) == 0 ||
		slices.ContainsFunc(variants, func(e entry) bool { return !bytes.Equal(e.JSON, variants[0].JSON) }) {
		return Definition{}, false
	}
	return variants[0].Definition, true
}

// Err returns why a file cannot be read or written. Meanwhile the tracker goes
// on with what it last knew.
func (t *Tracker) Err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.baselineFile == nil {
		return nil
	}
	t.reloadIfStale()
	if t.unsavedKinds == nil && !t.unsavedPending {
		t.saveErr = nil
	}
	return cmp.Or(t.baselineFile.err, t.pendingFile.err, t.decisionsFile.err, t.saveErr)
}
