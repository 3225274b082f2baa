// Package wrapper runs one stdio server behind the relay, with recording and
// enforcement in the same process. It is to "mcpvigil wrap" what package daemon is to "serve".
package wrapper

import (
	"context"
	"log/slog"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/enforce"
	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/base/memory"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/proxy"
	"github.com/mcpvigil/mcpvigil/record"
)

// flushTimeout is short, since a client waits for its server to exit.
const flushTimeout = 5 * time.Second

// Run relays the config's target options.Name until its server exits. Options
// gives the streams and the logger. dirErr is why config has no data folder, if it has none.
//
// A server that cannot be enforced is not started. One that cannot be recorded
// is, since the client needs its server more than we need the recording.
func Run(ctx context.Context, config configs.Config, dirErr error, options proxy.WrapOptions) (exit proxy.Exit, err error) {
	config.Limits.Queue = configs.Bytes(memory.QueueLimit(int64(config.Limits.Queue)))
	options.Target, options.Limits = config.Targets[options.Name], config.Limits
	trackers := new(baseline.Trackers)
	if enforce.Needed(config, options.Name) {
		if dirErr != nil {
			return exit, dirErr
		}
		gates := &enforce.Gates{Trackers: trackers}
		activate, err := gates.Prepare(config, options.Logger)
		if err != nil {
			return exit, err
		}
		activate()
		options.Gate = gates.For(options.Name)
	}
	if dirErr == nil {
		following, stop := context.WithCancel(context.WithoutCancel(ctx))
		defer stop()
		blocklist := enforce.NewBlocklist(config.DataDir, options.Logger)
		go blocklist.Follow(following)
		options.Gate = blocklist.Gate(options.Name, options.Gate)
	}
	var recorder *monitor.Recorder
	if err = dirErr; err == nil {
		recorder, err = monitor.NewRecorder(config.DataDir, config, trackers, options.Logger)
	}
	if err != nil {
		options.Logger.Warn("mcpvigil cannot record; traffic is still relayed", "error", err)
		options.Observe, options.Flush = func(*record.Exchange) {}, func() {}
	} else {
		options.Observe, options.Flush = recorder.Observe, func() { flush(recorder, options.Logger) }
	}
	return proxy.Wrap(ctx, options)
}

func flush(recorder *monitor.Recorder, logger *slog.Logger) {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	if err := recorder.Close(ctx); err != nil {
		logger.Warn("mcpvigil could not record everything", "error", err)
	}
}
