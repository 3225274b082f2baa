package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

const connections = 16

type starter func() (*hop, error)

func (b *bench) ours() (*hop, error) { return b.startOurs("mcpvigil", b.upstreamFlag()) }

func (b *bench) enforcing() (*hop, error) {
	return b.startOurs("mcpvigil --enforce", b.upstreamFlag(), "--enforce")
}

// connectAll starts hops and connects to each. It leaves out those that are not installed.
func connectAll(count int, revision record.Revision, path string, starters ...starter) (all []*clientPool, err error) {
	for _, start := range starters {
		h, err := start()
		if errors.Is(err, errNotInstalled) {
			fmt.Println(err)
			continue
		}
		if err != nil {
			return nil, err
		}
		c, err := connect(h, count, revision, path)
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	return all, nil
}

// compareCPU alternates between the hops, so that changes in the machine's load affect all alike.
func (b *bench) compareCPU(all []*clientPool, count int, next func(int64) message) ([]row, error) {
	costs := make([][]time.Duration, len(all))
	for round := range b.rounds + 1 {
		for i, c := range all {
			size := count
			if round == 0 {
				size = count/10 + 1 // to warm up
			}
			cost, err := c.burst(size, next)
			if err != nil {
				return nil, err
			}
			costs[i] = append(costs[i], cost)
		}
	}
	// A shared machine changes speed by a third from one minute to the next, so each
	// burst is set against the first hop's of the same round.
	var rows []row
	for i, c := range all {
		var ratios []float64
		for round := 1; round <= b.rounds; round++ {
			ratios = append(ratios, float64(costs[i][round])/float64(max(costs[0][round], 1)))
		}
		rows = append(rows, row{c.name, median(ratios) * microseconds(median(costs[0][1:]))})
	}
	return rows, nil
}

func (b *bench) cpu() error {
	all, err := connectAll(connections, record.Revision20260728, "/mcp", b.startBaseline, b.ours, b.enforcing, b.startNginx)
	if err != nil {
		return err
	}
	rows, err := b.compareCPU(all, b.calls, calls(b.proseBytes))
	if err != nil {
		return err
	}
	show(fmt.Sprintf("CPU per small call at %d connections, median of %d bursts of %d", connections, b.rounds, b.calls), "µs", rows...)
	return all[1].noteRecording()
}

func (c *clientPool) noteRecording() error {
	if err := c.noteLosses(); err != nil {
		return err
	}
	recording, err := os.Stat(filepath.Join(c.dataDir, "traffic.db"))
	if err != nil {
		return err
	}
	var relayed int64
	for _, a := range c.agents {
		relayed += a.bytes
	}
	note("disk per recorded byte: %.2f (a file of %d MB for %d MB of messages)", float64(recording.Size())/float64(relayed), recording.Size()/1e6, relayed/1e6)
	return nil
}

func (h *hop) noteLosses() error {
	totals, err := h.metrics()
	note("%s: %.0f of %.0f exchanges recorded, %.0f dropped or unanalysed", h.name,
		totals["mcpvigil_exchanges_recorded_total"], totals["mcpvigil_requests_total"], totals["mcpvigil_exchanges_dropped_total"])
	return err
}

// gateway offers one stdio server over HTTP, in the revision that supergateway speaks.
func (b *bench) gateway() error {
	bridge := func() (*hop, error) {
		return b.startOurs("mcpvigil serve -- COMMAND", append([]string{"--"}, b.stdioServer()...)...)
	}
	all, err := connectAll(connections, record.Revision20251125, "/mcp", b.startSupergateway, bridge)
	if err != nil || len(all) < 2 {
		return err
	}
	rows, err := b.compareCPU(all, b.calls/4, calls(b.proseBytes))
	if err != nil {
		return err
	}
	show("CPU per call to a stdio server in one 2025-11-25 session, without the server's own", "µs", rows...)
	return all[1].noteLosses()
}

// sizes shows how cost grows with the size of a result and of a listing.
func (b *bench) sizes() error {
	for _, job := range []struct{ connections, count, bytes int }{{4, b.calls / 10, 10_000}, {4, b.calls / 50, 100_000}, {2, b.calls / 250, 500_000}, {1, b.calls / 2500, 5_000_000}} {
		title := fmt.Sprintf("CPU per result of %d KB at %d connections", job.bytes/1000, job.connections)
		if err := b.compareSize(title, job.connections, job.count+1, "/mcp", calls(job.bytes/2)); err != nil {
			return err
		}
	}
	for _, tools := range []int{100, 1000} {
		title := fmt.Sprintf("CPU per listing of %d tools", tools)
		if err := b.compareSize(title, 1, 5*b.calls/tools+1, fmt.Sprint("/mcp?tools=", tools), func(int64) message { return listTools }); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) compareSize(title string, connections, count int, path string, next func(int64) message) error {
	var all []*clientPool
	for _, start := range []starter{b.startBaseline, b.ours} {
		h, err := start()
		if err != nil {
			return err
		}
		defer h.stop()
		c, err := connect(h, connections, record.Revision20260728, path)
		if err != nil {
			return err
		}
		defer c.close()
		all = append(all, c)
	}
	rows, err := b.compareCPU(all, count, next)
	if err != nil {
		return err
	}
	show(title, "µs", rows...)
	held, err := memory(all[1].cmd.Process.Pid)
	note("mcpvigil holds %.0f MB of memory", held/1e6)
	return errors.Join(err, all[1].noteLosses())
}
