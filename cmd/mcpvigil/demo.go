package main

import (
	"context"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/demo"
	"github.com/mcpvigil/mcpvigil/internal/base/memory"
)

func (a *app) demoCommand() *cobra.Command {
	var addresses addressFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch the monitor catch a built-in server that misbehaves",
		Long: `Start a built-in server and agent around the real proxy. The server changes a tool
and leaks a made-up key, and a scan runs. The data goes to a temporary folder,
which is removed at the end, unless --data-dir names one.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx, stop := untilInterrupted(cmd.Context())
			defer stop()
			ctx, out, release := untilOutputCloses(ctx, a.stdout)
			defer release()
			config := configs.Default()
			addresses.apply(&config)
			if config.DataDir = a.dataDirFlag; config.DataDir == "" {
				if config.DataDir, err = os.MkdirTemp("", "mcpvigil-demo-"); err != nil {
					return err
				}
				defer os.RemoveAll(config.DataDir)
			}
			logger := a.logger
			if !cmd.Flags().Changed("log-level") {
				logger = slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelError, ReplaceAttr: maskSecrets}))
			}
			memory.Configure(int64(config.Limits.Memory))
			return demo.Run(ctx, config, out, logger)
		},
	}
	addresses.add(cmd)
	return cmd
}

// untilOutputCloses cancels ctx when the terminal hangs up or a write to out fails.
// Until release is called neither kills the process, which would skip its cleanup.
func untilOutputCloses(ctx context.Context, out io.Writer) (_ context.Context, _ io.Writer, release func()) {
	stop := func() {}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	// Sockets raise SIGPIPE too, so it is the failed write that counts.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	ctx, cancel := context.WithCancel(ctx)
	return ctx, notifyingWriter{out, cancel}, func() {
		cancel()
		signal.Stop(brokenPipes)
		stop()
	}
}

type notifyingWriter struct {
	out    io.Writer
	failed func()
}

func (w notifyingWriter) Write(text []byte) (int, error) {
	written, err := w.out.Write(text)
	if err != nil {
		w.failed()
	}
	return written, err
}
