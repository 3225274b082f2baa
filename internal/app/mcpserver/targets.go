package mcpserver

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/scanrun"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/record"
)

// Prober reaches servers by name only, so a model cannot aim it anywhere else.
// An admin.Client is one, for the daemon's targets.
type Prober interface {
	Scan(ctx context.Context, target string, settings active.Settings, onProgress func(active.Progress)) (*record.Result, error)
	Discover(ctx context.Context, target string) (*active.Surface, error)
	Health(ctx context.Context, target string) (*active.Health, error)
}

// Configured is a Prober for the targets of a config, without a daemon.
type Configured struct {
	Config configs.Config
	Logger *slog.Logger

	scanning sync.Mutex // scans at once would add up to more than the rate limit
}

func (c *Configured) options(target string) (active.Options, error) {
	if _, known := c.Config.Targets[target]; !known {
		return active.Options{}, fmt.Errorf("no target is named %q; %s", target, text.Hint(target, slices.Sorted(maps.Keys(c.Config.Targets))))
	}
	options := scanrun.WithinCeiling(c.Config, target)
	options.Logger = c.Logger
	return options, nil
}

// Scan scans a target within its ceiling.
func (c *Configured) Scan(ctx context.Context, target string, settings active.Settings, onProgress func(active.Progress)) (*record.Result, error) {
	options, err := c.options(target)
	if err != nil {
		return nil, err
	}
	c.scanning.Lock()
	defer c.scanning.Unlock()
	options.Settings, options.OnProgress = settings, onProgress
	return active.Scan(ctx, options)
}

// Discover lists a target's surface.
func (c *Configured) Discover(ctx context.Context, target string) (*active.Surface, error) {
	options, err := c.options(target)
	if err != nil {
		return nil, err
	}
	return active.Discover(ctx, options)
}

// Health checks that a target can be used.
func (c *Configured) Health(ctx context.Context, target string) (*active.Health, error) {
	options, err := c.options(target)
	if err != nil {
		return nil, err
	}
	return active.CheckHealth(ctx, options)
}
