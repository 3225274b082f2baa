package main

import (
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/app/configfile"
	"github.com/mcpvigil/mcpvigil/internal/app/mcpserver"
)

func (a *app) mcpCommand() *cobra.Command {
	var configFile string
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Run as an MCP server on stdio, with scan, health, discover and findings as tools",
		Long: `Offer scan, health, discover and findings as MCP tools on stdio. They reach only
the running daemon's targets, or those of --config, and call only the tools that each
target's active settings allow.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := configfile.Load(configFile, "")
			if err != nil {
				return err
			}
			client, err := a.clientFor(config.DataDir)
			if err != nil {
				return err
			}
			client.Actor += " (mcp)"
			var prober mcpserver.Prober = client
			if configFile != "" {
				prober = &mcpserver.Configured{Config: config, Logger: a.logger}
			}
			ctx, stop := untilInterrupted(cmd.Context())
			defer stop()
			stdio := &mcp.IOTransport{Reader: io.NopCloser(a.stdin), Writer: nopWriteCloser{a.stdout}}
			if err := mcpserver.New(prober, client).Run(ctx, stdio); ctx.Err() == nil {
				return err
			}
			return nil
		},
	}
	cmd.Flags().StringVarP(&configFile, "config", "c", "", "probe the targets of this `file`, rather than the daemon's")
	return cmd
}

type nopWriteCloser struct{ io.Writer }

func (nopWriteCloser) Close() error { return nil }
