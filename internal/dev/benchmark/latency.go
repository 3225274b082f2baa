package main

import (
	"errors"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// compareLatency alternates in short runs, and returns the median time of a call through each of the senders.
func (b *bench) compareLatency(names []string, senders []func(message) error) ([]row, error) {
	const run = 500
	times := make([][]time.Duration, len(senders))
	for range b.calls/run + 1 {
		for i, roundTrip := range senders {
			for range run {
				m := call(lastID.Add(1), b.proseBytes)
				started := time.Now()
				if err := roundTrip(m); err != nil {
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
	if err := loadRealTexts(); err != nil {
		return err
	}
	return errors.Join(b.latencyOf("small results", "/mcp"), b.latencyOf("the real mix", mixedPath))
}

func (b *bench) latencyOf(what, path string) error {
	direct := func() (*hop, error) { return &hop{name: "no hop", address: b.server.address}, nil }
	all, err := connectAll(1, record.Revision20260728, path, b.startBaseline, b.ours, b.enforcing, b.startNginx, direct)
	if err != nil {
		return err
	}
	var names []string
	var senders []func(message) error
	for _, c := range all {
		names, senders = append(names, c.name), append(senders, c.agents[0].roundTrip)
	}
	rows, err := b.compareLatency(names, senders)
	if err == nil {
		show("Median latency at one connection, with "+what, "µs", rows...)
	}
	return err
}
