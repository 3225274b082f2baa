package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	consumerPrefix = "collector-"
	ackWait        = 15 * time.Second
)

func (c *collector) subjects() (subjects []string) {
	for _, target := range validNames(slices.Clone(c.settings.Collect)) {
		subjects = append(subjects, batchSubjects+subjectToken(target))
	}
	if subjects == nil {
		return []string{batchSubjects + "*"}
	}
	return subjects
}

// claim returns this collector's consumer. The stream keeps every batch until
// it is acknowledged, so making the consumer anew loses nothing, and brings
// back at once and in order what was in flight at a crash.
func (c *collector) claim(ctx context.Context, link *session) (jetstream.Consumer, error) {
	config := jetstream.ConsumerConfig{
		Durable: consumerPrefix + c.id, Description: c.name, FilterSubjects: c.subjects(),
		// Batches of a newer format stay pending, and must not use up a limit.
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait, MaxAckPending: -1,
	}
	if err := link.stream.DeleteConsumer(ctx, config.Durable); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil, err
	}
	consumer, err := link.stream.CreateConsumer(ctx, config)
	if hasCode(err, codeFilterIsNotUnique, codeSecondUnfiltered) {
		if err := c.takeOver(ctx, link); err != nil {
			return nil, err
		}
		return link.stream.CreateConsumer(ctx, config)
	}
	return consumer, err
}

// takeOver removes the consumers of dead collectors that stand in the way. The
// broker gives a target to one consumer alone, so that no recording is torn in two.
func (c *collector) takeOver(ctx context.Context, link *session) error {
	all, ours := batchSubjects+"*", c.subjects()
	consumers := link.stream.ListConsumers(ctx)
	var rivals []*jetstream.ConsumerInfo
	for info := range consumers.Info() {
		if slices.ContainsFunc(info.Config.FilterSubjects, func(theirs string) bool {
			return theirs == all || ours[0] == all || slices.Contains(ours, theirs)
		}) {
			rivals = append(rivals, info)
		}
	}
	for _, rival := range rivals {
		id, isCollector := strings.CutPrefix(rival.Name, consumerPrefix)
		if !isCollector || !c.roster.isGone(id, rival.Created) {
			return fmt.Errorf("%s already collects some of these targets; stop it, or give each collector its own share with --collect",
				cmp.Or(rival.Config.Description, rival.Name))
		}
		if err := link.stream.DeleteConsumer(ctx, rival.Name); err != nil {
			return err
		}
		c.Logger.Warn("fleet: took over from a collector that has gone", "collector", rival.Config.Description)
	}
	return consumers.Err()
}
