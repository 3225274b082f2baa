package state

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/internal/store/dedup"
	"github.com/mcpvigil/mcpvigil/record"
)

// maxUnsaved bounds the writers that wait for a commit to join.
const maxUnsaved = 256

// ErrAmbiguous is for a prefix that several ids share.
var ErrAmbiguous = errors.New("several findings start with that id; give more of it")

// Append applies the findings, rechecks and gaps of the batches that are new,
// and returns the findings that it opened or reopened.
func (f *File) Append(batches []record.Batch) ([]record.Finding, error) {
	var opened []record.Finding
	now := time.Now()
	err := f.change(func(tx *bolt.Tx) (wrote bool, err error) {
		for i := range batches {
			batch := &batches[i]
			if fresh, err := f.unsaved.Admit(tx, batch); err != nil {
				return false, err
			} else if !fresh {
				continue
			}
			opened = append(opened, f.apply(batch, now)...)
			if err := putGaps(tx, batch.Gaps); err != nil {
				return false, err
			}
			wrote = wrote || len(batch.Gaps) > 0
		}
		return wrote || len(f.unsaved) > maxUnsaved, nil
	})
	if err != nil {
		return nil, err
	}
	return opened, nil
}

func (f *File) apply(batch *record.Batch, now time.Time) (opened []record.Finding) {
	for _, seen := range batch.Findings {
		if seen.ID == "" || len(seen.ID) > bolt.MaxKeySize {
			// Refusing the batch would block all that is queued behind it.
			f.logger.Warn("a finding without a usable id was left out", "rule", seen.Rule, "target", seen.Target)
		} else if e := f.table.see(seen, now, f.quiet); e != nil {
			opened = append(opened, e.shown(now))
		}
	}
	for i := range batch.Rechecks {
		f.table.recheck(&batch.Rechecks[i])
	}
	return opened
}

// Age expires quiet findings and ended waivers.
func (f *File) Age(now time.Time) error {
	return f.change(func(*bolt.Tx) (bool, error) {
		f.table.age(now, f.quiet)
		return false, nil
	})
}

// change lets edit work on the table, and commits that with whatever edit wrote
// itself. After an error the table is as it was before.
func (f *File) change(edit func(*bolt.Tx) (wrote bool, err error)) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	err := f.update(func(tx *bolt.Tx) error {
		wrote, err := edit(tx)
		if err != nil {
			return err
		}
		if !wrote && len(f.table.dirty)+len(f.table.dirtyOverflows) == 0 {
			return boltfile.ErrUnchanged
		}
		defer clear(f.unsaved)
		return errors.Join(f.table.save(tx), f.table.saveEvents(tx), f.unsaved.Save(tx, dedup.MaxWriters))
	})
	if err != nil {
		// Forgetting the unsaved batches is harmless: applied again, they change nothing again.
		clear(f.unsaved)
		f.table = newTable(f.findings, f.overflows)
		return err
	}
	f.publish()
	return nil
}

func (t *table) save(tx *bolt.Tx) error {
	findings, sightings := tx.Bucket(findingsBucket), tx.Bucket(sightingsBucket)
	if err := Format.Stamp(tx); err != nil {
		return err
	}
	// bbolt inserts many keys in quadratic time unless they come in order.
	for _, id := range slices.Sorted(maps.Keys(t.dirty)) {
		var err error
		switch e, key := t.entries[id], []byte(id); {
		case e == nil:
			err = errors.Join(findings.Delete(key), sightings.Delete(key))
		case t.dirty[id]:
			err = errors.Join(put(findings, key, e), sightings.Put(key, e.sightings()))
		default:
			err = sightings.Put(key, e.sightings())
		}
		if err != nil {
			return err
		}
	}
	for group := range t.dirtyOverflows {
		key := []byte(record.FindingID(group.rule, group.target, group.origin, "", "", ""))
		err := tx.Bucket(overflowsBucket).Delete(key)
		if o, exists := t.overflows[group]; exists && err == nil {
			err = put(tx.Bucket(overflowsBucket), key, o)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// publish shows readers what was just committed.
func (f *File) publish() {
	for key := range f.table.dirtyOverflows {
		if _, known := f.overflows[key]; !known {
			f.logger.Warn("a rule has reached its cap of findings; the mildest are left out",
				"rule", key.rule, "target", key.target, "cap", MaxPerRule)
		}
	}
	f.reading.Lock()
	defer f.reading.Unlock()
	for id := range f.table.dirty {
		if e := f.table.entries[id]; e != nil {
			f.findings[id] = *e
		} else {
			delete(f.findings, id)
		}
	}
	if len(f.table.dirtyOverflows) > 0 {
		f.overflows = maps.Clone(f.table.overflows)
	}
	clear(f.table.dirty)
	clear(f.table.dirtyOverflows)
}

// Findings returns those that keep accepts, in no order.
func (f *File) Findings(keep func(*record.Finding) bool) []record.Finding {
	f.reading.RLock()
	defer f.reading.RUnlock()
	findings, now := []record.Finding{}, time.Now()
	var finding record.Finding // one allocation for the loop
	for _, e := range f.findings {
		if finding = e.shown(now); keep(&finding) {
			findings = append(findings, finding)
		}
	}
	return findings
}

// Finding returns the one whose id is, or alone starts with, prefix.
func (f *File) Finding(prefix string) (record.Finding, error) {
	f.reading.RLock()
	e, exact := f.findings[prefix]
	f.reading.RUnlock()
	if exact {
		return e.shown(time.Now()), nil
	}
	matches := f.Findings(func(finding *record.Finding) bool { return prefix != "" && strings.HasPrefix(finding.ID, prefix) })
	if len(matches) == 1 {
		return matches[0], nil
	}
	if len(matches) > 1 {
		return record.Finding{}, fmt.Errorf("finding %q: %w", prefix, ErrAmbiguous)
	}
	return record.Finding{}, fmt.Errorf("finding %q: %w", prefix, ErrNotFound)
}

// Overflows returns the caps that were hit lately. It reads memory only.
func (f *File) Overflows() []Overflow {
	f.reading.RLock()
	defer f.reading.RUnlock()
	return slices.SortedFunc(maps.Values(f.overflows), func(a, b Overflow) int {
		return cmp.Or(cmp.Compare(a.Target, b.Target), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Origin, b.Origin))
	})
}

// Targets names those that have findings, in no order.
func (f *File) Targets() []string {
	f.reading.RLock()
	defer f.reading.RUnlock()
	targets := map[string]bool{}
	for _, e := range f.findings {
		targets[e.Target] = true
	}
	return slices.Collect(maps.Keys(targets))
}
