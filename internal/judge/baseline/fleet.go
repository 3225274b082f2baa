package baseline

import (
	"bytes"
	"errors"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/record"
)

// Targets names those that have a baseline in a data folder.
func Targets(dataDir string) (names []string) {
	files, _ := os.ReadDir(filepath.Dir(Path(dataDir, ""))) // without the folder there are none
	for _, file := range files {
		name, err := url.QueryUnescape(strings.TrimSuffix(file.Name(), ".json"))
		if err == nil && filepath.Base(Path(dataDir, name)) == file.Name() {
			names = append(names, name)
		}
	}
	return names
}

// Completed returns b with the kinds that only other has learnt.
func (b *Baseline) Completed(other *Baseline) *Baseline {
	whole := other.clone()
	maps.Copy(whole.current, b.current)
	whole.reviewed, whole.previous, whole.rolloutEnds = b.reviewed, b.previous, b.rolloutEnds
	return whole
}

// Listing returns a kind as the listing that it was learnt from.
func (b *Baseline) Listing(kind record.Kind) Listing {
	listing := Listing{Kind: kind, Definitions: b.Definitions(kind), Complete: true}
	if entries := b.current.entries(kind); len(entries) > 0 && len(entries[0].views) > 0 {
		listing.View = entries[0].views[0]
	}
	return listing
}

// Swap replaces a baseline file if it still holds the bytes old, or is still
// missing, and reports whether it did.
func Swap(path string, old []byte, next *Baseline) (swapped bool, err error) {
	err = locked(path, func() error {
		saved, err := textfile.ReadIfExists(path)
		if err != nil {
			return err
		}
		if swapped = bytes.Equal(saved, old); !swapped {
			return nil
		}
		return textfile.Replace(path, next.Encode(), fileMode)
	})
	return swapped, err
}

// PauseLearning keeps every tracker of a file from learning, until release is called or
// the process ends.
func PauseLearning(path string) (release func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(pausePath(path))
	return func() { _ = lock.Close() }, lock.Lock()
}

// LearningPaused returns an error while the tracker may not learn.
func (t *Tracker) LearningPaused() error {
	if t.baselineFile != nil && isPaused(t.baselineFile.path) {
		return errors.New("the fleet's baseline is not known, as its broker is away")
	}
	return nil
}

func pausePath(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".hold")
}

func isPaused(path string) bool {
	lock := flock.New(pausePath(path), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
