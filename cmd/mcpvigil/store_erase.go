package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
)

func (a *app) eraseCommand() *cobra.Command {
	var request monitor.ErasureRequest
	cmd := a.apiCommand(&cobra.Command{
		Use:   "erase (--user WHO | --search TEXT) --reason TEXT [--yes]",
		Short: "Remove a user's exchanges, or those that hold a text, for good",
		Long: "Remove exchanges from the recording, with what findings, spools and free pages hold of them, also while the daemon runs. " +
			"Without --yes it only counts them. The audit log gets the reason, and neither the user nor the text.",
		Example: `  mcpvigil store erase --user alice@example.com --reason "request 2027-014"
  mcpvigil store erase --search "Project Falcon" --reason "pasted by mistake" --yes`,
		Args: cobra.NoArgs,
	}, func(cmd *cobra.Command, client admin.Client, _ []string) (any, func(io.Writer), error) {
		if (request.User == "") == (request.Text == "") {
			return nil, nil, errors.New("give either --user or --search, as in --user alice@example.com")
		}
		erasure, err := admin.Call[monitor.Erasure](cmd.Context(), client, http.MethodPost, "erasures", request)
		return erasure, func(out io.Writer) { printErasure(out, erasure) }, err
	})
	cmd.Flags().StringVar(&request.User, "user", "", "erase the caller `who` has this identity header value, JWT subject or recorded hash")
	cmd.Flags().StringVar(&request.Text, "search", "", "erase the exchanges that contain this `text`, in any case, or held it as a secret")
	cmd.Flags().StringVar(&request.Reason, "reason", "", "why, as `text` for the audit log")
	cmd.Flags().BoolVar(&request.Confirm, "yes", false, "erase them; this cannot be undone")
	return cmd
}

func printErasure(out io.Writer, erasure monitor.Erasure) {
	what := text.Count(erasure.Exchanges, "exchange")
	if len(erasure.Targets) > 0 {
		what += " of " + text.Line(text.List(erasure.Targets, 10))
	}
	what += ", and the quotes in " + text.Count(erasure.Findings, "finding")
	if erasure.Erased {
		fmt.Fprintf(out, "Erased %s.\n", what)
	} else {
		fmt.Fprintf(out, "This would erase %s. Nothing has changed; add --yes to erase them.\n", what)
	}
	fmt.Fprintln(out, "An erasure cannot reach:")
	for _, place := range erasure.Unreached {
		fmt.Fprintf(out, "  %s\n", text.Line(place))
	}
}
