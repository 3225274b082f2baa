//go:build unix

package storage

import (
	"bytes"
	"errors"
	"io"
	"syscall"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/store/spool"
)

func init() { childRoles["full"] = fillDisk }

// limitFiles makes every write past an offset fail, as on a full disk. The
// limit is the whole process's, which is why a child runs into it.
func limitFiles(size uint64) (lift func()) {
	var before syscall.Rlimit
	must(0, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: before.Max}))
	return func() { must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before)) }
}

func wantFull(err error) {
	if err == nil || errors.Is(err, ErrDamaged) {
		panic(errors.Join(errors.New("want the error of a full disk"), err))
	}
}

// fillDisk runs into the full disk at several points of a commit, and each time
// stores the same batch once there is room again.
func fillDisk(args []string) {
	options := Options{Dir: args[0], Logger: quiet}
	store := must(Open(options))
	writer := must(spool.NewWriter(spool.Folder(args[0]), 64<<20))
	must(store.Append(victimBatch(1)))
	for i, room := range []uint64{0, 8 << 10, 20 << 10, 30 << 10, 40 << 10} {
		batch := victimBatch(i + 2)
		lift := limitFiles(room)
		_, err := store.Append(batch)
		wantFull(err)
		wantFull(store.Backup(io.Discard))
		wantFull(writer.Append(calls(100, 100, 1000)))
		must(0, store.Close())
		wantFull(compact(args[0]))
		store = must(Open(options))
		must(store.Exchange(1))
		_, err = store.Append(batch)
		wantFull(err)
		lift()
		must(store.Append(batch))
		must(0, writer.Append(batch))
	}
}

func TestAFullDiskLosesNothingThatWasStored(t *testing.T) {
	dir := t.TempDir()
	cmd, stderr := child(t, "full", dir), new(bytes.Buffer)
	if cmd.Stderr = stderr; cmd.Run() != nil {
		t.Fatal(stderr)
	}
	store := open(t, dir, configs.Recording{})
	first, last := wantRun(t, store, victimNoise)
	if count := must(store.Findings(FindingQuery{}))[0].Count; first != 1 || last != 6*victimCalls || count != 6 {
		t.Errorf("it has exchanges %d to %d, and %d sightings", first, last, count)
	}
	spooled := 0
	check(t, spool.Drain(spool.Folder(dir), func(batches []spool.Entry) error {
		spooled += len(batches)
		return nil
	}))
	if leftovers := append(glob(dir, "*.db.*"), glob(dir, scratchPrefix+"*")...); spooled != 5 || len(leftovers) > 0 || len(glob(spool.Folder(dir), "*.damaged")) > 0 {
		t.Errorf("%d batches were spooled; left over: %v, %+v", spooled, leftovers, must(spool.Inspect(spool.Folder(dir))))
	}
}
