package state

import (
	"errors"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/record"
)

func TestAStalledCommitShowsNothingAndAFailedOneLeavesNothing(t *testing.T) {
	f, err := Open(filepath.Join(t.TempDir(), "state.db"), time.Hour, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	batch, failure := record.Batch{Writer: "w", Sequence: 1, Findings: []record.Finding{{ID: "a"}}}, errors.New("the disk gave up")
	err = f.change(func(*bolt.Tx) (bool, error) {
		f.apply(&batch, time.Now())
		if _, err := f.Finding("a"); !errors.Is(err, ErrNotFound) {
			t.Errorf("before the commit: %v", err)
		}
		if _, err := f.Scans(""); err != nil {
			t.Error(err)
		}
		return true, failure
	})
	if !errors.Is(err, failure) {
		t.Fatal(err)
	}
	if opened, err := f.Append([]record.Batch{batch}); len(opened) != 1 || opened[0].Count != 1 {
		t.Errorf("the second try opened %+v: %v", opened, err)
	}
}
