package main

import (
	"context"
	"fmt"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/record"
)

// scanMonitored has the running daemon scan one of its targets. When ctx ends
// the scan is cancelled, and its partial result returned.
func (a *app) scanMonitored(_ context.Context, name string, _ active.Settings, _ func(active.Progress)) (*record.Result, error) {
	return nil, errNoDaemonScans(name)
}

// discoverMonitored has the running daemon list one of its targets.
func (a *app) discoverMonitored(_ context.Context, name string) (*active.Surface, error) {
	return nil, errNoDaemonScans(name)
}

// healthOfMonitored has the running daemon check one of its targets.
func (a *app) healthOfMonitored(_ context.Context, name string) (*active.Health, error) {
	return nil, errNoDaemonScans(name)
}

func errNoDaemonScans(name string) error {
	return fmt.Errorf("the daemon cannot be asked about %q; give a URL, a command or --config", name)
}
