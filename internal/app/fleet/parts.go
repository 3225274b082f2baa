package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A batch that is too large for one message is published in parts, under a
// subject of its own that no consumer reads. An empty message then takes its
// place, and names that subject in a header. So a collector never holds half a batch.
const (
	partsHeader = "Mcpvigil-Parts"
	// partsTimeout bounds the time from a first part to its header, so that older parts without one are orphans.
	partsTimeout = 2 * time.Minute
	orphanAge    = 5 * partsTimeout
)

// randomID matches rand.Text, which a later Go may make longer.
var randomID = regexp.MustCompile(`^[A-Z2-7]{26,128}$`)

// publish returns once the broker has the frame.
func (l *session) publish(ctx context.Context, target string, frame []byte) error {
	message := &nats.Msg{Subject: batchSubjects + subjectToken(target), Data: frame}
	if len(frame) <= l.largest {
		return l.send(ctx, message)
	}
	id, deadline := rand.Text(), time.Now().Add(partsTimeout)
	// Parts are read back as Base64, which makes them a third larger.
	for part := range slices.Chunk(frame, l.largest/2) {
		err := l.send(ctx, &nats.Msg{Subject: partSubjects + id, Data: part})
		if err == nil && time.Now().After(deadline) {
			err = errors.New("the broker is too slow to take a large batch")
		}
		if err != nil {
			l.removeParts(ctx, id)
			return err
		}
	}
	message.Data, message.Header = nil, nats.Header{partsHeader: {id}}
	err := l.send(ctx, message)
	// After a timeout the broker may have the header all the same.
	if _, refused := errors.AsType[*jetstream.APIError](err); refused {
		l.removeParts(ctx, id)
	}
	return err
}

// send leaves repeats to the collector's store, which knows them for longer than the broker would.
func (l *session) send(ctx context.Context, message *nats.Msg) error {
	if _, err := l.js.PublishMsg(ctx, message); err != nil {
		return fmt.Errorf("the broker did not take a batch: %w", err)
	}
	return nil
}

// frame returns the bytes of a batch, from its parts if need be.
func (l *session) frame(ctx context.Context, message jetstream.Msg) ([]byte, error) {
	id := message.Headers().Get(partsHeader)
	if !randomID.MatchString(id) {
		return message.Data(), nil
	}
	var frame []byte
	for next := uint64(1); ; {
		part, err := l.stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(partSubjects+id))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return frame, nil // its checksum says whether that was all
		} else if err != nil {
			return nil, err
		}
		frame, next = append(frame, part.Data...), part.Sequence+1
	}
}

func (l *session) removeParts(ctx context.Context, id string) {
	if randomID.MatchString(id) {
		_ = l.stream.Purge(ctx, jetstream.WithPurgeSubject(partSubjects+id)) // else removeOrphans does
	}
}

// oldest returns the first message under a subject, or nil.
func (l *session) oldest(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	message, err := l.stream.GetMsg(ctx, 1, jetstream.WithGetMsgSubject(subject))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return message, err
}

// removeOrphans removes the parts that a crash left behind. Now is by the broker's clock.
func (l *session) removeOrphans(ctx context.Context, now time.Time) error {
	for {
		part, err := l.oldest(ctx, partSubjects+"*")
		if err != nil || part == nil || now.Sub(part.Time) < orphanAge {
			return err
		}
		waiting, err := l.oldest(ctx, batchSubjects+"*")
		if err != nil || (waiting != nil && waiting.Time.Sub(part.Time) < orphanAge) {
			return err
		}
		if err := l.stream.Purge(ctx, jetstream.WithPurgeSubject(part.Subject)); err != nil {
			return err
		}
	}
}
