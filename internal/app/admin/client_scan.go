package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/record"
)

const scanPoll = 150 * time.Millisecond

// Scan has the daemon scan a target, and waits for the result. When ctx ends
// it cancels the scan and returns the partial result. onProgress may be nil.
func (c Client) Scan(ctx context.Context, target string, settings active.Settings, onProgress func(active.Progress)) (*record.Result, error) {
	// A call that is cut short could leave a scan running that nobody knows of.
	uncancelled := context.WithoutCancel(ctx)
	scan, err := probeByDaemon[monitor.Scan](uncancelled, c, target, "scans", settings)
	for err == nil && scan.Status == state.ScanRunning {
		if scan.Progress != nil && onProgress != nil {
			onProgress(*scan.Progress)
		}
		method := http.MethodGet
		select {
		case <-ctx.Done():
			method = http.MethodDelete
		case <-time.After(scanPoll):
		}
		scan, err = Call[monitor.Scan](uncancelled, c, method, Path(nil, "scans", scan.ID), nil)
	}
	if err == nil && scan.Result == nil {
		err = errors.New(cmp.Or(scan.Error, "the scan was "+string(scan.Status)))
	}
	return scan.Result, err
}

// Discover has the daemon list what a target offers.
func (c Client) Discover(ctx context.Context, target string) (*active.Surface, error) {
	return probeByDaemon[*active.Surface](ctx, c, target, "discover", nil)
}

// Health has the daemon check that a target can be used.
func (c Client) Health(ctx context.Context, target string) (*active.Health, error) {
	return probeByDaemon[*active.Health](ctx, c, target, "health", nil)
}

// probeByDaemon posts to one of a target's routes that contact the server, which only a running daemon does.
func probeByDaemon[T any](ctx context.Context, c Client, target, route string, body any) (answer T, _ error) {
	if _, running := datadir.FindDaemon(c.DataDir); running || c.Remote != nil {
		return Call[T](ctx, c, http.MethodPost, Path(nil, "targets", target, route), body)
	}
	return answer, fmt.Errorf("%q would be a target of the daemon, but none is running on %s; start mcpvigil serve, or give a URL, a command after --, or --config", target, c.DataDir)
}
