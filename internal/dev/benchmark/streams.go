package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

const idleStreams = 5000

func (b *bench) streams() error {
	var rows []row
	for _, start := range []starter{b.startBaseline, b.ours, b.startNginx} {
		all, err := connectAll(1, record.Revision20260728, "/mcp", start)
		if err != nil {
			return err
		}
		for _, c := range all {
			each, err := c.memoryPerStream()
			if err != nil {
				return err
			}
			rows = append(rows, row{c.name, each / 1000})
		}
	}
	show(fmt.Sprintf("Memory per idle stream at %d streams", idleStreams), "KB", rows...)
	return nil
}

func (c *clientPool) memoryPerStream() (float64, error) {
	defer c.stop()
	defer c.close()
	before, err := memory(c.cmd.Process.Pid)
	if err != nil {
		return 0, err
	}
	for range idleStreams {
		a, err := dial(c.hop, record.Revision20260728, "/mcp")
		if err != nil {
			return 0, err
		}
		c.agents = append(c.agents, a)
		response, err := a.post(listen, lastID.Add(1)) //nolint:bodyclose // Closing the connection ends the stream.
		if err != nil {
			return 0, err
		}
		if read, err := response.Body.Read(make([]byte, 512)); read == 0 || err != nil {
			return 0, errors.Join(errors.New("a stream did not open"), err)
		}
	}
	time.Sleep(2 * time.Second)
	after, err := memory(c.cmd.Process.Pid)
	return (after - before) / idleStreams, err
}
