package main

import (
	"net/http"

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
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := a.clientFor("")
			if err != nil {
				return err
			}
			if client.Remote != nil {
				return client.Stream(cmd.Context(), http.MethodGet, "ca", nil, a.stdout)
			}
			certificate, err := proxy.ForwardCA(datadir.CA(client.DataDir))
			if err == nil {
				_, err = a.stdout.Write(certificate)
			}
			return err
		},
	}
}
