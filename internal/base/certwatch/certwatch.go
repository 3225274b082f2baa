// Package certwatch keeps a TLS config up to date with its files.
package certwatch

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// Files names the PEM files of one setting. Any may be empty.
type Files struct{ Cert, Key, CA string }

// Status describes the certificates in use from one file.
type Status struct {
	Setting         string // such as "tls.cert_file"
	Target          string // empty unless it is a target's setting
	Begins, Expires time.Time
	// Stale is set while the files have changed and cannot be loaded.
	Stale bool
}

// Watcher holds the last config that its files gave. It is safe for concurrent
// use, and a nil one has no config.
type Watcher struct {
	setting string
	files   Files
	load    func() (*tls.Config, error)
	logger  *slog.Logger
	current atomic.Pointer[loaded]
	stale   atomic.Bool

	mu       sync.Mutex
	rejected digest // the last content that did not load
}

type digest = [sha256.Size]byte

type loaded struct {
	config   *tls.Config
	digest   digest
	statuses []Status
}

// New calls load, which must read just these files. Setting is their key in the config.
func New(setting string, files Files, load func() (*tls.Config, error), logger *slog.Logger) (*Watcher, error) {
	w := &Watcher{setting: setting, files: files, load: load, logger: logger}
	if err := w.reload(files.digest()); err != nil {
		return nil, err
	}
	return w, nil
}

// Config returns the config in use, which must not be changed.
func (w *Watcher) Config() *tls.Config {
	if w == nil {
		return nil
	}
	return w.current.Load().config
}

// Certificate returns the certificate in use, or nil.
func (w *Watcher) Certificate() *tls.Certificate {
	if config := w.Config(); config != nil && len(config.Certificates) > 0 {
		return &config.Certificates[0]
	}
	return nil
}

// Refresh loads the files again if their content has changed. If that fails,
// the config in use stays.
func (w *Watcher) Refresh() (changed bool) {
	if w == nil || w.files == (Files{}) {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	found := w.files.digest()
	if found == w.current.Load().digest {
		w.stale.Store(false)
		return false
	}
	err := w.reload(found)
	if err == nil {
		w.stale.Store(false)
		w.logger.Info("loaded a changed certificate", "setting", w.setting)
		return true
	}
	// A renewal writes the certificate and its key one after the other, so one failure is no fault.
	if found == w.rejected && !w.stale.Swap(true) {
		w.logger.Warn("a changed certificate cannot be loaded; the old one stays in use", "setting", w.setting, "error", err)
	}
	w.rejected = found
	return false
}

// reload is given a digest taken before it reads, so that a change meanwhile shows next time.
func (w *Watcher) reload(found digest) error {
	config, err := w.load()
	if err != nil {
		return err
	}
	next := &loaded{config: config, digest: found}
	if config != nil && len(config.Certificates) > 0 {
		if leaf, err := x509.ParseCertificate(config.Certificates[0].Certificate[0]); err == nil {
			next.statuses = append(next.statuses, Status{Setting: w.setting + ".cert_file", Begins: leaf.NotBefore, Expires: leaf.NotAfter})
		}
	}
	if ca := lastToExpire(w.files.CA); ca != nil {
		next.statuses = append(next.statuses, Status{Setting: w.setting + ".ca_file", Begins: ca.NotBefore, Expires: ca.NotAfter})
	}
	w.current.Store(next)
	return nil
}

// Statuses describes the certificate and the CA in use, as those of a target or of none.
func (w *Watcher) Statuses(target string) (all []Status) {
	if w == nil {
		return nil
	}
	for _, status := range w.current.Load().statuses {
		status.Target, status.Stale = target, w.stale.Load()
		all = append(all, status)
	}
	return all
}

// digest goes by content, since a mounted secret changes by a link, and a copy may keep its time.
func (f Files) digest() digest {
	hash := sha256.New()
	for _, path := range []string{f.Cert, f.Key, f.CA} {
		if path != "" {
			content, _ := os.ReadFile(path) // loading names the error
			hash.Write(content)
		}
	}
	return digest(hash.Sum(nil))
}

// lastToExpire stands for a bundle. An old root often stays in one beside its
// successor, so the first expiry would be a false alarm.
func lastToExpire(path string) (last *x509.Certificate) {
	content, _ := os.ReadFile(path) // it has just been loaded, or none is named
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil && (last == nil || certificate.NotAfter.After(last.NotAfter)) {
			last = certificate
		}
	}
	return last
}

// Poll calls refresh at the pace at which changed files should take effect, until ctx ends.
func Poll(ctx context.Context, refresh func()) {
	ticker := time.NewTicker(2 * time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			refresh()
		}
	}
}
