package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// soak sends fifty bursts, a million calls by default: to a store that holds
// them all, and to one that they overflow many times.
func (b *bench) soak() error {
	const steps, burstsInStep = 10, 5
	capped := func(size string) starter {
		return func() (*hop, error) {
			config := filepath.Join(b.folder, size+".yaml")
			if err := os.WriteFile(config, []byte("recording: {max_size: "+size+"}\n"), 0o600); err != nil {
				return nil, err
			}
			return b.startOurs("a cap of "+size, b.upstreamFlag(), "--config", config)
		}
	}
	all, err := crowds(connections, record.Revision20260728, capped("4GB"), capped("64MB"))
	if err != nil {
		return err
	}
	var pages []row
	for _, c := range all {
		fmt.Printf("\nMemory and recording under %s\n", c.name)
		for step := 1; step <= steps; step++ {
			if _, err := c.burst(burstsInStep*b.calls, calls(b.proseBytes)); err != nil {
				return err
			}
			sent := step * burstsInStep * b.calls
			if err := c.noteFootprint(sent); err != nil {
				return err
			}
			if c == all[0] && (step == 1 || step == steps) {
				took, err := b.newestPage(c.hop)
				if err != nil {
					return err
				}
				pages = append(pages, row{fmt.Sprintf("%d exchanges", sent), microseconds(took) / 1000})
			}
		}
		if err := c.noteLosses(); err != nil {
			return err
		}
	}
	show("The newest page of traffic with a tool filter", "ms", pages...)
	return nil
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
