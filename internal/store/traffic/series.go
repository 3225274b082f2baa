package traffic

import (
	"math"
	"slices"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// Resolution is the finest step of a series.
	Resolution = 10 * time.Second
	// Latency is counted in bins, four to each doubling from a microsecond up.
	binsPerDoubling = 4
	latencyBins     = 32 * binsPerDoubling
	rowsPerRead     = 4096
	maxTargetName   = 512
)

// Counts sums up the live requests of one step.
type Counts struct {
	Calls, Errors int64
	total         time.Duration
	bins          [latencyBins]uint32
}

func (t *Counts) count(ex *record.Exchange) {
	t.Calls++
	switch ex.Outcome {
	case record.OutcomeToolError, record.OutcomeRPCError, record.OutcomeTransportError, record.OutcomeMalformed, record.OutcomeHTTPError:
		t.Errors++
	}
	if !ex.Standing {
		t.Observe(ex.Duration)
	}
}

// Observe counts a latency.
func (t *Counts) Observe(latency time.Duration) {
	t.total += max(latency, 0)
	// This is binsPerDoubling*math.Log2, at a fraction of its cost.
	fraction, exponent := math.Frexp(float64(max(1, latency.Microseconds())))
	bin := binsPerDoubling * (exponent - 1)
	for _, edge := range binEdges {
		if fraction >= edge {
			bin++
		}
	}
	t.bins[min(latencyBins-1, bin)]++
}

var binEdges = [binsPerDoubling - 1]float64{math.Exp2(-0.75), math.Exp2(-0.5), math.Exp2(-0.25)}

func (t *Counts) timed() (count int64) {
	for _, inBin := range t.bins {
		count += int64(inBin)
	}
	return count
}

// Mean is the mean latency.
func (t *Counts) Mean() time.Duration { return t.total / time.Duration(max(1, t.timed())) }

// Quantile estimates a quantile of latency, to within a tenth.
func (t *Counts) Quantile(q float64) time.Duration {
	remaining := int64(math.Ceil(q * float64(t.timed())))
	for bin, inBin := range t.bins {
		if remaining -= int64(inBin); inBin > 0 && remaining <= 0 {
			return time.Duration(math.Exp2((float64(bin)+0.5)/binsPerDoubling) * float64(time.Microsecond))
		}
	}
	return 0
}

const (
	countsCalls = iota + 1
	countsErrors
	countsTotal
	countsBins // one number for each bin
)

func (t *Counts) encode() []byte {
	out := codec.AppendInt(nil, countsCalls, t.Calls)
	out = codec.AppendInt(out, countsErrors, t.Errors)
	out = codec.AppendInt(out, countsTotal, int64(t.total))
	for bin, inBin := range t.bins {
		out = codec.AppendInt(out, countsBins+bin, int64(inBin))
	}
	return codec.Seal(out)
}

// add adds a stored row, if there is one.
func (t *Counts) add(sealed []byte) error {
	if sealed == nil {
		return nil
	}
	data, err := codec.Unseal(sealed)
	if err != nil {
		return err
	}
	var r codec.Reader
	for field := range r.Fields(data) {
		switch {
		case field.Number == countsCalls:
			t.Calls += field.Int
		case field.Number == countsErrors:
			t.Errors += field.Int
		case field.Number == countsTotal:
			t.total += time.Duration(field.Int)
		case field.Number < countsBins+latencyBins:
			t.bins[field.Number-countsBins] += uint32(field.Int)
		}
	}
	return r.Err
}

func slot(nanos int64) uint64 { return uint64(max(nanos, 0) / int64(Resolution)) }

// isCall leaves out notifications, stray output and a scan's probes.
func isCall(ex *record.Exchange) bool {
	return ex.Origin != record.OriginScan && ex.Request != nil && !strings.HasPrefix(ex.Method, "notifications/")
}

// putSeries counts exchanges under slot and target.
func putSeries(tx *bolt.Tx, exchanges []*record.Exchange) error {
	type row struct {
		slot   uint64
		target string
	}
	rows := map[row]*Counts{}
	now := time.Now().UnixNano()
	for _, ex := range exchanges {
		if ex.Target == "" || len(ex.Target) > maxTargetName || !isCall(ex) {
			continue
		}
		// Nothing is counted in the future, where retention would not reach it.
		key := row{slot(min(codec.Nanos(ex.Time), now)), ex.Target}
		if rows[key] == nil {
			rows[key] = new(Counts)
		}
		rows[key].count(ex)
	}
	series := appendOnly(tx, seriesBucket)
	for row, counts := range rows {
		key := append(boltfile.Key(row.slot), row.target...)
		if err := counts.add(series.Get(key)); err != nil {
			return err
		}
		if err := series.Put(key, counts.encode()); err != nil {
			return err
		}
	}
	return nil
}

// dropSeries forgets the rows and the targets from before the oldest exchange that is kept.
func dropSeries(tx *bolt.Tx, keptSince int64) error {
	gone := func(stored []byte) bool { return boltfile.Number(stored) < slot(keptSince) }
	if _, err := boltfile.DeleteWhile(appendOnly(tx, seriesBucket), gone); err != nil {
		return err
	}
	targets := tx.Bucket(targetsBucket)
	for _, target := range targetsIn(tx) {
		if gone(targets.Get([]byte(target))) {
			if err := targets.Delete([]byte(target)); err != nil {
				return err
			}
		}
	}
	return nil
}

func targetsIn(tx *bolt.Tx) (targets []string) {
	cursor := tx.Bucket(targetsBucket).Cursor()
	for key, _ := cursor.First(); key != nil; key, _ = cursor.Next() {
		targets = append(targets, string(key))
	}
	return targets
}

// Targets names those that the recording holds.
func (f *File) Targets() ([]string, error) {
	var targets []string
	err := f.view(func(tx *bolt.Tx) error {
		targets = targetsIn(tx)
		return nil
	})
	return targets, err
}

// Series fills steps with the steps from start on, for one target or for all.
func (f *File) Series(target string, start time.Time, step time.Duration, steps []Counts) error {
	first, slotsPerStep := slot(codec.Nanos(start)), uint64(step/Resolution)
	end := first + slotsPerStep*uint64(len(steps))
	for next := boltfile.Key(first); next != nil; {
		from := next
		next = nil
		err := f.view(func(tx *bolt.Tx) error {
			cursor, rows := tx.Bucket(seriesBucket).Cursor(), 0
			for key, value := cursor.Seek(from); key != nil && boltfile.Number(key) < end; key, value = cursor.Next() {
				if rows++; rows > rowsPerRead {
					next = slices.Clone(key)
					break
				}
				if target == "" || string(key[8:]) == target {
					if err := steps[(boltfile.Number(key)-first)/slotsPerStep].add(value); err != nil {
						return err
					}
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
