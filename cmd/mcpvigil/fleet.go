package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/app/fleet"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
)

// fleetFlags make serve join a fleet.
type fleetFlags configs.Fleet

func (f *fleetFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.NATS, "nats", "", "join a fleet through the NATS broker at this `URL`; commas separate several")
	flags.Var(choice(&f.Role, configs.RoleReplica, configs.RoleCollector), "role", "this daemon's role in the fleet")
	flags.StringVar(&f.CredentialsFile, "nats-creds", "", "a NATS .creds `file`, or one with an NKey seed")
	flags.StringVar(&f.TLS.CAFile, "nats-ca", "", "a PEM `file` with a private CA that signed the broker's certificate")
	flags.StringVar(&f.Name, "member-name", "", "this daemon's `name` in the fleet (default: from the host name)")
	flags.StringSliceVar(&f.Collect, "collect", nil, "collect only this `target` (default all)")
}

func (f *fleetFlags) apply(config *configs.Fleet) error {
	config.NATS, config.Role, config.Name = cmp.Or(f.NATS, config.NATS), cmp.Or(f.Role, config.Role), cmp.Or(f.Name, config.Name)
	config.CredentialsFile = cmp.Or(f.CredentialsFile, config.CredentialsFile)
	config.TLS.CAFile = cmp.Or(f.TLS.CAFile, config.TLS.CAFile)
	config.Key = cmp.Or(os.Getenv("MCPVIGIL_FLEET_KEY"), config.Key)
	if f.Collect != nil {
		config.Collect = f.Collect
	}
	switch {
	case config.NATS != "" && config.Role == "":
		return errors.New("a fleet's member needs --role replica or --role collector")
	case f.Collect != nil && config.Role != configs.RoleCollector:
		return errors.New("--collect is for --role collector")
	}
	return nil
}

func (a *app) fleetCommand() *cobra.Command {
	return a.apiCommand(&cobra.Command{
		Use:   "fleet",
		Short: "Show the health and lag of a fleet's replicas",
		Args:  cobra.NoArgs,
	}, func(cmd *cobra.Command, client admin.Client, _ []string) (any, func(io.Writer), error) {
		status, err := admin.Get[fleet.Status](cmd.Context(), client, "fleet")
		return status, func(out io.Writer) { printFleet(out, status) }, err
	})
}

func printFleet(out io.Writer, status fleet.Status) {
	fmt.Fprintf(out, "This is the %s %s.\n", status.Role, status.Name)
	for _, problem := range status.Problems {
		fmt.Fprintln(out, "Trouble with", text.Line(problem))
	}
	if b := status.Backlog; b != nil {
		fmt.Fprintf(out, "Waiting on the broker: %d batches, for up to %.0f s.\n", b.Batches, b.Seconds)
	}
	table := newTable(out)
	fmt.Fprintln(table, "\nREPLICA\tSTATE\tLAST HEARD\tLAG\tSPOOL\tVERSION\tTARGETS")
	for _, r := range status.Replicas {
		state := "down"
		if r.Up {
			state = "up"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%.0f s\t%s\t%s\t%s\n", text.Line(r.Name), state, localTime(r.LastHeard), r.LagSeconds,
			humanize.IBytes(uint64(r.SpoolBytes)), text.Line(r.Version), text.Line(strings.Join(r.Targets, ", ")))
	}
	table.Flush()
}
