package datadir

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
)

const (
	daemonFile = "daemon.json"
	daemonLock = "daemon.lock"
)

// Daemon is how the command line reaches a running daemon.
type Daemon struct {
	URL string `json:"url"`
	// Token lasts for one run, so that a token from the environment is never written down.
	Token string `json:"token"`
	// Certificate is the admin listener's, which clients pin, if it speaks TLS.
	Certificate []byte `json:"certificate,omitempty"`
}

// Claim is a daemon's hold on a data folder. The system drops it when the
// process dies, so what a killed daemon announced is never trusted.
type Claim struct {
	dir  string
	lock *flock.Flock
}

// NewClaim takes the folder for one daemon.
func NewClaim(dir string) (*Claim, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("data folder: %w", err)
	}
	// FindDaemon holds the lock for an instant, so one refusal proves nothing.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	lock := flock.New(filepath.Join(dir, daemonLock))
	_, err := lock.TryLockContext(ctx, 20*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another mcpvigil is serving from the data folder %s; stop it, or pass another --data-dir", dir)
	}
	if err != nil {
		return nil, fmt.Errorf("data folder: %w", err)
	}
	_ = os.Remove(filepath.Join(dir, daemonFile)) // there is one only after a crash
	return &Claim{dir, lock}, nil
}

// Announce tells the command line where the daemon listens.
func (c *Claim) Announce(daemon Daemon) error {
	content, err := json.Marshal(daemon)
	if err != nil {
		return err
	}
	return textfile.Replace(filepath.Join(c.dir, daemonFile), content, 0o600)
}

// Release withdraws the announcement and frees the folder.
func (c *Claim) Release() error {
	_ = os.Remove(filepath.Join(c.dir, daemonFile)) // without the lock it is ignored anyway
	return c.lock.Unlock()
}

// FindDaemon reports whether a daemon holds the folder. One that is still
// starting has no URL yet.
func FindDaemon(dir string) (daemon Daemon, running bool) {
	lock := flock.New(filepath.Join(dir, daemonLock), flock.SetFlag(os.O_RDONLY))
	if free, err := lock.TryRLock(); free || err != nil {
		_ = lock.Close()
		return Daemon{}, false
	}
	content, err := os.ReadFile(filepath.Join(dir, daemonFile))
	if err != nil || json.Unmarshal(content, &daemon) != nil {
		return Daemon{}, true
	}
	return daemon, true
}
