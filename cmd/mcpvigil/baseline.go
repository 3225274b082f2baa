package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/base/span"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/inputfile"
	"github.com/mcpvigil/mcpvigil/record"
)

func (a *app) baselineCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "baseline", Short: "Review and accept a server's drift"}
	cmd.AddCommand(a.baselineShowCommand(), a.baselineDiffCommand(), a.baselineApproveCommand())
	return group(cmd)
}

func (a *app) baselineShowCommand() *cobra.Command {
	var output outputFlags
	cmd := &cobra.Command{
		Use:     "show NAME",
		Short:   "Print a target's approved definitions, as a JSON file for code review",
		Example: "  mcpvigil baseline show billing --output billing.baseline.json",
		Args:    cobra.ExactArgs(1),
		RunE: a.withClient(func(cmd *cobra.Command, client admin.Client, args []string) error {
			var content bytes.Buffer
			if err := client.Stream(cmd.Context(), http.MethodGet, admin.Path(nil, "targets", args[0], "baseline"), nil, &content); err != nil {
				return err
			}
			return output.write(a, func(out *bufio.Writer) error {
				_, err := content.WriteTo(out)
				return err
			})
		}),
	}
	output.add(cmd, "json", "text")
	return cmd
}

func (a *app) baselineDiffCommand() *cobra.Command {
	return a.apiCommand(&cobra.Command{
		Use:   "diff NAME",
		Short: "Show the changes that await review",
		Args:  cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, client admin.Client, args []string) (any, func(io.Writer), error) {
		name := args[0]
		pending, err := admin.Get[baseline.Pending](cmd.Context(), client, admin.Path(nil, "targets", name, "drift"))
		return pending, func(out io.Writer) {
			printItems(out, pending.Items, pending.RolloutEnds)
			if len(pending.Items) == 0 {
				fmt.Fprintf(out, "Nothing awaits review for %s.\n", name)
			} else {
				fmt.Fprintf(out, "To accept just these changes: mcpvigil baseline approve %s --version %s\n", name, pending.Version)
			}
			printPoisoned(cmd.Context(), out, client, name, pending.Items)
		}, err
	})
}

func (a *app) baselineApproveCommand() *cobra.Command {
	var request admin.ApprovalRequest
	var file string
	window := time.Hour
	cmd := a.apiCommand(&cobra.Command{
		Use:   "approve NAME [FILE]",
		Short: "Accept the latest changes, or those of a planned deploy from a file",
		Long: `Accept the changes that await review, and print them. With a baseline or a saved
tool list as FILE, approve that ahead of a deploy: the old and the new definitions
are both accepted during the rollout window.`,
		Example: `  mcpvigil baseline approve billing
  mcpvigil baseline approve billing next.baseline.json --window 2h`,
		Args: cobra.RangeArgs(1, 2),
	}, func(cmd *cobra.Command, client admin.Client, args []string) (any, func(io.Writer), error) {
		if len(args) == 2 {
			file = args[1]
		}
		switch {
		case file != "" && request.Version != "":
			return nil, nil, errors.New("--version names changes that were seen; it does not go with a file")
		case file != "":
			ahead, err := inputfile.ReadSurface(file)
			if err != nil {
				return nil, nil, err
			}
			request.Baseline, request.Window = ahead.Baseline().Encode(), window.String()
		case cmd.Flags().Changed("window"):
			return nil, nil, errors.New("--window goes with a file to approve ahead")
		}
		approved, err := admin.Call[baseline.Approved](cmd.Context(), client, http.MethodPost, admin.Path(nil, "targets", args[0], "approvals"), request)
		return approved, func(out io.Writer) {
			printItems(out, approved.Items, approved.RolloutEnds)
			fmt.Fprintf(out, "Approved changes to %s. The baseline of %s is at version %s.\n",
				text.Count(len(approved.Items), "definition"), args[0], approved.Version)
			printPoisoned(cmd.Context(), out, client, args[0], approved.Items)
		}, err
	})
	cmd.Flags().StringVar(&request.Version, "version", "", "approve only if the changes are still the `version` that baseline diff showed")
	cmd.Flags().StringVar(&file, "file", "", "the same as FILE")
	cmd.Flags().Func("window", "with FILE, the `duration` for which the old baseline is still accepted (default 1h)", func(given string) (err error) {
		window, err = span.Parse(given)
		return err
	})
	return cmd
}

// printPoisoned names the definitions that enforcement may hide although they
// have not changed, since approving is the first thing that an operator tries.
func printPoisoned(ctx context.Context, out io.Writer, client admin.Client, target string, changed []baseline.Item) {
	list, _ := client.Findings(ctx, url.Values{ // without them only a hint is missing
		"target": {target}, "rule": {"security/tool-poisoning"}, "severity": {string(record.SeverityMedium)}, "origin": {string(record.OriginLive)},
	})
	for _, f := range list.Findings {
		if f.Waiver == nil && !slices.ContainsFunc(changed, func(item baseline.Item) bool { return item.Kind == f.Kind && item.Name == f.Subject }) {
			fmt.Fprintf(out, "\nThe %s has an open poisoning finding (%s). If --enforce hides it, and the text is harmless:\n  mcpvigil findings waive %s --reason TEXT\n",
				text.Line(strings.TrimSpace(string(f.Kind)+" "+f.Subject)), f.Confidence, f.ID)
		}
	}
}

func printItems(out io.Writer, items []baseline.Item, rolloutEnds time.Time) {
	for _, item := range items {
		fmt.Fprintln(out, item)
	}
	if rolloutEnds.After(time.Now()) {
		fmt.Fprintf(out, "The previous baseline is also accepted until %s.\n", localTime(rolloutEnds))
	}
}
