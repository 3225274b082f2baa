package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/mcpvigil/mcpvigil/internal/app/enforce"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
	"github.com/mcpvigil/mcpvigil/record"
)

// The keys of the decisions bucket.
const (
	keyKey      = "key"
	baselineKey = "baseline."
	waiversKey  = "waivers."
	reviewsKey  = "reviews."
)

// shareEvery is how often the data folder's files are compared with the bucket.
const shareEvery = 200 * time.Millisecond

// document is a file that the whole fleet should have.
type document struct {
	Target string `json:"target,omitempty"`
	// Generation counts a collector's changes to a baseline. The highest prevails,
	// so a broker that lost its data is filled with the latest approval again.
	Generation uint64 `json:"generation,omitempty"`
	Content    []byte `json:"content"`

	revision uint64
	newer    bool // a later release wrote it, so it must be left alone
}

// decisions keeps the data folder's baselines, waivers and key in step with the
// fleet's. It belongs to the goroutine that runs follow.
type decisions struct {
	*Member
	agreed map[string]agreement // by target
	shared map[string]document  // by key
	// checked is what a file and its document looked like when they were last in step.
	checked map[string]string
	pauses  map[string]func()
	// approved resolves the findings of changes that a new baseline has settled.
	approved []record.Recheck

	// conflicted is set if another member wrote first during the last round.
	conflicted bool
	rounds     rounds

	joined   chan struct{}
	announce func()
	rekey    func()
}

func newDecisions(m *Member) (*decisions, error) {
	d := &decisions{Member: m, pauses: map[string]func(){}, joined: make(chan struct{})}
	d.rounds.wake = make(chan struct{}, 1)
	d.announce = sync.OnceFunc(func() { close(d.joined) })
	if m.settings.Key != "" {
		if _, err := datadir.SetKey(m.Dir, m.settings.Key); err != nil {
			return nil, err
		}
	}
	return d, d.loadAgreements()
}

func (d *decisions) follow(ctx context.Context, link *session, working func()) error {
	defer d.pauseLearning()
	d.shared, d.checked = map[string]document{}, map[string]string{}
	take := func(entry jetstream.KeyValueEntry) error {
		if entry.Revision() <= d.shared[entry.Key()].revision {
			return nil // the echo of our own
		}
		doc, err := read[document](ctx, link.decisions, entry)
		if err != nil && !unreadable(err) {
			return err
		}
		doc.revision, doc.newer = entry.Revision(), errors.Is(err, codec.ErrNewerFormat)
		d.shared[entry.Key()] = doc
		d.rounds.start()
		return nil
	}
	return link.decisions.watch(ctx, []string{keyKey, blocklistKey, baselineKey + "*", waiversKey + "*", reviewsKey + "*"}, shareEvery, d.rounds.wake, take, func() (err error) {
		d.rounds.run(func() bool {
			err = d.shareOnce(ctx, link)
			return err == nil && !d.conflicted
		})
		if err != nil {
			return err
		}
		d.resolveApproved()
		d.resumeLearning()
		d.announce()
		working()
		return nil
	})
}

// brokerError ends a session. Any other error is about one file, and stops no other.
type brokerError struct{ error }

func (e brokerError) Unwrap() error { return e.error }

