package traffic

import (
	"encoding/binary"
	"maps"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/record"
)

// lossHours is how far back losses are counted, besides the present hour.
const lossHours = 24

func plus(a, b record.Loss) record.Loss {
	return record.Loss{Exchanges: a.Exchanges + b.Exchanges, Unjudged: a.Unjudged + b.Unjudged, Unrecorded: a.Unrecorded + b.Unrecorded}
}

// hourlyLosses are filed by the hour since 1970.
type hourlyLosses map[int64]record.Loss

func hourOf(at time.Time) int64 { return max(at.Unix(), 0) / 3600 }

// add takes in the hours that follow the slot in a target's stored value.
func (h hourlyLosses) add(stored []byte) {
	for data := stored[min(len(stored), 8):]; len(data) > 0; {
		var numbers [4]int64
		for i := range numbers {
			number, size := binary.Varint(data)
			if size <= 0 {
				return
			}
			numbers[i], data = number, data[size:]
		}
		h[numbers[0]] = plus(h[numbers[0]], record.Loss{Exchanges: numbers[1], Unjudged: numbers[2], Unrecorded: numbers[3]})
	}
}

func (h hourlyLosses) appendTo(out []byte) []byte {
	hours := slices.Sorted(maps.Keys(h))
	// One more is kept, for an hour that a wrong clock put in the future.
	for _, hour := range hours[max(len(hours)-lossHours-2, 0):] {
		for _, number := range [...]int64{hour, h[hour].Exchanges, h[hour].Unjudged, h[hour].Unrecorded} {
			out = binary.AppendVarint(out, number)
		}
	}
	return out
}

func lossOf(ex *record.Exchange) record.Loss {
	if ex.Origin == record.OriginScan {
		return record.Loss{}
	}
	for _, m := range [...]*record.Message{ex.Request, ex.Response} {
		if m != nil && m.Omitted != "" && m.Omitted != record.OmittedByCapture {
			return record.Loss{Exchanges: 1, Unjudged: 1}
		}
	}
	return record.Loss{Exchanges: 1}
}

// putTargets notes the last slot of each target in the batches, and its losses.
func putTargets(tx *bolt.Tx, batches []record.Batch) error {
	now, targets := time.Now(), map[string]hourlyLosses{}
	count := func(target string, at time.Time, loss record.Loss) {
		if target == "" || len(target) > maxTargetName {
			return
		}
		if targets[target] == nil {
			targets[target] = hourlyLosses{}
		}
		hour := min(hourOf(at), hourOf(now))
		targets[target][hour] = plus(targets[target][hour], loss)
	}
	for _, batch := range batches {
		for _, ex := range batch.Exchanges {
			count(ex.Target, ex.Time, lossOf(ex))
		}
		for _, gap := range batch.Gaps {
			if gap.Reason == "queue_full" {
				count(gap.Target, gap.To, record.Loss{Exchanges: gap.Count, Unjudged: gap.Count})
			} else {
				count(gap.Target, gap.To, record.Loss{Exchanges: gap.Count, Unrecorded: gap.Count})
			}
		}
	}
	bucket := tx.Bucket(targetsBucket)
	for target, hours := range targets {
		hours.add(bucket.Get([]byte(target)))
		if err := bucket.Put([]byte(target), hours.appendTo(boltfile.Key(slot(now.UnixNano())))); err != nil {
			return err
		}
	}
	return nil
}

// Losses returns each target's counts for the last day.
func (f *File) Losses(now time.Time) (map[string]record.Loss, error) {
	losses := map[string]record.Loss{}
	err := f.view(func(tx *bolt.Tx) error {
		return tx.Bucket(targetsBucket).ForEach(func(target, stored []byte) error {
			var sum record.Loss
			hours := hourlyLosses{}
			hours.add(stored)
			for hour, loss := range hours {
				if age := hourOf(now) - hour; age >= 0 && age <= lossHours {
					sum = plus(sum, loss)
				}
			}
			losses[string(target)] = sum
			return nil
		})
	})
	return losses, err
}
