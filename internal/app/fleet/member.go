// Package fleet joins daemons through NATS JetStream. Replicas publish their
// spools to a stream, which a collector stores. Baselines, waivers, the key and
// heartbeats travel by key-value buckets. No member ever waits for the broker
// to relay traffic.
package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/clock"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

const (
	// joinWait is how long a start waits for the fleet's key and baselines.
	joinWait = 3 * time.Second
	// leaveWait is how long a stop waits for the broker to take the rest of the spool.
	leaveWait  = 5 * time.Second
	retryEvery = 500 * time.Millisecond
)

// Options configure a Member.
type Options struct {
	Dir string
	// Trackers are the daemon's, which a replica shows what it learnt on its own.
	Trackers *baseline.Trackers
	// Config returns the settings in force. Their fleet section must not change.
	Config func() configs.Config
	// Store commits batches on a collector.
	Store func(...record.Batch) (storage.Commit, error)
	// Forwarded is told of each batch that a replica has published for a wrapper.
	Forwarded func(record.Batch)
	Logger    *slog.Logger
}

// Member is a replica or a collector. It is safe for concurrent use.
type Member struct {
	Options
	settings configs.Fleet
	id, name string

	broker    *broker
	decisions *decisions
	replica   *replica // one of these two is nil
	collector *collector

	stop    context.CancelFunc
	workers sync.WaitGroup

	mu       sync.Mutex
	problems map[string]string // by job
}

// New prepares a member without reaching for the broker.
func New(options Options) (*Member, error) {
	m := &Member{Options: options, settings: options.Config().Fleet, problems: map[string]string{}, stop: func() {}}
	if err := os.MkdirAll(m.path(), 0o700); err != nil {
		return nil, err
	}
	var err error
	if m.id, err = loadID(m.path("id")); err != nil {
		return nil, err
	}
	m.name = cmp.Or(m.settings.Name, defaultName(m.id))
	if m.broker, err = newBroker(m.settings, m.name, m.Logger); err != nil {
		return nil, fmt.Errorf("fleet: %w", err)
	}
	if m.decisions, err = newDecisions(m); err != nil {
		return nil, err
	}
	if m.settings.Role == configs.RoleCollector {
		m.collector = newCollector(m)
	} else if m.replica, err = newReplica(m); err != nil {
		return nil, err
	}
	return m, nil
}

// loadID returns what tells this data folder from every other member's.
func loadID(path string) (string, error) {
	saved, err := textfile.ReadIfExists(path)
	if id := strings.TrimSpace(string(saved)); err != nil || randomID.MatchString(id) {
		return id, err
	} else if id != "" {
		return "", fmt.Errorf("%s is damaged or from a newer mcpvigil; delete it to join the fleet as a new member", path)
	}
	id := rand.Text()
	return id, textfile.Replace(path, []byte(id+"\n"), 0o600)
}

func defaultName(id string) string {
	host, _ := os.Hostname() // the id alone will do
	host = regexp.MustCompile(`[^\w.-]`).ReplaceAllString(host, "")
	return strings.TrimLeft(fmt.Sprintf("%.57s-%.6s", host, strings.ToLower(id)), "-._")
}

// Name is what the fleet calls this member.
func (m *Member) Name() string { return m.name }

// path is a file in the fleet's part of the data folder.
func (m *Member) path(names ...string) string {
	return filepath.Join(append([]string{m.Dir, "fleet"}, names...)...)
}

// Start joins the fleet. A broker that is away is no error: the member goes on trying.
// It calls rekey when it has replaced the data folder's key with the fleet's.
func (m *Member) Start(rekey func()) error {
	m.decisions.rekey = rekey
	if err := m.broker.connect(); err != nil {
		return fmt.Errorf("fleet: %w", err)
	}
	var ctx context.Context
	ctx, m.stop = context.WithCancel(context.Background())
	m.decisions.pauseLearning()
	m.keep(ctx, "sharing baselines", m.decisions.follow)
	if m.replica != nil {
		m.keep(ctx, "publishing", m.replica.publishAll)
		m.keep(ctx, "reporting", m.replica.report)
	} else {
		m.keep(ctx, "collecting", m.collector.collect)
		m.keep(ctx, "watching replicas", m.collector.roster.follow)
	}
	if m.broker.conn.IsConnected() {
		select {
		case <-m.decisions.joined:
		case <-time.After(joinWait):
		}
	}
	m.Logger.Info("fleet", "role", m.settings.Role, "name", m.name)
	return nil
}

// job works until an error or until ctx ends, which a lost connection does too.
// It calls working once it has shown that it can.
type job func(ctx context.Context, link *session, working func()) error

// keep runs a job again and again, until ctx ends.
func (m *Member) keep(ctx context.Context, name string, run job) {
	m.mu.Lock()
	m.problems[name] = starting
	m.mu.Unlock()
	m.workers.Go(func() {
		for {
			err := m.broker.withSession(ctx, func(ctx context.Context, link *session) error {
				return run(ctx, link, func() { m.note(name, nil) })
			})
			if ctx.Err() != nil {
				return
			}
			m.note(name, err)
			_ = clock.Sleep(ctx, retryEvery)
		}
	})
}

const starting = "starting"

// note keeps how a job is doing, and logs when that changes.
func (m *Member) note(name string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := m.problems[name]
	if err == nil {
		if delete(m.problems, name); before != "" && before != starting {
			m.Logger.Info("fleet: " + name + " works again")
		}
		return
	}
	// One lost connection fails every job, and is logged once.
	if err.Error() != before && !slices.Contains(slices.Collect(maps.Values(m.problems)), err.Error()) {
		m.Logger.Warn("fleet: trouble with "+name, "error", err)
	}
	m.problems[name] = err.Error()
}

// Close publishes what is left, if the broker is there, and leaves the fleet.
// Commit must not be called any more.
func (m *Member) Close(ctx context.Context) (err error) {
	m.stop()
	stopped := make(chan struct{})
	go func() {
		m.workers.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-ctx.Done():
		return errors.New("the fleet's work did not end in time")
	}
	defer m.decisions.resumeLearning()
	if m.replica != nil {
		err = m.replica.spool.Close()
	}
	if m.broker.conn == nil {
		return err
	}
	defer m.broker.conn.Close()
	ctx, cancel := context.WithTimeout(ctx, leaveWait)
	defer cancel()
	if leaveErr := m.broker.withSession(ctx, m.leave); leaveErr != nil && m.replica != nil {
		m.Logger.Warn("fleet: what the broker has not taken stays in the spool until the next start", "data_dir", m.Dir, "error", leaveErr)
	}
	return err
}

// leave withdraws the heartbeat, so that scaling down pages nobody. A replica
// that still has batches keeps it, and so shows as down.
func (m *Member) leave(ctx context.Context, link *session) error {
	if m.replica != nil {
		if err := m.replica.drain(ctx, link); err != nil {
			return err
		}
	}
	if err := m.decisions.shareOnce(ctx, link); err != nil {
		return err
	}
	return link.members.bucket.Delete(ctx, memberKey(m.id))
}
