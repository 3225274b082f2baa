package monitor

import (
	"github.com/mcpvigil/mcpvigil/metrics"
	"github.com/mcpvigil/mcpvigil/storage"
)

func (m *Monitor) gauges() metrics.State {
	stats := m.store.Stats()
	state := metrics.State{
		StoreBytes: stats.UsedBytes, StoreLimit: stats.MaxBytes,
		StoreFailing: m.live.pipeline.Failing() || m.live.drainFailed.Load(),
		QueueBytes:   m.live.pipeline.QueueBytes(), ReloadFailed: m.live.reloadFailed.Load(),
	}
	var err error
	if state.Findings, err = m.store.Findings(storage.FindingQuery{AnyState: true}); err != nil {
		m.logger.Warn("cannot read the findings", "error", err)
	}
	config := m.Config()
	for _, target := range m.Targets() {
		gauges := metrics.TargetState{
			Name: target.Name, Relayed: target.Up != nil, Up: target.Up != nil && *target.Up, TrustLevel: target.TrustLevel.Number(),
			ScanRunning: target.RunningScan != "", LastScan: target.LastScan, ScanEvery: config.Targets[target.Name].Active.Every,
		}
		state.Targets = append(state.Targets, gauges)
	}
	return state
}
