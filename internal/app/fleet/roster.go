package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
)

// roster is a collector's view of the other members.
type roster struct {
	c *collector

	mu      sync.Mutex
	members map[string]*peer // by id
	// since is when the broker came back, or zero while it is away. Members get
	// time to be heard again before anything follows from their silence.
	since time.Time

	// These belong to the goroutine that runs follow.
	sighted  map[string]map[string][]byte // by id and then target
	gathered map[string]string            // by target, what its last gathering was based on
	changes  map[string]int               // by target, how often a replica's sightings changed
	splits   map[string]*splits
}

type peer struct {
	heartbeat
	firstHeard, heard time.Time
}

func newRoster(c *collector) *roster {
	return &roster{c: c, members: map[string]*peer{}, splits: map[string]*splits{}}
}

func (r *roster) follow(ctx context.Context, link *session, working func()) error {
	r.sighted, r.gathered, r.changes = map[string]map[string][]byte{}, map[string]string{}, map[string]int{}
	defer r.setSince(time.Time{})
	var beaten time.Time
	take := func(entry jetstream.KeyValueEntry) error {
		heard := time.Now()
		if beaten.IsZero() && entry.Created().Before(heard) {
			heard = entry.Created() // it was there before us
		}
		err := r.take(ctx, link, entry, heard)
		if unreadable(err) || errors.Is(err, jetstream.ErrKeyNotFound) {
			r.c.Logger.Debug("fleet: a member's report cannot be read", "key", entry.Key(), "error", err)
			return nil
		}
		return err
	}
	return link.members.watch(ctx, []string{memberKeys + "*", sightedKeys + "*.*"}, shareEvery, nil, take, func() error {
		if beaten.IsZero() {
			r.setSince(time.Now())
		}
		r.gather()
		if time.Since(beaten) < beatEvery {
			return nil
		}
		beaten = time.Now()
		r.forget()
		_, err := put(ctx, link.members, memberKey(r.c.id), r.c.heartbeat(), anyRevision)
		if err == nil {
			working()
		}
		return err
	})
}

func (r *roster) setSince(since time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.since = since
}

func (r *roster) take(ctx context.Context, link *session, entry jetstream.KeyValueEntry, heard time.Time) error {
	if rest, isSighted := strings.CutPrefix(entry.Key(), sightedKeys); isSighted {
		id, _, _ := strings.Cut(rest, ".")
		doc, err := read[document](ctx, link.members, entry)
		if err == nil && r.c.owns(doc.Target) {
			if r.sighted[id] == nil {
				r.sighted[id] = map[string][]byte{}
			}
			r.sighted[id][doc.Target] = doc.Content
			r.changes[doc.Target]++
		}
		return err
	}
	beat, err := read[heartbeat](ctx, link.members, entry)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if id := strings.TrimPrefix(entry.Key(), memberKeys); beat.Name == "" {
		delete(r.members, id)
		delete(r.sighted, id)
	} else if known := r.members[id]; known != nil && known.Run == beat.Run {
		known.heartbeat, known.heard = beat, heard
	} else {
		r.members[id] = &peer{beat, heard, heard}
	}
	return nil
}

func (r *roster) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, p := range r.members {
		if time.Since(p.heard) > forgetAfter {
			delete(r.members, id)
			delete(r.sighted, id)
		}
	}
}

func (r *roster) isSilent(p *peer) bool {
	return time.Since(p.heard) > downAfter && time.Since(r.since) > 2*beatEvery
}

// isGone reports whether a member that was there at some time has left or died.
func (r *roster) isGone(id string, there time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.members[id]; p != nil {
		return !r.since.IsZero() && r.isSilent(p)
	}
	return !r.since.IsZero() && time.Since(there) > beatEvery
}

// isRunning reports whether a replica's run is not known to have ended.
func (r *roster) isRunning(run string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.members {
		if p.Run == run {
			return !r.isSilent(p)
		}
	}
	return r.since.IsZero()
}

// replicas returns, by id, those that relay a target of this collector's. One
// that has been silent since another took its name was replaced. Those that
// run side by side under one name get a suffix.
func (r *roster) replicas() map[string]peer {
	r.mu.Lock()
	defer r.mu.Unlock()
	all, taken, perName := map[string]peer{}, map[string]time.Time{}, map[string]int{}
	for id, p := range r.members {
		if p.Role == configs.RoleReplica && slices.ContainsFunc(p.Targets, r.c.owns) {
			if all[id] = *p; p.firstHeard.After(taken[p.Name]) {
				taken[p.Name] = p.firstHeard
			}
		}
	}
	maps.DeleteFunc(all, func(_ string, p peer) bool { return p.heard.Before(taken[p.Name]) })
	for _, p := range all {
		perName[p.Name]++
	}
	for id, p := range all {
		if perName[p.Name] > 1 {
			p.Name = fmt.Sprintf("%s-%.6s", p.Name, strings.ToLower(id))
			all[id] = p
		}
	}
	return all
}

func (r *roster) targets() (names []string) {
	for _, p := range r.replicas() {
		names = append(names, p.Targets...)
	}
	return slices.DeleteFunc(validNames(names), func(name string) bool { return !r.c.owns(name) })
}

// gather brings the replicas' changes into the data folder, where they are reviewed.
func (r *roster) gather() {
	replicas := r.replicas()
	maps.DeleteFunc(replicas, func(_ string, p peer) bool { return r.isSilent(&p) })
	for _, target := range validNames(slices.AppendSeq(r.targets(), maps.Keys(r.splits))) {
		var reports []baseline.Report
		for id, p := range replicas {
			if slices.Contains(p.Targets, target) {
				reports = append(reports, baseline.Report{Replica: p.Name, Sighted: r.sighted[id][target], Listed: p.Listed[target]})
			}
		}
		slices.SortFunc(reports, func(a, b baseline.Report) int { return cmp.Compare(a.Replica, b.Replica) })
		path := baseline.Path(r.c.Dir, target)
		basis := []string{fmt.Sprint(r.changes[target], stamp(path))}
		for _, report := range reports {
			basis = append(basis, report.Replica)
			// Listings matter only to a change that awaits review, and a busy fleet has no end of them.
			if known := r.splits[target]; known != nil && known.awaiting {
				basis = append(basis, fmt.Sprint(report.Listed))
			}
		}
		if joined := strings.Join(basis, " "); joined != r.gathered[target] {
			err := r.gatherTarget(target, path, reports)
			if r.c.note("gathering "+target+"'s changes", err); err == nil {
				r.gathered[target] = joined
			}
		}
	}
}

func (r *roster) gatherTarget(target, path string, reports []baseline.Report) error {
	config := r.c.Config()
	changes, err := baseline.Gather(path, config.Targets[target].Drift, reports)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if r.splits[target] == nil {
		r.splits[target] = new(splits)
	}
	return r.splits[target].update(target, changes, config.Rules, r.c.Store)
}
