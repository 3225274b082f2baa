package fleet

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/app/pipeline"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/internal/store/spool"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// drainEvery is for wrappers' spools. A replica's own batches go at once.
	drainEvery = 500 * time.Millisecond
	// ownWriter starts the writer of every batch that a replica has spooled itself.
	ownWriter = "replica-"
	// maxListed bounds the callers whose last listing is remembered for a target.
	maxListed = 32
)

// replica spools batches and publishes them.
type replica struct {
	*Member
	spool      *spool.Writer
	spoolLimit int64
	spooled    chan struct{}
	// waitingSince is when a batch first had to wait, in Unix nanoseconds, or 0.
	waitingSince atomic.Int64

	// taken is what the broker has acknowledged and the spool has yet to trim.
	// It belongs to the goroutine that drains.
	taken map[batchID]bool

	committing sync.Mutex
	run        string
	sequences  map[string]uint64 // by target

	listing sync.Mutex
	listed  map[string]baseline.Listed // by target
}

type batchID struct {
	writer   string
	sequence uint64
}

func newReplica(m *Member) (r *replica, err error) {
	r = &replica{
		Member: m, spoolLimit: int64(m.Config().Recording.SpoolSize), spooled: make(chan struct{}, 1), taken: map[batchID]bool{},
		run: rand.Text(), sequences: map[string]uint64{}, listed: map[string]baseline.Listed{},
	}
	if r.spoolStats().Files > 0 {
		r.waitingSince.Store(time.Now().UnixNano())
	}
	r.spool, err = spool.NewWriter(spool.Folder(m.Dir), r.spoolLimit)
	return r, err
}

func (r *replica) spoolStats() spool.Stats {
	stats, _ := spool.Inspect(spool.Folder(r.Dir)) // draining reports a folder that cannot be read
	return stats
}

func (r *replica) targets() []string {
	return validNames(slices.AppendSeq(baseline.Targets(r.Dir), maps.Keys(r.Config().Targets)))
}

// Commit spools a replica's batch, whole or not at all. It never waits for the broker.
func (m *Member) Commit(batch record.Batch) error {
	r := m.replica
	r.noteListings(batch.Exchanges)
	r.committing.Lock()
	defer r.committing.Unlock()
	// Each target counts its own batches, so that a collector sees no holes.
	var parts []record.Batch
	sequences := maps.Clone(r.sequences)
	for target, whole := range byTarget(batch) {
		for _, part := range bySize(*whole) {
			sequences[target]++
			part.Writer, part.Sequence = ownWriter+r.run+"/"+target, sequences[target]
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return nil
	}
	if err := r.spool.Append(parts...); err != nil {
		return err
	}
	r.sequences = sequences
	r.waitingSince.CompareAndSwap(0, time.Now().UnixNano())
	select {
	case r.spooled <- struct{}{}:
	default:
	}
	return nil
}

func (r *replica) noteListings(exchanges []*record.Exchange) {
	r.listing.Lock()
	defer r.listing.Unlock()
	for _, ex := range exchanges {
		section, lists := baseline.SectionFor(ex.Method)
		// A listing that was not analysed shows nothing, least of all that nothing changed.
		if !lists || ex.Outcome != record.OutcomeOK || pipeline.Loss(ex) != "" {
			continue
		}
		if r.listed[ex.Target] == nil {
			r.listed[ex.Target] = baseline.Listed{}
		}
		listed := r.listed[ex.Target]
		listed[baseline.ListedKey(section.Kind, baseline.NewView(ex.Revision, "", ex.Identity))] = ex.Time.UTC()
		if len(listed) > maxListed {
			delete(listed, slices.MinFunc(slices.Collect(maps.Keys(listed)), func(a, b string) int { return listed[a].Compare(listed[b]) }))
		}
	}
}

func (r *replica) publishAll(ctx context.Context, link *session, working func()) error {
	ticker := time.NewTicker(drainEvery)
	defer ticker.Stop()
	for {
		if err := r.drain(ctx, link); err != nil {
			return err
		}
		working()
		select {
		case <-r.spooled:
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// drain publishes the spools of the data folder. They are trimmed only past what the broker has acknowledged.
func (r *replica) drain(ctx context.Context, link *session) error {
	err := spool.DrainFrames(spool.Folder(r.Dir), func(entries []spool.Entry) error {
		for _, entry := range entries {
			// Sending these again at each try would fill a broker that is short of room.
			if id := (batchID{entry.Writer, entry.Sequence}); !r.taken[id] {
				if err := r.forward(ctx, link, entry); err != nil {
					return err
				}
				r.taken[id] = id.sequence > 0
			}
		}
		clear(r.taken)
		return nil
	})
	if err == nil {
		r.waitingSince.Store(0)
	} else {
		r.waitingSince.CompareAndSwap(0, time.Now().UnixNano())
	}
	return err
}

func (r *replica) forward(ctx context.Context, link *session, entry spool.Entry) error {
	if own, isOwn := strings.CutPrefix(entry.Writer, ownWriter); isOwn {
		_, target, _ := strings.Cut(own, "/")
		return link.publish(ctx, target, entry.Frame)
	}
	var err error
	if entry.Batch, err = codec.DecodeBatch(entry.Frame); err != nil {
		return link.publish(ctx, "", entry.Frame) // for the collector to set aside
	}
	for _, ex := range entry.Exchanges {
		ex.Replica = r.name
	}
	for target, part := range byTarget(entry.Batch) {
		part.Writer, part.Sequence = entry.Writer+"/"+target, entry.Sequence
		if err := link.publish(ctx, target, codec.EncodeBatch(*part)); err != nil {
			return err
		}
	}
	r.Forwarded(entry.Batch)
	return nil
}

func (r *replica) lag() time.Duration {
	if since := r.waitingSince.Load(); since != 0 {
		return time.Since(time.Unix(0, since))
	}
	return 0
}
