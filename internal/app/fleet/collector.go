package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/mcpvigil/mcpvigil/internal/base/clock"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// A fetch ends at fetchCount messages or after fetchWait, and is one commit
	// unless it has more than commitSize compressed bytes.
	fetchCount = 64
	fetchWait  = 250 * time.Millisecond
	commitSize = 4 << 20
	// newerWait is how long a batch of a later release rests. A collector that starts gets it at once.
	newerWait    = time.Hour
	measureEvery = 2 * time.Second
	// maxSetAside bounds the folder of unreadable batches, in bytes and in files.
	maxSetAside      = 256 << 20
	maxSetAsideFiles = 1000
)

// collector stores the batches of its share of the targets.
type collector struct {
	*Member
	roster       *roster
	openFindings openFindings
	backlog      atomic.Pointer[Backlog]

	stored, repeated, unreadable, newer, exchanges atomic.Int64
}

func newCollector(m *Member) *collector {
	c := &collector{Member: m, openFindings: openFindings{}}
	c.roster = newRoster(c)
	return c
}

func (c *collector) owns(target string) bool {
	return len(c.settings.Collect) == 0 || slices.Contains(c.settings.Collect, target)
}

func (c *collector) collect(ctx context.Context, link *session, working func()) error {
	consumer, err := c.claim(ctx, link)
	if err != nil {
		return err
	}
	var measured time.Time
	for ctx.Err() == nil {
		// This also finds a consumer that is gone, which fetching does not.
		if time.Since(measured) >= measureEvery {
			if err := c.measure(ctx, link, consumer); err != nil {
				return err
			}
			measured = time.Now()
			working()
		}
		fetched, err := consumer.Fetch(fetchCount, jetstream.FetchMaxWait(fetchWait))
		if err != nil {
			return err
		}
		var g group
		for message := range fetched.Messages() {
			if err := c.admit(ctx, link, &g, message); err != nil {
				return err
			}
			if g.size >= commitSize {
				c.commit(ctx, link, &g)
			}
		}
		if c.commit(ctx, link, &g); fetched.Error() != nil {
			return fetched.Error()
		}
	}
	return ctx.Err()
}

// group is the batches of one commit.
type group struct {
	messages []jetstream.Msg
	batches  []record.Batch
	size     int
}

func (c *collector) admit(ctx context.Context, link *session, g *group, message jetstream.Msg) error {
	metadata, err := message.Metadata()
	if err != nil {
		return err
	}
	frame, err := link.frame(ctx, message)
	if err != nil {
		return err
	}
	batch, fault := codec.DecodeBatch(frame)
	switch {
	case fault == nil:
		c.openFindings.filterRechecks(&batch, c.roster.isRunning)
		g.messages, g.batches, g.size = append(g.messages, message), append(g.batches, batch), g.size+len(frame)
		return nil
	case errors.Is(fault, codec.ErrNewerFormat):
		if metadata.NumDelivered == 1 && c.newer.Add(1) == 1 {
			c.Logger.Warn("fleet: a replica runs a newer release; its batches stay on the broker until this collector is upgraded", "subject", message.Subject())
		}
		return message.NakWithDelay(newerWait)
	}
	// A second delivery may come after the first was stored and its parts removed.
	if _, err := link.stream.GetMsg(ctx, metadata.Sequence.Stream); errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	path := c.path("unreadable", fmt.Sprintf("%s-%d.batch", metadata.Timestamp.UTC().Format("20060102T150405"), metadata.Sequence.Stream))
	if err := setAside(path, frame); err != nil {
		c.Logger.Error("fleet: an unreadable batch was dropped", "subject", message.Subject(), "fault", fault, "error", err)
	} else {
		c.Logger.Error("fleet: an unreadable batch was set aside", "subject", message.Subject(), "fault", fault, "kept", path)
	}
	c.unreadable.Add(1)
	link.acknowledge(ctx, message)
	return nil
}

func setAside(path string, frame []byte) error {
	dir, size := filepath.Dir(path), int64(len(frame))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			size += info.Size()
		}
	}
	if err != nil {
		return err
	} else if size > maxSetAside || len(files) >= maxSetAsideFiles {
		return fmt.Errorf("%s is full; empty it", dir)
	}
	return textfile.Replace(path, frame, 0o600)
}

// commit acknowledges only what is on disk. The rest comes again.
func (c *collector) commit(ctx context.Context, link *session, g *group) {
	if len(g.batches) == 0 {
		return
	}
	defer func() { *g = group{} }()
	commit, err := c.Store(g.batches...)
	if c.note(storing, err); err != nil {
		for _, message := range g.messages {
			_ = message.NakWithDelay(time.Second) // without it, it comes again after ackWait
		}
		_ = clock.Sleep(ctx, time.Second)
		return
	}
	c.stored.Add(int64(len(commit.Stored)))
	c.repeated.Add(int64(len(g.batches) - len(commit.Stored)))
	for _, batch := range commit.Stored {
		c.exchanges.Add(int64(len(batch.Exchanges)))
	}
	for _, message := range g.messages {
		link.acknowledge(ctx, message)
	}
}

const storing = "storing"

// acknowledge may fail unnoticed: the batch then comes again, and the store knows it.
func (l *session) acknowledge(ctx context.Context, message jetstream.Msg) {
	id := message.Headers().Get(partsHeader)
	if id == "" {
		_ = message.Ack()
		return
	}
	ctx, cancel := context.WithTimeout(ctx, ackWait)
	defer cancel()
	if message.DoubleAck(ctx) == nil {
		l.removeParts(ctx, id)
	}
}

func (c *collector) measure(ctx context.Context, link *session, consumer jetstream.Consumer) error {
	ours, err := consumer.Info(ctx)
	if err != nil {
		return err
	}
	stream, err := link.stream.Info(ctx)
	if err != nil {
		return err
	}
	backlog := Backlog{
		Batches: int64(ours.NumPending) + int64(ours.NumAckPending), StreamBytes: int64(stream.State.Bytes), StreamLimit: max(stream.Config.MaxBytes, 0),
	}
	if stream.State.Msgs > 0 {
		for _, subject := range c.subjects() {
			if waiting, err := link.oldest(ctx, subject); err != nil {
				return err
			} else if waiting != nil {
				backlog.Seconds = max(backlog.Seconds, stream.TimeStamp.Sub(waiting.Time).Seconds())
			}
		}
		err = link.removeOrphans(ctx, stream.TimeStamp)
	}
	c.backlog.Store(&backlog)
	return err
}
