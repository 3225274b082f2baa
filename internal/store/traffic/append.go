package traffic

import (
	"errors"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/store/dedup"
	"github.com/mcpvigil/mcpvigil/record"
)

// commit is one group of batches on its way to the file.
type commit struct {
	batches   []record.Batch // those that the file does not hold yet
	entries   dedup.Entries
	exchanges []*record.Exchange
	first     uint64
	blocks    []block
	leftHoles bool // making room for it may have left ids without an exchange
}

// Append stores the batches that are new and returns them, with the ids of
// their exchanges set. After an error none of them is stored.
func (f *File) Append(batches []record.Batch) ([]record.Batch, error) {
	var c *commit
	err := f.write(func() (err error) {
		if c, err = f.prepare(batches); err != nil || len(c.batches) == 0 {
			return err
		}
		return f.store(c)
	})
	if err != nil {
		return nil, err
	}
	id := c.first
	for _, batch := range c.batches {
		for _, ex := range batch.Exchanges {
			ex.ID = id
			id++
		}
	}
	return c.batches, nil
}

func (f *File) prepare(batches []record.Batch) (*commit, error) {
	c := &commit{entries: dedup.Entries{}}
	err := f.db.View(func(tx *bolt.Tx) error {
		f.lastID = max(f.lastID, tx.Bucket(blocksBucket).Sequence())
		for i := range batches {
			if fresh, err := c.entries.Admit(tx, &batches[i]); err != nil {
				return err
			} else if fresh {
				c.batches = append(c.batches, batches[i])
			}
		}
		return nil
	})
	if err != nil || len(c.batches) == 0 {
		return c, err
	}
	for _, batch := range c.batches {
		for _, ex := range batch.Exchanges {
			c.exchanges = append(c.exchanges, f.captured(ex))
		}
	}
	c.first = f.lastID + 1
	c.blocks = f.tail.pack(c.exchanges, c.first, time.Now(), min(time.Hour, f.settings.MaxAge/16))
	return c, nil
}

// CaptureBy says where to learn how much of each target's exchanges is kept, in place of the settings.
func (f *File) CaptureBy(capture func(target string) configs.Capture) {
	f.writing.Lock()
	defer f.writing.Unlock()
	f.capture = capture
}

// captured returns ex, or a copy without the messages that are not to be kept.
func (f *File) captured(ex *record.Exchange) *record.Exchange {
	reason := record.OmittedByCapture
	if f.capture(ex.Target) != configs.CaptureMetadata {
		// One exchange must not push everything else out.
		if messageBytes(ex) <= int(min(f.settings.MaxSize/2, 256<<20)) {
			return ex
		}
		reason = record.OmittedTooLarge
	}
	bare := *ex
	for _, message := range []**record.Message{&bare.Request, &bare.Response} {
		if m := *message; m != nil && m.Omitted == "" {
			omitted := *m
			omitted.Raw, omitted.Omitted = nil, reason
			*message = &omitted
		}
	}
	return &bare
}

func messageBytes(ex *record.Exchange) (size int) {
	for _, m := range [...]*record.Message{ex.Request, ex.Response} {
		if m != nil {
			size += len(m.Raw)
		}
	}
	return size
}

// store makes room for the commit and writes it.
func (f *File) store(c *commit) error {
	if err := f.makeRoom(c); err != nil {
		return err
	}
	for waited := false; ; waited = true {
		// Growing costs a sync, but room that is taken ahead counts against the cap.
		f.db.DB.MaxSize, f.db.DB.AllocSize = f.limit(), int(min(f.db.Size()/128, 4<<20))
		err := f.db.Update(func(tx *bolt.Tx) error { return f.put(tx, c) })
		if err == nil {
			f.lastID += uint64(len(c.exchanges))
		}
		if !errors.Is(err, bolterrors.ErrMaxSizeReached) {
			return err
		}
		// A reader pins freed pages, and deleting more would not help with that.
		f.awaitReaders()
		if !waited {
			continue
		}
		if dropped, dropErr := f.evict(max(c.footprint(), f.budget()/16), c); dropErr != nil || !dropped {
			return errors.Join(err, dropErr)
		}
	}
}

func (f *File) awaitReaders() {
	f.handle.Lock()
	defer f.handle.Unlock()
}

func (c *commit) footprint() (size int64) {
	for _, b := range c.blocks {
		size += b.footprint()
	}
	return size
}

func (f *File) put(tx *bolt.Tx, c *commit) error {
	for _, b := range c.blocks {
		if err := b.put(tx); err != nil {
			return err
		}
	}
	if err := tx.Bucket(blocksBucket).SetSequence(c.first + uint64(len(c.exchanges)) - 1); err != nil {
		return err
	}
	if err := errors.Join(putSeries(tx, c.exchanges), putTargets(tx, c.batches)); err != nil {
		return err
	}
	if c.leftHoles {
		if err := countHoles(tx); err != nil {
			return err
		}
	}
	return c.entries.Save(tx, int(min(f.settings.MaxSize>>11, dedup.MaxWriters)))
}