func (d *decisions) shareOnce(ctx context.Context, link *session) error {
	if d.shared == nil {
		return nil
	}
	var failure error
	d.conflicted = false
	share := func(key, path string, step func() error) {
		before := fmt.Sprint(d.shared[key].revision, stamp(path))
		if d.checked[key] == before || errors.Is(failure, context.DeadlineExceeded) {
			return
		}
		err := codec.ErrNewerFormat
		if !d.shared[key].newer {
			err = step()
		}
		if _, isBrokers := errors.AsType[brokerError](err); isBrokers {
			failure = err
		} else if errors.Is(err, errConflict) {
			d.conflicted = true
		} else if d.note("sharing "+key, err); err == nil {
			d.checked[key] = before
		}
	}
	write := func(key string, doc document) (err error) {
		if doc.revision, err = put(ctx, link.decisions, key, doc, d.shared[key].revision); err == nil {
			d.shared[key] = doc
		} else if !errors.Is(err, errConflict) {
			err = brokerError{err}
		}
		return err
	}
	if d.settings.Key == "" {
		share(keyKey, "", func() error { return d.shareKey(write) })
	}
	share(blocklistKey, enforce.BlocklistPath(d.Dir), func() error { return d.shareBlocklist(write) })
	for _, target := range d.targets() {
		reviews, overrides := baseline.DecisionsPath(baseline.Path(d.Dir, target)), enforce.OverridesPath(d.Dir, target)
		share(reviewsKey+token(target), reviews, func() error {
			return d.resolving(target, func() error { return d.shareFile(reviewsKey, target, reviews, write) })
		})
		share(baselineKey+token(target), baseline.Path(d.Dir, target), func() error { return d.shareBaseline(target, write) })
		share(waiversKey+token(target), overrides, func() error { return d.shareFile(waiversKey, target, overrides, write) })
	}
	return failure
}

// stamp changes when one of the files does.
func stamp(paths ...string) (all string) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			all += fmt.Sprint(" ", info.Size(), info.ModTime().UnixNano())
			// A second write within one tick of the file system's clock would not show.
			if age := time.Since(info.ModTime()); age >= 0 && age < 50*time.Millisecond {
				all += age.String()
			}
		}
	}
	return all
}

// targets are a replica's own and its wrappers', or a collector's share.
func (d *decisions) targets() []string {
	if d.replica != nil {
		return d.replica.targets()
	}
	names := slices.Concat(baseline.Targets(d.Dir), d.collector.roster.targets(), slices.Collect(maps.Keys(d.Config().Targets)))
	for _, doc := range d.shared {
		names = append(names, doc.Target)
	}
	return slices.DeleteFunc(validNames(names), func(name string) bool { return !d.collector.owns(name) })
}

func validNames(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return token(name) == "_" })
}

type writer func(key string, doc document) error

// shareKey makes the first member's key everyone's.
func (d *decisions) shareKey(write writer) error {
	if theirs := d.shared[keyKey].Content; strings.TrimSpace(string(theirs)) != "" {
		changed, err := datadir.SetKey(d.Dir, string(theirs))
		if changed {
			d.rekey()
		}
		return err
	}
	ours, err := datadir.Key(d.Dir)
	if err != nil {
		return err
	}
	return write(keyKey, document{Content: ours})
}

// shareFile copies the collector's file to the replicas, and to a collector that has none.
func (d *decisions) shareFile(prefix, target, path string, write writer) error {
	key := prefix + token(target)
	ours, err := textfile.ReadIfExists(path)
	switch theirs := d.shared[key]; {
	case err != nil || bytes.Equal(ours, theirs.Content):
		return err
	case d.collector != nil && ours != nil:
		return write(key, document{Target: target, Content: ours})
	case theirs.Content == nil:
		return nil // a broker that lost its data takes back no decision
	default:
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), textfile.Replace(path, theirs.Content, 0o600))
	}
}

// pauseLearning keeps a replica that is out of touch from learning a baseline that it
// would enforce, since the fleet may have settled on another.
func (d *decisions) pauseLearning() {
	config := d.Config()
	for name := range config.Targets {
		if d.replica == nil || !config.Enforces(name) || d.pauses[name] != nil {
			continue
		}
		release, err := baseline.PauseLearning(baseline.Path(d.Dir, name))
		if d.note("holding back "+name+"'s baseline", err); err == nil {
			d.pauses[name] = release
		}
	}
}

func (d *decisions) resumeLearning() {
	for _, release := range d.pauses {
		release()
	}
	clear(d.pauses)
}
