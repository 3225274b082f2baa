package main

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/demo"
)

func (a *app) demoCommand() *cobra.Command {
	var addresses addressFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a built-in server turn bad behind the real monitor",
		Long: `Start a built-in server and agent around the real proxy. The server changes a tool
and leaks a made-up key, and a scan runs. The data goes to a temporary folder,
which is removed at the end, unless --data-dir names one.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx, stop := untilInterrupted(cmd.Context())
			defer stop()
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
			return demo.Run(ctx, config, a.stdout, logger)
		},
	}
	addresses.add(cmd)
	return cmd
}
