package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/record"
)

func (a *app) waiveCommand() *cobra.Command {
	var waiver admin.WaiverRequest
	var lift bool
	cmd := a.apiCommand(&cobra.Command{
		Use:   "waive ID --reason TEXT",
		Short: "Keep a finding from paging, or failing a policy, until the waiver expires",
		Long: `Keep a finding from paging, or failing a policy, until the waiver expires.
Of a finding about content it covers the secrets or passages seen so far; a new one pages.`,
		Example: `  mcpvigil findings waive 3fa1 --reason "a test key; rotation is planned" --expires 7d`,
		Args:    cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, client admin.Client, args []string) (any, func(io.Writer), error) {
		method, query := http.MethodPut, url.Values{}
		if lift {
			method = http.MethodDelete
			query.Set("instances", strings.Join(waiver.Instances, ","))
		} else if waiver.Reason == "" {
			return nil, nil, errors.New("a waiver needs a --reason")
		}
		waiver.Owner = cmp.Or(waiver.Owner, client.Actor)
		finding, err := admin.Call[record.Finding](cmd.Context(), client, method, admin.Path(query, "findings", args[0], "waiver"), waiver)
		return listOf(finding), func(out io.Writer) { printWaived(out, finding, lift) }, err
	})
	flags := cmd.Flags()
	flags.StringVar(&waiver.Reason, "reason", "", "why the finding is accepted (required)")
	flags.StringVar(&waiver.Owner, "owner", "", "who is responsible for it (default: you)")
	flags.StringVar(&waiver.Expires, "expires", "30d", "`when` the waiver ends: a duration, a date or a time")
	flags.StringSliceVar(&waiver.Instances, "instance", nil, "only the instance with this `id`; repeatable")
	flags.BoolVar(&waiver.AllInstances, "all-instances", false, "also cover secrets or passages that are yet to be seen")
	flags.StringSliceVar(&waiver.Seen, "seen", nil, "refuse if the finding has an instance other than these `ids`")
	flags.BoolVar(&waiver.Replace, "replace", false, "take the place of another owner's waiver")
	flags.BoolVar(&lift, "lift", false, "end the finding's waiver now")
	cmd.MarkFlagsMutuallyExclusive("instance", "all-instances")
	return cmd
}

func printWaived(out io.Writer, f record.Finding, lifted bool) {
	switch {
	case f.Waiver != nil:
		fmt.Fprintf(out, "%s (%s) is waived until %s.\n", f.ID, f.Rule, localTime(f.Waiver.Expires))
	case lifted:
		fmt.Fprintf(out, "%s (%s) is no longer waived.\n", f.ID, f.Rule)
	default:
		fmt.Fprintf(out, "%s (%s) is waived in part, and still counts.\n", f.ID, f.Rule)
	}
	if lifted || f.Instances == nil {
		return
	}
	printInstances(out, f)
	if f.Waiver != nil && f.Waiver.AllInstances {
		fmt.Fprintln(out, "The waiver also covers every new instance.")
	} else {
		fmt.Fprintln(out, "A new instance will count. To cover those too, add --all-instances.")
	}
}
