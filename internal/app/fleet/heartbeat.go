package fleet

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"reflect"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/clock"
	"github.com/mcpvigil/mcpvigil/internal/base/version"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
)

const (
	beatEvery = 3 * time.Second
	// A member that is silent for downAfter is down, and after forgetAfter is forgotten.
	downAfter   = 5 * beatEvery
	forgetAfter = time.Hour
)

// The keys of the members bucket.
const (
	memberKeys  = "member."
	sightedKeys = "sighted."
)

func memberKey(id string) string { return memberKeys + id }

// heartbeat is what a member says of itself.
type heartbeat struct {
	Name       string       `json:"name"`
	Role       configs.Role `json:"role"`
	Version    string       `json:"version"`
	Run        string       `json:"run,omitempty"` // as in the writers of a replica's batches
	Targets    []string     `json:"targets,omitempty"`
	SpoolBytes int64        `json:"spool_bytes,omitempty"`
	LagSeconds float64      `json:"lag_seconds,omitempty"`
	// Listed is by target. What those listings showed has been sent before.
	Listed map[string]baseline.Listed `json:"listed,omitempty"`
}

func (m *Member) heartbeat() heartbeat {
	return heartbeat{Name: m.name, Role: m.settings.Role, Version: version.String()}
}

// report sends a replica's heartbeats, and the changes that it has seen, for the collector to review.
func (r *replica) report(ctx context.Context, link *session, working func()) error {
	var last heartbeat
	var sent time.Time
	sighted := map[string]sentSightings{}
	for ; ctx.Err() == nil; _ = clock.Sleep(ctx, shareEvery) {
		beat := r.heartbeat()
		beat.Run, beat.Targets, beat.Listed = r.run, r.targets(), r.listings()
		for _, target := range beat.Targets {
			latest, err := r.sendSightings(ctx, link, target, sighted[target])
			if err != nil {
				return err
			}
			sighted[target] = latest
		}
		if age := time.Since(sent); age < beatEvery/3 || (age < beatEvery && reflect.DeepEqual(beat.Listed, last.Listed)) {
			continue
		}
		beat.SpoolBytes, beat.LagSeconds = r.spoolStats().Bytes, r.lag().Seconds()
		if _, err := put(ctx, link.members, memberKey(r.id), beat, anyRevision); err != nil {
			return err
		}
		last, sent = beat, time.Now()
		working()
	}
	return ctx.Err()
}

func (r *replica) listings() map[string]baseline.Listed {
	r.listing.Lock()
	defer r.listing.Unlock()
	all := map[string]baseline.Listed{}
	for target, listed := range r.listed {
		all[target] = maps.Clone(listed)
	}
	return all
}

type sentSightings struct {
	stamp   string
	content []byte
	at      time.Time
}

func (r *replica) sendSightings(ctx context.Context, link *session, target string, last sentSightings) (sentSightings, error) {
	path := baseline.Path(r.Dir, target)
	// The bucket forgets, so what has not changed is sent again now and then.
	files, due := stamp(baseline.Files(path)...), time.Since(last.at) > forgetAfter/4
	if files == last.stamp && !due {
		return last, nil
	}
	content, err := baseline.Sighted(path, r.Config().Targets[target].Drift)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if r.note("reading "+target+"'s changes", err); err != nil || (bytes.Equal(content, last.content) && !due) {
		return sentSightings{files, last.content, last.at}, nil //nolint:nilerr // one file must not stop the heartbeats
	}
	_, err = put(ctx, link.members, sightedKeys+r.id+"."+token(target), document{Target: target, Content: content}, anyRevision)
	return sentSightings{files, content, time.Now()}, err
}
