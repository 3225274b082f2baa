package monitor

import (
	"context"
	"errors"
	"log/slog"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/pipeline"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
	"github.com/mcpvigil/mcpvigil/internal/store/spool"
	"github.com/mcpvigil/mcpvigil/record"
)

// Recorder is a wrapper's monitor. It analyses in its own process and writes
// to a spool, so any number of them can share a data folder.
type Recorder struct {
	pipeline *pipeline.Pipeline
	spool    *spool.Writer
}

// NewRecorder starts a recorder for the targets of the config.
func NewRecorder(dir string, config configs.Config, trackers *baseline.Trackers, logger *slog.Logger) (*Recorder, error) {
	key, err := datadir.Key(dir)
	if err != nil {
		return nil, err
	}
	writer, err := spool.NewWriter(spool.Folder(dir), int64(config.Recording.SpoolSize))
	if err != nil {
		return nil, err
	}
	commit := func(batch record.Batch) error { return writer.Append(batch) }
	started, err := pipeline.New(pipeline.Options{Config: config, DataDir: dir, Trackers: trackers, Key: key, Commit: commit, Logger: logger})
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	return &Recorder{started, writer}, nil
}

// Observe takes an exchange from the relay. It never blocks.
func (r *Recorder) Observe(ex *record.Exchange) { r.pipeline.Observe(ex) }

// Close spools what is still queued, unless ctx ends first.
func (r *Recorder) Close(ctx context.Context) error {
	if err := r.pipeline.Close(ctx); err != nil {
		return err
	}
	return r.spool.Close()
}
