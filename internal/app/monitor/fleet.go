package monitor

import (
	"context"
	"slices"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/fleet"
	"github.com/mcpvigil/mcpvigil/record"
)

// ErrReplica refuses to answer from a replica's store, which would seem to have found nothing.
var ErrReplica error = kindError{ErrInvalid, "this data folder is a fleet replica's, which keeps no findings or traffic; ask the collector"}

// IsReplica reports whether the monitor sends what it sees to a collector.
func (m *Monitor) IsReplica() bool { return m.Config().Fleet.Role == configs.RoleReplica }

func (m *Monitor) isCollector() bool { return m.Config().Fleet.Role == configs.RoleCollector }

// scansOnSchedule leaves each target of a fleet to one collector.
func (m *Monitor) scansOnSchedule(target string) bool {
	share := m.Config().Fleet.Collect
	return !m.IsReplica() && (!m.isCollector() || len(share) == 0 || slices.Contains(share, target))
}

// commit takes the pipeline's batches.
func (m *Monitor) commit(batch record.Batch) error {
	if m.IsReplica() {
		return m.live.fleet.Commit(batch)
	}
	_, err := m.append(batch)
	return err
}

func (m *Monitor) prepareFleet() (err error) {
	if m.Config().Fleet.Role != "" {
		m.live.fleet, err = fleet.New(fleet.Options{
			Dir: m.dir, Trackers: &m.live.trackers, Config: m.Config, Store: m.append, Forwarded: m.countSpooled, Logger: m.logger,
		})
	}
	return err
}

// JoinFleet does so if the config asks for it. It calls rekey once the data folder has a new key.
func (m *Monitor) JoinFleet(rekey func()) error {
	if m.live.fleet == nil {
		return nil
	}
	return m.live.fleet.Start(rekey)
}

// settleBaselines reports whether the baselines that were just learnt are the
// fleet's, after a short wait if need be. Outside a fleet they always are.
func (m *Monitor) settleBaselines() bool { return !m.IsReplica() || m.live.fleet.Settle() }

func (m *Monitor) leaveFleet(ctx context.Context) error {
	if m.live.fleet == nil {
		return nil
	}
	return m.live.fleet.Close(ctx)
}

// Fleet describes the fleet as this daemon sees it.
func (m *Monitor) Fleet() (fleet.Status, error) {
	if m.live == nil {
		return fleet.Status{}, ErrNoDaemon
	}
	if m.live.fleet == nil {
		return fleet.Status{}, kindError{ErrNotFound, "this daemon is in no fleet; start it with --nats URL and --role"}
	}
	return m.live.fleet.Status(), nil
}
