package monitor

import (
	"context"

	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
	"github.com/mcpvigil/mcpvigil/metrics"
)

func (m *Monitor) gauges() metrics.State {
	stats := m.store.Stats()
	state := metrics.State{
		StoreBytes: stats.UsedBytes, StoreLimit: stats.MaxBytes,
		StoreFailing: m.live.pipeline.Failing() || m.live.drainFailed.Load(),
		QueueBytes:   m.live.pipeline.QueueBytes(), ReloadFailed: m.live.reloadFailed.Load(),
	}
	state.Samples = []metrics.Sample{{
		Name: "mcpvigil_store_set_aside_files", Help: "Damaged recordings and spool files in the data folder.", Value: float64(stats.SetAside),
	}}
	state.Samples = append(state.Samples, m.flowSamples()...)
	for target, count := range m.live.gates.Hidden() {
		state.Samples = append(state.Samples, metrics.Sample{
			Name: "mcpvigil_tools_hidden", Help: "Tools that enforcement keeps from agents until an operator has reviewed them.",
			Labels: map[string]string{"target": target}, Value: float64(count),
		})
	}
	if more := m.moreSamples.Load(); more != nil {
		state.Samples = append(state.Samples, (*more)()...)
	}
	if member := m.live.fleet; member != nil {
		state.Samples, state.StoreFailing = append(state.Samples, member.Samples()...), state.StoreFailing || member.StoreFailing()
	}
	state.Findings = m.store.AllFindings()
	state.DiskFreeBytes = -1
	if free, err := datadir.FreeBytes(m.dir); err == nil {
		state.DiskFreeBytes = int64(free)
	}
	config := m.Config()
	for _, name := range m.targetNames() {
		target := m.describe(name, overview{})
		_, configured := config.Targets[target.Name]
		gauges := metrics.TargetState{
			Name: target.Name, Relayed: configured && !m.isCollector(), Up: target.Up != nil && *target.Up, TrustLevel: m.live.levels.of(name).Number(),
			ScanRunning: target.RunningScan != "", LastScan: target.LastScan, ScanEvery: config.Targets[target.Name].Active.Every,
		}
		if m.IsReplica() {
			gauges = metrics.TargetState{Name: gauges.Name, Relayed: gauges.Relayed, Up: gauges.Up} // the rest is the collector's to say
		} else if !m.scansOnSchedule(target.Name) {
			continue // it is another collector's
		}
		untried := target.Up == nil
		private.Set(&gauges, untried)
		if configured {
			gauges.BaselineFailing = m.live.trackers.For(m.dir, target.Name).Err() != nil
		}
		state.Targets, state.Samples = append(state.Targets, gauges), append(state.Samples, m.healthSamples(target)...)
	}
	return state
}

// AddSamples has each scrape include the series of the process around the monitor.
func (m *Monitor) AddSamples(samples func() []metrics.Sample) { m.moreSamples.Store(&samples) }

// ExportOTLP starts the export that the config or the environment asks for, if any.
func (m *Monitor) ExportOTLP() (stop func(context.Context) error, err error) {
	return m.live.metrics.Export(m.Config().OTLP, m.logger)
}
