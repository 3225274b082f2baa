package spool

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newWriter(t *testing.T, dir string, limit int64) *Writer {
	w, err := NewWriter(dir, limit)
	check(t, err)
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func batch(writer string, sequence, size int) record.Batch {
	noise := make([]byte, size)
	rand.Read(noise)
	return record.Batch{Writer: writer, Sequence: uint64(sequence), Exchanges: []*record.Exchange{
		{Target: "files", Time: time.Now(), Request: &record.Message{Raw: noise}},
	}}
}

func drain(t *testing.T, dir string) (all []Entry) {
	t.Helper()
	check(t, Drain(dir, func(entries []Entry) error {
		all = append(all, entries...)
		return nil
	}))
	return all
}

func sequences(entries []Entry) (all []uint64) {
	for _, entry := range entries {
		all = append(all, entry.Sequence)
	}
	return all
}

// folderStats also counts the files that were set aside, and those that wait for a later release.
type folderStats struct {
	Stats
	Damaged, Newer int
}

func inspect(t *testing.T, dir string) (stats folderStats) {
	var err error
	stats.Stats, err = Inspect(dir)
	check(t, err)
	files, err := list(dir)
	check(t, err)
	for _, f := range files {
		if f.damaged {
			stats.Damaged++
		} else if c, _ := read(f.path, false, codec.DecodeBatch); c.newer {
			stats.Newer++
		}
	}
	return stats
}

func TestManyWritersAreDrainedInOrderAndOnce(t *testing.T) {
	const writers, each = 8, 200
	dir := t.TempDir()
	var group errgroup.Group
	progress := make(chan struct{}, 1)
	for i := range writers {
		w := newWriter(t, dir, 512<<10)
		group.Go(func() (err error) {
			for sequence := 1; sequence <= each && err == nil; sequence++ {
				err = w.Append(batch(fmt.Sprint(i), sequence, 500))
				select {
				case progress <- struct{}{}:
				default:
				}
			}
			return errors.Join(err, w.Close())
		})
	}
	go func() {
		_ = group.Wait() // checked below
		close(progress)
	}()
	last, total := map[string]uint64{}, 0
	for more := true; more; {
		_, more = <-progress
		for _, entry := range drain(t, dir) {
			if last[entry.Writer]++; entry.Sequence != last[entry.Writer] {
				t.Fatalf("writer %s: got batch %d, want %d", entry.Writer, entry.Sequence, last[entry.Writer])
			}
			total++
		}
	}
	check(t, group.Wait())
	if left, _ := os.ReadDir(dir); total != writers*each || len(left) != 1 {
		t.Errorf("drained %d and left %v", total, left)
	}
}

func TestNothingIsTrimmedUntilItIsAccepted(t *testing.T) {
	dir, refusal := t.TempDir(), errors.New("no")
	check(t, newWriter(t, dir, 1<<20).Append(batch("w", 1, 10)))
	if err := Drain(dir, func([]Entry) error { return refusal }); !errors.Is(err, refusal) {
		t.Fatal(err)
	}
	entries := drain(t, dir)
	if len(entries) != 1 || !bytes.Equal(entries[0].Frame, codec.EncodeBatch(entries[0].Batch)) || len(drain(t, dir)) != 0 {
		t.Errorf("got %+v", entries)
	}
}

func TestAFullSpoolKeepsRoomForFindingsAndRecovers(t *testing.T) {
	const limit = 256 << 10
	dir := t.TempDir()
	w, accepted := newWriter(t, dir, limit), 0
	var err error
	for ; err == nil; accepted++ {
		err = w.Append(batch("w", accepted+1, 3000))
	}
	if !errors.Is(err, ErrFull) {
		t.Fatal(err)
	}
	check(t, w.Append(record.Batch{Findings: []record.Finding{{ID: "f"}}}))
	if size := inspect(t, dir).Bytes; size > limit || size < limit*3/4 {
		t.Errorf("the spool has %d bytes", size)
	}
	if got := len(drain(t, dir)); got != accepted {
		t.Errorf("drained %d of %d", got, accepted)
	}
	check(t, w.Append(batch("w", accepted, 3000)))
}

func TestAFolderThatNobodyDrainsStaysCappedAndCountsItsLosses(t *testing.T) {
	const limit, writers, each = 64 << 10, 30, 20
	dir := t.TempDir()
	for i := range writers {
		w := newWriter(t, dir, limit)
		for sequence := range each {
			b := batch(fmt.Sprint(i), sequence+1, 1000)
			b.Findings = []record.Finding{{ID: fmt.Sprint(i), Count: 1}}
			check(t, w.Append(b))
		}
		check(t, w.Close())
		if size := inspect(t, dir).Bytes; size > folderShare*limit {
			t.Fatalf("the folder has %d bytes", size)
		}
	}
	var kept, lost, sightings int64
	for _, entry := range drain(t, dir) {
		kept += int64(len(entry.Exchanges))
		for _, gap := range entry.Gaps {
			lost += gap.Count
		}
		for _, finding := range entry.Findings {
			sightings += finding.Count
		}
	}
	if lost == 0 || kept+lost != writers*each || sightings != writers*each {
		t.Errorf("kept %d and lost %d exchanges, with %d sightings", kept, lost, sightings)
	}
}

func TestABadSegmentBlocksNothing(t *testing.T) {
	frame := func(sequence int) []byte { return codec.EncodeBatch(batch("w", sequence, 100)) }
	flipped, newer := frame(2), frame(2)
	flipped[40] ^= 1
	newer[len(codec.BatchMagic)]++
	newer = codec.Seal(newer[:len(newer)-4])
	for name, test := range map[string]struct {
		content        []byte
		want           []uint64
		damaged, newer int
	}{
		"empty":          {nil, nil, 0, 0},
		"killed midway":  {slices.Concat(newHead(), frame(1), frame(2)[:50]), []uint64{1}, 0, 0},
		"a flipped bit":  {slices.Concat(newHead(), frame(1), flipped, frame(3)), []uint64{1, 3}, 1, 0},
		"a damaged head": {slices.Concat(make([]byte, headSize), frame(1)), []uint64{1}, 1, 0},
		"a newer batch":  {slices.Concat(newHead(), frame(1), newer), []uint64{1}, 0, 1},
		"a newer file":   {slices.Concat(codec.Seal(append([]byte(magic), version+1)), make([]byte, 99)), nil, 0, 1},
	} {
		dir := t.TempDir()
		check(t, os.WriteFile(dir+"/0"+segmentSuffix, test.content, 0o600))
		w := newWriter(t, dir, 1<<20)
		check(t, errors.Join(w.Append(batch("w", 9, 10)), w.Close()))
		got, stats := sequences(drain(t, dir)), inspect(t, dir)
		if !slices.Equal(got, append(test.want, 9)) || len(drain(t, dir)) > 0 ||
			stats.Files != test.damaged+test.newer || stats.Damaged != test.damaged || stats.Newer != test.newer {
			t.Errorf("%s gave %v and left %+v", name, got, stats)
		}
	}
}

func FuzzSegment(f *testing.F) {
	frame := codec.EncodeBatch(batch("w", 1, 10))
	f.Add(frame)
	f.Add(slices.Concat(frame[:20], frame, frame[:9]))
	f.Fuzz(func(t *testing.T, data []byte) {
		var open, finished contents
		open.parse(data, false, codec.DecodeBatch)
		finished.parse(data, true, codec.DecodeBatch)
		if open.end > finished.end || finished.end > int64(len(data)) || len(open.batches) > len(finished.batches) {
			t.Errorf("%d bytes were read up to %d while open, and %d when finished", len(data), open.end, finished.end)
		}
	})
}
