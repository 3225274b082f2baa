package state

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

// Erased stands where text was removed.
const Erased = "[erased]"

// Erasure says what to take out of findings, events, scans and the audit log. A
// finding stays, with its id, state and counts: what it reports has still happened.
type Erasure struct {
	// Text, if set, is replaced wherever it stands.
	Text *regexp.Regexp
	// Shown reports whether the exchange of a target that ended at a moment is erased.
	Shown func(target string, ended time.Time) bool
	// Listed reports whether that exchange showed only what the server tells everyone,
	// so that a finding about the server may go on quoting it.
	Listed func(target string, ended time.Time) bool
	// Exchanges are the erased exchanges' ids, sorted.
	Exchanges []uint64
	// Callers are the values of Instance.Caller that are erased, even if their exchanges have aged out.
	Callers []string
}

// fixedMembers hold our own words, which must stay readable.
var fixedMembers = []string{
	"id", "rule", "target", "origin", "kind", "severity", "confidence", "level", "fault", "lifetime", "state", "status", "event", "action", "actor",
	"verdict", "standing", "outcome", "transport",
}

// isTime recognises a timestamp, whose digits may match by chance. With a part replaced, its document could not be read.
func isTime(text string) bool {
	_, err := time.Parse(time.RFC3339Nano, text)
	return err == nil
}

// replaceText returns a JSON document with the text replaced in its string values, or nil if there is none.
func (e *Erasure) replaceText(document []byte) (out []byte) {
	done := 0
	var visit func(value wire.Value)
	visit = func(value wire.Value) {
		for name, member := range value.Members() {
			if member.Kind() != wire.String || !slices.Contains(fixedMembers, name.Text()) {
				visit(member)
			}
		}
		for item := range value.Items() {
			visit(item)
		}
		if value.Kind() == wire.String && e.Text.Match(value.Bytes()) && !isTime(value.Text()) {
			replaced, _ := json.Marshal(e.Text.ReplaceAllLiteralString(value.Text(), Erased)) // a string always encodes
			out, done = append(append(out, document[done:value.Offset()]...), replaced...), value.Offset()+len(value.Raw())
		}
	}
	if root, err := wire.Parse(document); err == nil && e.Text != nil {
		visit(root)
	}
	if out == nil {
		return nil
	}
	return append(out, document[done:]...)
}

// without returns a deep copy of value without the text, and whether it held any.
func without[T any](e *Erasure, value T) (clean T, held bool, err error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return clean, false, err
	}
	if replaced := e.replaceText(encoded); replaced != nil {
		encoded, held = replaced, true
	}
	return clean, held, json.Unmarshal(encoded, &clean)
}

func (e *Erasure) hasExchange(id uint64) bool {
	_, found := slices.BinarySearch(e.Exchanges, id)
	return found
}

// blank removes all that a finding quotes of erased exchanges, since a quote that
// is cut short need not hold the text whole. described is when its evidence was seen.
func (e *Erasure) blank(f *record.Finding, described time.Time) (changed bool) {
	const message = "The exchange that showed this was erased."
	public := func(ended time.Time) bool { return f.Fault != record.Client && e.Listed(f.Target, ended) }
	quotes := e.Shown(f.Target, described) && !public(described)
	for i := range f.Instances.All() {
		in := &(*f.Instances)[i]
		if !e.covers(f.Target, in) {
			continue
		}
		if public(in.FirstSeen) {
			in.Caller, in.Exchange, changed = "", 0, true
			continue
		}
		quotes, changed = quotes || in.FirstSeen.Equal(described) || in.Count == 1 && in.Message == f.Message, true
		in.Content, in.Message, in.Pointer, in.Caller, in.Exchange, in.Flow = Erased, message, "", "", 0, nil
	}
	if quotes && f.Evidence != Erased {
		f.Message, f.Evidence, f.Pointer, f.Reproduce, changed = message, Erased, "", "", true
		if f.Kind == record.KindResource && e.Shown(f.Target, f.FirstSeen) {
			f.Subject = Erased // a URI is the caller's own text
		}
	}
	return changed
}

