// Package monitor wires analysis, the store, baselines, metrics and scans
// together. A daemon runs a live Monitor; without a daemon the command line
// opens one on the stored data alone.
package monitor

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/internal/store/database"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
	"github.com/mcpvigil/mcpvigil/metrics"
	"github.com/mcpvigil/mcpvigil/storage"
)

// The errors that callers tell apart.
var (
	ErrNotFound = storage.ErrNotFound
	ErrInvalid  = errors.New("invalid request")
	ErrBusy     = errors.New("a scan is running")
	ErrNoDaemon = errors.New("this needs a running daemon: start `mcpvigil serve` on this data folder")
)

// kindError has a message of its own, and is one of the errors above.
type kindError struct {
	kind    error
	message string
}

func (e kindError) Error() string { return e.message }
func (e kindError) Unwrap() error { return e.kind }

// lockWait is longer than a command keeps the store open.
const lockWait = 15 * time.Second

// Store is all of a data folder's store.
type Store struct {
	*storage.Store
	*database.DB
}

// Monitor holds an open data folder. It is safe for concurrent use.
type Monitor struct {
	dir    string
	store  Store
	logger *slog.Logger
	config atomic.Pointer[configs.Config]
	live   *live // nil without a daemon

	moreSamples atomic.Pointer[func() []metrics.Sample]

	surveys  surveys
	flows    flows
	draining sync.Mutex
	own      struct {
		sync.Mutex
		writer   string
		sequence uint64
	}
}

// Open opens a data folder that no daemon holds, under the settings that it
// was last served with, and takes in what wrappers have spooled.
func Open(dir string, lockTimeout time.Duration, logger *slog.Logger) (*Monitor, error) {
	config, err := loadSettings(dir)
	if err != nil {
		return nil, err
	}
	m, err := open(dir, config, lockTimeout, logger)
	if err != nil {
		return nil, err
	}
	now := m.commandTime(time.Now(), m.store.LastStored())
	if err := errors.Join(m.drainSpools(), m.store.Maintain(now)); err != nil {
		logger.Warn("the store is not up to date", "error", err)
	}
	m.reportFlows(time.Time{})
	m.expireFlows(time.Now())
	return m, nil
}

func open(dir string, config configs.Config, lockTimeout time.Duration, logger *slog.Logger) (*Monitor, error) {
	store, err := storage.Open(storage.Options{Dir: dir, Recording: config.Recording, LockTimeout: lockTimeout, Logger: logger})
	if err != nil {
		return nil, err
	}
	m := &Monitor{dir: dir, store: Store{store, private.Get(store)}, logger: logger}
	m.config.Store(&config)
	m.store.CaptureBy(func(target string) configs.Capture { return traffic.CaptureOf(*m.config.Load(), target) })
	return m, nil
}

// Store is for reading. Changes go through the Monitor, which audits them.
func (m *Monitor) Store() Store { return m.store }

// Config returns the settings in force.
func (m *Monitor) Config() configs.Config { return *m.config.Load() }

// Close records what is still queued and releases the data folder. When ctx
// ends first, as on a stalled disk, it gives up.
func (m *Monitor) Close(ctx context.Context) error {
	if m.live != nil {
		if err := m.stopLive(ctx); err != nil {
			return err
		}
	}
	m.saveFlows()
	return m.store.Close()
}

func (m *Monitor) audit(entry state.AuditEntry) {
	if m.live != nil {
		m.logger.Info(entry.Action, "actor", entry.Actor, "target", entry.Target, "subject", entry.Subject)
	}
	if err := m.store.Audit(entry); err != nil {
		m.logger.Warn("cannot write the audit log", "error", err)
	}
}
