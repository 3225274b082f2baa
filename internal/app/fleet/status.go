package fleet

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/metrics"
)

// Status is a member's view of the fleet.
type Status struct {
	Role configs.Role `json:"role"`
	Name string       `json:"name"`
	// Problems says what does not work just now.
	Problems []string `json:"problems"`
	// Replicas are a collector's, in order of name. A replica lists itself.
	Replicas []Replica `json:"replicas"`
	Backlog  *Backlog  `json:"backlog,omitempty"`
}

// Replica is what a replica last said of itself.
type Replica struct {
	Name       string    `json:"name"`
	Version    string    `json:"version"`
	Targets    []string  `json:"targets"`
	Up         bool      `json:"up"`
	LastHeard  time.Time `json:"last_heard"`
	SpoolBytes int64     `json:"spool_bytes"`
	// LagSeconds is how long its batches have been waiting for the broker.
	LagSeconds float64 `json:"lag_seconds"`
}

// Backlog is what waits on the broker for one collector.
type Backlog struct {
	Batches int64   `json:"batches"`
	Seconds float64 `json:"seconds"` // the age of the oldest
	// StreamBytes is every collector's. StreamLimit is 0 if only the broker's own applies.
	StreamBytes int64 `json:"stream_bytes"`
	StreamLimit int64 `json:"stream_limit_bytes"`
}

// Status never waits for the broker.
func (m *Member) Status() Status {
	status := Status{Role: m.settings.Role, Name: m.name, Problems: []string{}, Replicas: []Replica{}}
	m.mu.Lock()
	for _, job := range slices.Sorted(maps.Keys(m.problems)) {
		status.Problems = append(status.Problems, job+": "+m.problems[job])
	}
	m.mu.Unlock()
	if r := m.replica; r != nil {
		status.Replicas = []Replica{{m.name, m.heartbeat().Version, r.targets(), true, time.Now().UTC(), r.spoolStats().Bytes, r.lag().Seconds()}}
		return status
	}
	for _, p := range m.collector.roster.replicas() {
		up := time.Since(p.heard) <= downAfter
		status.Replicas = append(status.Replicas, Replica{p.Name, p.Version, p.Targets, up, p.heard.UTC(), p.SpoolBytes, p.LagSeconds})
	}
	slices.SortFunc(status.Replicas, func(a, b Replica) int { return cmp.Compare(a.Name, b.Name) })
	status.Backlog = m.collector.backlog.Load()
	return status
}

// StoreFailing reports whether a collector's last commit failed.
func (m *Member) StoreFailing() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.problems[storing] != ""
}

// Samples are the member's metrics.
func (m *Member) Samples() (samples []metrics.Sample) {
	add := func(name, help string, value float64, labels map[string]string) {
		samples = append(samples, metrics.Sample{Name: "mcpvigil_fleet_" + name, Help: help, Labels: labels, Value: value})
	}
	oneIf := map[bool]float64{true: 1}
	status, role := m.Status(), map[string]string{"role": string(m.settings.Role)}
	add("connected", "1 while this member has a connection to the broker.", oneIf[m.broker.conn.IsConnected()], role)
	add("healthy", "1 while all of this member's work for the fleet succeeds.", oneIf[len(status.Problems) == 0], role)
	if m.replica != nil {
		add("spool_bytes", "The size of this replica's spool.", float64(status.Replicas[0].SpoolBytes), nil)
		add("spool_limit_bytes", "The cap on this replica's spool.", float64(m.replica.spoolLimit), nil)
		add("publish_lag_seconds", "How long this replica's batches have been waiting for the broker.", status.Replicas[0].LagSeconds, nil)
		return samples
	}
	for _, r := range status.Replicas {
		replica := map[string]string{"replica": r.Name}
		add("replica_up", "0 if a replica fell silent without leaving. It is forgotten after an hour.", oneIf[r.Up], replica)
		add("replica_lag_seconds", "How long a replica's batches have been waiting for the broker.", r.LagSeconds, replica)
	}
	if b := status.Backlog; b != nil {
		add("backlog_batches", "Batches that wait on the broker for this collector.", float64(b.Batches), nil)
		add("backlog_seconds", "The age of the oldest batch that waits for this collector.", b.Seconds, nil)
		add("stream_bytes", "The size of the broker's stream.", float64(b.StreamBytes), nil)
		add("stream_limit_bytes", "The cap on the broker's stream; 0 if only the broker's own applies.", float64(b.StreamLimit), nil)
	}
	c := m.collector
	for result, count := range map[string]int64{
		"stored": c.stored.Load(), "repeated": c.repeated.Load(), "unreadable": c.unreadable.Load(), "newer": c.newer.Load(),
	} {
		add("batches_total", "Batches that this collector received.", float64(count), map[string]string{"result": result})
	}
	add("exchanges_total", "Exchanges that this collector stored.", float64(c.exchanges.Load()), nil)
	return samples
}
