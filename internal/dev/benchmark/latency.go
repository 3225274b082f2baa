package main

import (
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// compareLatency takes turns in short runs, and returns the median time of a call through each way.
func (b *bench) compareLatency(names []string, ways []func(message) error) ([]row, error) {
	const run = 500
	times := make([][]time.Duration, len(ways))
	for range b.calls/run + 1 {
		for i, ask := range ways {
			for range run {
				m := call(lastID.Add(1), b.proseBytes)
				started := time.Now()
				if err := ask(m); err != nil {
					return nil, err
				}
				times[i] = append(times[i], time.Since(started))
			}
		}
	}
	var rows []row
	for i, name := range names {
		rows = append(rows, row{name, microseconds(median(times[i]))})
	}
	return rows, nil
}

func (b *bench) latency() error {
	direct := func() (*hop, error) { return &hop{name: "no hop", address: b.server.address}, nil }
	all, err := crowds(1, record.Revision20260728, b.startBaseline, b.ours, b.enforcing, b.startNginx, direct)
	if err != nil {
		return err
	}
	var names []string
	var ways []func(message) error
	for _, c := range all {
		names, ways = append(names, c.name), append(ways, c.agents[0].ask)
	}
	rows, err := b.compareLatency(names, ways)
	if err == nil {
		show("Median latency at one connection", "µs", rows...)
	}
	return err
}
