package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// fleet compares a replica with a single node, and shows what the collector and the broker add.
func (b *bench) fleet() error {
	program, err := exec.LookPath("nats-server")
	if err != nil {
		fmt.Println("nats-server is", errNotInstalled)
		return nil //nolint:nilerr // its rows are left out
	}
	broker := &hop{name: "nats-server", address: freeAddress()}
	_, port, _ := net.SplitHostPort(broker.address)
	if _, err := b.start(broker, program, "-js", "-sd", b.folder, "-a", "127.0.0.1", "-p", port, "-l", os.DevNull); err != nil {
		return err
	}
	nats := "--nats=nats://" + broker.address
	collector := &hop{name: "collector", admin: freeAddress(), dataDir: filepath.Join(b.folder, "collector")}
	_, err = b.start(collector, b.binary, "serve", "--log-level=error", "--data-dir", collector.dataDir, "--admin-listen", collector.admin, nats, "--role=collector")
	if err != nil {
		return err
	}
	replica := func() (*hop, error) { return b.startOurs("replica", b.upstreamFlag(), nats, "--role=replica") }
	all, err := connectAll(connections, record.Revision20260728, "/mcp", b.ours, replica)
	if err != nil {
		return err
	}
	rows, err := b.compareCPU(all, b.calls, calls(b.proseBytes))
	if err != nil {
		return err
	}
	stored, err := awaitCollector(collector, all[1].hop)
	if err != nil {
		return err
	}
	// These are all that the two have used, their start and their idle time included.
	for _, h := range []*hop{collector, broker} {
		used, err := cpuTime(h.cmd.Process.Pid)
		if err != nil {
			return err
		}
		rows = append(rows, row{h.name, microseconds(used) / stored})
	}
	show(fmt.Sprintf("CPU per call in a fleet, at %d connections", connections), "µs", rows...)
	totals, err := collector.metrics()
	note("the collector stored %.0f exchanges in %.0f batches, at %.0f bytes each",
		stored, totals["mcpvigil_fleet_batches_total"], totals["mcpvigil_store_bytes"]/stored)
	return errors.Join(err, all[1].noteLosses())
}

func awaitCollector(collector, replica *hop) (stored float64, err error) {
	sent, err := replica.metrics()
	for deadline := time.Now().Add(time.Minute); err == nil; time.Sleep(100 * time.Millisecond) {
		var got map[string]float64
		got, err = collector.metrics()
		if stored = got["mcpvigil_fleet_exchanges_total"]; stored >= sent["mcpvigil_exchanges_recorded_total"] {
			break
		}
		if time.Now().After(deadline) {
			return 0, errors.New("the collector did not catch up")
		}
	}
	return stored, err
}
