package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
	"github.com/mcpvigil/mcpvigil/proxy"
)

func (a *app) caCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "ca",
		Short:   "Print the CA certificate that agents must trust to use the forward proxy",
		Example: "  mcpvigil ca > mcpvigil-ca.pem",
		Args:    cobra.NoArgs,
		RunE: a.withDataDir(func(_ context.Context, dir string, _ []string) error {
			certificate, err := proxy.ForwardCA(datadir.CA(dir))
			if err == nil {
				_, err = a.stdout.Write(certificate)
			}
			return err
		}),
	}
}