func (e *Erasure) covers(target string, in *record.Instance) bool {
	if flow := in.Flow; flow != nil && (e.hasExchange(flow.Destination.Exchange) || flow.Data != nil && e.hasExchange(flow.Data.Exchange)) {
		return true
	}
	return in.Content != Erased && (e.hasExchange(in.Exchange) || slices.Contains(e.Callers, in.Caller) || e.Shown(target, in.FirstSeen))
}

// clean returns an entry without what is erased, and whether that differs.
func (e *Erasure) clean(old entry) (entry, bool, error) {
	copied, _, err := without(&Erasure{}, old)
	blanked := err == nil && e.blank(&copied.Finding, old.described)
	copied, held, cleanErr := without(e, copied)
	old.Finding, old.Legacy = copied.Finding, copied.Legacy
	return old, blanked || held, errors.Join(err, cleanErr)
}

// CountErasable says how many findings Erase would change.
func (f *File) CountErasable(e Erasure) (count int, err error) {
	f.reading.RLock()
	defer f.reading.RUnlock()
	for _, stored := range f.findings {
		_, changed, err := e.clean(stored)
		if err != nil {
			return 0, err
		} else if changed {
			count++
		}
	}
	return count, nil
}

// Erase carries out an erasure, and wipes the pages that held what it removed.
func (f *File) Erase(e Erasure) error {
	err := f.change(func(tx *bolt.Tx) (bool, error) {
		quoted := map[[2]string]bool{} // by id and evidence, for the events that repeat it
		for _, stored := range f.table.entries {
			clean, changed, err := e.clean(*stored)
			if err != nil {
				return false, err
			} else if changed {
				quoted[[2]string{stored.ID, stored.Evidence}] = clean.Evidence == Erased
				*stored = clean
				f.table.changed(stored)
			}
		}
		return true, errors.Join(
			rewrite(tx.Bucket(eventsBucket), codec.Unseal, codec.Seal, func(document []byte) []byte { return e.cleanEvent(document, quoted) }),
			rewrite(tx.Bucket(auditBucket), codec.Unseal, codec.Seal, e.replaceText),
			rewrite(tx.Bucket(scansBucket), codec.Unseal, codec.Seal, e.replaceText),
			rewrite(tx.Bucket(resultsBucket), codec.Unpack, codec.Pack, e.replaceText),
		)
	})
	if err != nil {
		return err
	}
	return Explain(f.path, f.db.WipeFreePages())
}

func (e *Erasure) cleanEvent(document []byte, quoted map[[2]string]bool) []byte {
	var event Event
	if json.Unmarshal(document, &event) != nil {
		return e.replaceText(document)
	}
	key := [2]string{event.ID, event.Evidence}
	own := *e
	own.Shown = func(target string, ended time.Time) bool {
		return quoted[key] && ended.Equal(event.LastSeen) || e.Shown(target, ended)
	}
	if !own.blank(&event.Finding, event.LastSeen) {
		return e.replaceText(document)
	}
	quoted[key] = event.Evidence == Erased
	document, _ = json.Marshal(event) // it was read from JSON
	if replaced := e.replaceText(document); replaced != nil {
		return replaced
	}
	return document
}

// rewrite replaces the values of a bucket, which may be nil, for which edit returns a new one.
func rewrite(bucket *bolt.Bucket, open func([]byte) ([]byte, error), seal, edit func([]byte) []byte) error {
	if bucket == nil {
		return nil
	}
	var edited [][2][]byte
	err := bucket.ForEach(func(key, sealed []byte) error {
		document, err := open(sealed)
		if err != nil {
			return err
		}
		if document = edit(document); document != nil {
			edited = append(edited, [2][]byte{slices.Clone(key), seal(document)})
		}
		return nil
	})
	for i := 0; i < len(edited) && err == nil; i++ {
		err = bucket.Put(edited[i][0], edited[i][1])
	}
	return err
}
