// Package storage keeps mcpvigil's recording, findings and scans in a data
// folder. One process at a time opens the Store.
package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/internal/store/database"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
	"github.com/mcpvigil/mcpvigil/record"
)

// The files of the data folder that this package owns.
const (
	trafficFile = database.TrafficFile
	stateFile   = "state.db"
	lockFile    = "store.lock"
)

// The errors that callers can tell apart with errors.Is.
var (
	// ErrLocked means that another process has the store open.
	ErrLocked = errors.New("another mcpvigil process is using the data folder")
	// ErrNewerFormat means that a later release wrote the data, which is left untouched.
	ErrNewerFormat = codec.ErrNewerFormat
	// ErrDamaged means that stored data cannot be read.
	ErrDamaged = codec.ErrDamaged
	// ErrNotFound means that an id names nothing, or no longer does.
	ErrNotFound = state.ErrNotFound
	// ErrAmbiguous means that several findings' ids start with a prefix.
	ErrAmbiguous = state.ErrAmbiguous
)

// Options configure a Store. Only Dir is required.
type Options struct {
	// Dir is the data folder. It is created if need be.
	Dir string
	// Recording sets the limits. Those left at zero take their defaults.
	Recording configs.Recording
	// LockTimeout is how long to wait for another process to close the store.
	LockTimeout time.Duration
	Logger      *slog.Logger
}

// Store is an open data folder. It is safe for concurrent use.
type Store struct {
	withDB  //nolint:unused // read through private.Get
	dir     string
	logger  *slog.Logger
	lock    *flock.Flock
	state   *state.File
	traffic *traffic.File
}

// withDB carries the methods that only the daemon needs.
type withDB = private.Field[*database.DB] //nolint:unused // embedded, and read through private.Get

// Open opens the store in a data folder, or creates it. A damaged recording is
// set aside; a damaged state file is an error that names the way out.
func Open(options Options) (*Store, error) {
	lock, err := lockFolder(options.Dir, options.LockTimeout)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: options.Dir, logger: cmp.Or(options.Logger, slog.Default()), lock: lock}
	if err := s.openFiles(withDefaults(options.Recording)); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return s, nil
}

func withDefaults(settings configs.Recording) configs.Recording {
	defaults := configs.Default().Recording
	settings.MaxSize = max(cmp.Or(settings.MaxSize, defaults.MaxSize), 1<<20)
	settings.MaxAge = cmp.Or(settings.MaxAge, defaults.MaxAge)
	settings.FindingsQuiet = cmp.Or(settings.FindingsQuiet, defaults.FindingsQuiet)
	return settings
}

func (s *Store) openFiles(settings configs.Recording) (err error) {
	if err := refuseNewer(s.dir); err != nil {
		return err
	}
	removeScratch(s.dir)
	path := filepath.Join(s.dir, stateFile)
	if s.state, err = state.Open(path, settings.FindingsQuiet, s.logger); err != nil {
		return state.Explain(path, err)
	}
	path = filepath.Join(s.dir, trafficFile)
	if s.traffic, err = traffic.Open(path, settings, s.logger); err != nil {
		return errors.Join(fmt.Errorf("%s: %w", path, err), s.state.Close())
	}
	s.traffic.KeepEvidence(s.state.Evidence)
	private.Set(s, database.New(s.dir, int64(settings.MaxSize), s.state, s.traffic, s.logger))
	return nil
}

// refuseNewer looks at both files before either is written to.
func refuseNewer(dir string) error {
	for _, file := range databases {
		path := filepath.Join(dir, file.name)
		if err := file.format.Check(path); errors.Is(err, ErrNewerFormat) {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// lockFolder has a file of its own, since the others get replaced.
func lockFolder(dir string, timeout time.Duration) (*flock.Flock, error) {
	if dir == "" {
		return nil, errors.New("no data folder was given")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	held, err := lock.TryLock()
	if err == nil && !held && timeout > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		held, err = lock.TryLockContext(ctx, 10*time.Millisecond)
	}
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("locking the data folder: %w", err)
	}
	if !held {
		return nil, fmt.Errorf("%s: %w", dir, ErrLocked)
	}
	return lock, nil
}

// Commit is what one Append did.
type Commit struct {
	// Stored are the batches that were new, with the ids of their exchanges set.
	Stored []record.Batch
	// Opened are the findings that are new or have reopened.
	Opened []record.Finding
}

// Append stores batches and returns once they are on disk. A commit costs far
// more than an exchange, so callers should gather what has queued up. A batch
// whose writer and sequence were stored before is skipped, so after an error
// the same batches can be appended again.
//
// Findings are written first. If only the recording then fails, they are
// stored, and Opened is set beside the error.
func (s *Store) Append(batches ...record.Batch) (Commit, error) {
	opened, err := s.state.Append(batches)
	if err != nil {
		return Commit{}, err
	}
	stored, err := s.traffic.Append(batches)
	if err != nil {
		err = fmt.Errorf("%s: %w", filepath.Join(s.dir, trafficFile), err)
	}
	if err := s.state.Link(stored); err != nil {
		s.logger.Warn("cannot note which exchanges showed new instances", "error", err)
	}
	return Commit{Stored: stored, Opened: opened}, err
}

// Maintain applies the age limit and expires quiet findings. Call it after
// Open and then about once a minute; it writes only if something is due.
func (s *Store) Maintain(now time.Time) error {
	return errors.Join(s.state.Age(now), s.traffic.Expire(now))
}

// Close waits for the calls in progress and releases the data folder.
func (s *Store) Close() error {
	return errors.Join(s.traffic.Close(), s.state.Close(), s.lock.Close())
}
