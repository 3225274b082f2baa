package monitor

import (
	"cmp"
	"os"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/record"
)

// evidence is what a target's traffic and last scan have tested. Live analysis
// keeps only what failed, so what passed is worked out from the recording.
type evidence struct {
	checks    []record.Check
	tools     []record.ToolCoverage
	server    *record.ServerInfo
	surface   *record.Surface
	scan      *record.Result // of the last scan, if there was one
	from      time.Time
	restUntil time.Time
}

func (m *Monitor) gather(target string) (_ *evidence, err error) {
	defer m.survive(&err)
	taken, err := m.sample(target)
	if err != nil {
		return nil, err
	}
	seen := &evidence{tools: coverageOf(taken), server: serverOf(taken.exchanges)}
	if len(taken.exchanges) > 0 {
		seen.from = taken.exchanges[0].Time
	}
	engine, err := m.replay(target, taken.exchanges)
	if err != nil {
		return nil, err
	}
	seen.checks, seen.surface = engine.Checks(), engine.Surface()
	scans, err := m.store.Scans(target)
	if at := slices.IndexFunc(scans, func(s state.Scan) bool { return s.Status == state.ScanDone && !s.DryRun }); at >= 0 {
		var scan state.Scan
		if scan, err = m.store.Scan(scans[at].ID); err == nil {
			seen.scan = scan.Result
		}
	}
	return seen, err
}

// replay runs the rules over stored exchanges. Its findings are dropped: the
// stored ones come from all the traffic, and know what has since been resolved.
func (m *Monitor) replay(target string, exchanges []*record.Exchange) (*analyzers.Engine, error) {
	config := m.Config()
	options := analyzers.Options{
		Target: target, Rules: config.Rules, Drift: config.Targets[target].Drift, Recorded: true, TrackChecks: true, Logger: m.logger,
	}
	if path := baseline.Path(m.dir, target); exists(path) {
		options.BaselineFile = path
	}
	engine, err := analyzers.New(options)
	if err != nil {
		return nil, err
	}
	for i, ex := range exchanges {
		if i > 0 && ex.ID != exchanges[i-1].ID+1 {
			engine.Gap()
		}
		engine.Analyze(ex)
	}
	return engine, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func coverageOf(taken sample) []record.ToolCoverage {
	tools := make([]record.ToolCoverage, len(taken.tools))
	for i, name := range taken.tools {
		tools[i] = record.ToolCoverage{Name: name, Status: record.NotReached, Reason: "no call to it is recorded"}
	}
	for _, ex := range taken.exchanges {
		at, listed := slices.BinarySearch(taken.tools, ex.Name)
		if ex.Method != "tools/call" || !listed {
			continue
		}
		tool := &tools[at]
		tool.Calls++
		if ex.Outcome == record.OutcomeOK {
			tool.Status, tool.Reason = record.Reached, "a live call succeeded"
		} else if tool.Status != record.Reached {
			tool.Reason = "no recorded call succeeded; the last ended as " + string(ex.Outcome)
		}
	}
	return tools
}

func serverOf(exchanges []*record.Exchange) *record.ServerInfo {
	for _, ex := range slices.Backward(exchanges) {
		result := resultOf(ex)
		info := result.Get("_meta").Get(wire.MetaServerInfo)
		if !info.Exists() && ex.Method == "initialize" {
			info = result.Get("serverInfo")
		}
		if info.Exists() && ex.From != record.Server {
			return &record.ServerInfo{
				Name: info.Get("name").Text(), Version: info.Get("version").Text(), Revision: ex.Revision, Transport: ex.Transport,
			}
		}
	}
	return nil
}

// mergeCoverage adds what a scan reached to what the traffic did.
func mergeCoverage(live []record.ToolCoverage, scanned []record.ToolCoverage) []record.ToolCoverage {
	merged := append([]record.ToolCoverage{}, live...)
	for _, tool := range scanned {
		at, known := slices.BinarySearchFunc(live, tool.Name, func(t record.ToolCoverage, name string) int { return cmp.Compare(t.Name, name) })
		switch {
		case !known:
			merged = append(merged, tool)
		case tool.Status == record.Reached || live[at].Calls == 0:
			tool.Calls += live[at].Calls
			merged[at] = tool
		default:
			merged[at].Calls += tool.Calls
		}
	}
	return merged
}
