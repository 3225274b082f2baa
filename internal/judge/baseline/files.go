package baseline

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
)

const (
	fileMode    = 0o600
	lockTimeout = 5 * time.Second
)

// Path returns where a target's baseline lives in a data folder.
func Path(dataDir, target string) string {
	name := url.QueryEscape(target)
	if stem, clashes := strings.CutSuffix(name, ".pending"); clashes {
		name = stem + "%2Epending"
	}
	return filepath.Join(dataDir, "baselines", name+".json")
}

var errFolderLost = errors.New("the folder of baselines was deleted; the baseline in memory holds until the file is restored or mcpvigil restarts")

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func pendingPath(path string) string { return strings.TrimSuffix(path, ".json") + ".pending.json" }

// locked runs change while no other process changes the baseline or its
// pending file. Readers need no lock, since files are replaced whole.
func locked(path string, change func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	lock := flock.New(filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".lock"))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("locking %s: %w", path, err)
	}
	return errors.Join(change(), lock.Unlock())
}

// watched is a file that other processes may replace.
type watched struct {
	path string
	info fs.FileInfo       // nil while it is missing
	sum  [sha256.Size]byte // zero while it is missing
	err  error             // why it cannot be used
}

// reload passes new content to use, and nil if the file has gone. Unless
// thorough, it trusts a file whose identity, size and time are the same.
func (w *watched) reload(thorough bool, use func(content []byte) error) {
	info, err := os.Stat(w.path)
	if err == nil && !thorough && w.info != nil && os.SameFile(info, w.info) &&
		info.Size() == w.info.Size() && info.ModTime().Equal(w.info.ModTime()) {
		return
	}
	var content []byte
	if err == nil {
		content, err = os.ReadFile(w.path)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if w.info != nil || w.err != nil {
			*w = watched{path: w.path, err: use(nil)}
		}
	case err != nil:
		*w = watched{path: w.path, err: err}
	default:
		w.info = info
		if sum := sha256.Sum256(content); sum != w.sum {
			w.sum, w.err = sum, use(append([]byte{}, content...))
		}
	}
}

// write replaces the file, or creates it exclusively if it was missing.
func (w *watched) write(content []byte) error {
	publish := textfile.Replace
	if w.info == nil {
		publish = create
	}
	if err := publish(w.path, content, fileMode); err != nil {
		return err
	}
	w.sum = sha256.Sum256(content)
	w.info, _ = os.Stat(w.path) // without it the next reload reads the file
	return nil
}

// create relies on the lock alone where the file system has no hard links.
func create(path string, content []byte, mode os.FileMode) error {
	err := textfile.Create(path, content, mode)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return textfile.Replace(path, content, mode)
	}
	return err
}
