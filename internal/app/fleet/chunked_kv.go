package fleet

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/mcpvigil/mcpvigil/internal/store/codec"
)

const (
	envelopeFormat = 1
	// anyRevision overwrites whatever a key holds.
	anyRevision = math.MaxUint64
)

var errConflict = errors.New("another member wrote first")

// envelope is a bucket's value, as compressed and checksummed JSON. One that is
// too large for a message lies in chunks, under keys of their own.
type envelope struct {
	Format int             `json:"format"`
	Value  json.RawMessage `json:"value,omitempty"`
	Chunks chunks          `json:"chunks,omitzero"`
}

type chunks struct {
	ID    string `json:"id"`
	Count int    `json:"count"`
}

func (c chunks) key(index int) string { return fmt.Sprintf("chunk.%s.%d", c.ID, index) }

func (p envelope) encode() []byte {
	p.Format = envelopeFormat
	encoded, _ := json.Marshal(p) // its value came from json.Marshal
	return codec.Pack(encoded)
}

func decodeEnvelope(data []byte) (p envelope, err error) {
	if data, err = codec.Unpack(data); err != nil {
		return p, err
	}
	if err := json.Unmarshal(data, &p); p.Format > envelopeFormat {
		return p, codec.ErrNewerFormat
	} else if err != nil {
		return p, fmt.Errorf("%w: %w", codec.ErrDamaged, err)
	}
	return p, nil
}

// chunkedKV is a bucket whose values may be of any size. It is for one goroutine.
type chunkedKV struct {
	bucket  jetstream.KeyValue
	largest int
	chunked map[string]chunks // by key, to be removed when it is replaced
}

// put writes a value if its key still has the revision, or with 0 is still missing.
func put[T any](ctx context.Context, s *chunkedKV, key string, value T, revision uint64) (uint64, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return 0, err
	}
	data, written := envelope{Value: encoded}.encode(), chunks{}
	if len(data) > s.largest {
		written.ID = rand.Text()
		for chunk := range slices.Chunk(data, s.largest) {
			if _, err := s.bucket.Put(ctx, written.key(written.Count), chunk); err != nil {
				s.remove(ctx, written)
				return 0, err
			}
			written.Count++
		}
		data = envelope{Chunks: written}.encode()
	}
	if revision == anyRevision {
		revision, err = s.bucket.Put(ctx, key, data)
	} else {
		revision, err = s.bucket.Update(ctx, key, data, revision)
	}
	if hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence, jetstream.JSErrCodeStreamWrongLastSequenceConstant) {
		s.remove(ctx, written)
		return 0, errConflict
	} else if err != nil {
		return 0, err
	}
	s.remove(ctx, s.chunked[key])
	s.chunked[key] = written
	return revision, nil
}

func (s *chunkedKV) remove(ctx context.Context, c chunks) {
	for i := range c.Count {
		_ = s.bucket.Purge(ctx, c.key(i)) // one that stays only takes room
	}
}

// read returns the zero value for a key that was deleted.
func read[T any](ctx context.Context, s *chunkedKV, entry jetstream.KeyValueEntry) (value T, err error) {
	delete(s.chunked, entry.Key())
	if entry.Operation() != jetstream.KeyValuePut {
		return value, nil
	}
	p, err := decodeEnvelope(entry.Value())
	if err == nil && p.Chunks.Count > 0 {
		s.chunked[entry.Key()] = p.Chunks
		var data []byte
		for i := range p.Chunks.Count {
			chunk, err := s.bucket.Get(ctx, p.Chunks.key(i))
			if err != nil {
				return value, fmt.Errorf("a part of %s: %w", entry.Key(), err)
			}
			data = append(data, chunk.Value()...)
		}
		p, err = decodeEnvelope(data)
	}
	if err == nil && json.Unmarshal(p.Value, &value) != nil {
		return *new(T), codec.ErrDamaged
	}
	return value, err
}

func unreadable(err error) bool {
	return errors.Is(err, codec.ErrDamaged) || errors.Is(err, codec.ErrNewerFormat)
}

// watch passes take every entry under the keys, and then each change. Once it
// has passed those that were there it calls act, and again at each tick and wake.
func (s *chunkedKV) watch(ctx context.Context, keys []string, tick time.Duration, wake <-chan struct{}, take func(jetstream.KeyValueEntry) error, act func() error) error {
	watcher, err := s.bucket.WatchFiltered(ctx, keys)
	if err != nil {
		return err
	}
	defer func() {
		_ = watcher.Stop() // the broker forgets an idle one
		// Its callback may be blocked on a full channel.
		for len(watcher.Updates()) > 0 {
			<-watcher.Updates()
		}
	}()
	ticker, caughtUp := time.NewTicker(tick), false
	defer ticker.Stop()
	for deadline := time.Now().Add(30 * time.Second); err == nil; {
		select {
		case entry, open := <-watcher.Updates():
			switch {
			case !open:
				return errors.New("the broker ended a watch")
			case entry != nil:
				err = take(entry)
			default:
				caughtUp, err = true, act()
			}
		case <-wake:
			if caughtUp {
				err = act()
			}
		case <-ticker.C:
			if caughtUp {
				err = act()
			} else if time.Now().After(deadline) {
				return errors.New("the broker does not send what its bucket holds")
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}
