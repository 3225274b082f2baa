package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

const steps = 10

// step is 100,000 calls by default.
func (b *bench) step() int { return b.calls * 25 / 2 }

// soak sends a million calls, by default, to a store that they overflow many times.
func (b *bench) soak() error { return b.fill("64MB", func(*hop, int) error { return nil }) }

// paging sends as many to a store that holds them all.
func (b *bench) paging() error {
	var pages []row
	err := b.fill("4GB", func(h *hop, step int) error {
		if step != 1 && step != steps {
			return nil
		}
		took, err := b.newestPage(h)
		pages = append(pages, row{fmt.Sprintf("%d exchanges", step*b.step()), microseconds(took) / 1000})
		return err
	})
	if err == nil {
		show("The newest page of traffic with a tool filter", "ms", pages...)
	}
	return err
}

func (b *bench) fill(maxSize string, afterStep func(h *hop, step int) error) error {
	config := filepath.Join(b.folder, "capped.yaml")
	if err := os.WriteFile(config, []byte("recording: {max_size: "+maxSize+"}\n"), 0o600); err != nil {
		return err
	}
	all, err := connectAll(connections, record.Revision20260728, "/mcp", func() (*hop, error) { return b.startOurs("mcpvigil", b.upstreamFlag(), "--config", config) })
	if err != nil {
		return err
	}
	c := all[0]
	fmt.Printf("\nMemory and recording under a cap of %s\n", maxSize)
	for step := 1; step <= steps; step++ {
		if _, err := c.burst(b.step(), calls(b.proseBytes)); err != nil {
			return err
		}
		if err := errors.Join(c.noteFootprint(step*b.step()), afterStep(c.hop, step)); err != nil {
			return err
		}
	}
	return c.noteLosses()
}

func (h *hop) noteFootprint(sent int) error {
	held, err := memory(h.cmd.Process.Pid)
	if err != nil {
		return err
	}
	recording, err := os.Stat(filepath.Join(h.dataDir, "traffic.db"))
	if err == nil {
		note("after %7d calls: %4.0f MB of memory, %4d MB on disk", sent, held/1e6, recording.Size()/1e6)
	}
	return err
}

func (b *bench) newestPage(h *hop) (time.Duration, error) {
	var times []time.Duration
	for range 11 {
		started := time.Now()
		if err := exec.CommandContext(b.ctx, b.binary, "traffic", "--data-dir", h.dataDir, "--tool", toolName(3)).Run(); err != nil {
			return 0, err
		}
		times = append(times, time.Since(started))
	}
	return median(times), nil
}
