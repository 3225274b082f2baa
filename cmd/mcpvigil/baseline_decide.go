package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/base/span"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/inputfile"
	"github.com/mcpvigil/mcpvigil/record"
)

// addDecisionFlags adds the flags that say what a decision is on, and why.
func addDecisionFlags(cmd *cobra.Command, request *admin.DecisionRequest) {
	for kind, usage := range map[record.Kind]string{
		record.KindTool: "the tool of this `name`", record.KindPrompt: "the prompt of this `name`",
		record.KindResource: "the resource with this `uri`", record.KindTemplate: "the resource template with this `uri`",
	} {
		cmd.Flags().Func(string(kind), usage+"; repeatable", func(name string) error {
			request.Definitions = append(request.Definitions, admin.DefinitionName{Kind: kind, Name: name})
			return nil
		})
	}
	cmd.Flags().BoolFunc("server", "the server's identity, capabilities and instructions", func(given string) error {
		if given != "true" {
			return errors.New("it takes no value")
		}
		request.Definitions = append(request.Definitions, admin.DefinitionName{Kind: record.KindServer})
		return nil
	})
	cmd.Flags().StringArrayVar(&request.Digests, "digest", nil, "only the version with this `digest`, which baseline diff shows; repeatable")
	cmd.Flags().StringVar(&request.Reason, "reason", "", "why, for colleagues and the audit log")
}

func postDecision(cmd *cobra.Command, client admin.Client, target, route string, request any) (baseline.Approved, error) {
	return admin.Call[baseline.Approved](cmd.Context(), client, http.MethodPost, admin.Path(nil, "targets", target, route), request)
}

func (a *app) baselineApproveCommand() *cobra.Command {
	var request admin.ApprovalRequest
	var file string
	window := time.Hour
	cmd := a.apiCommand(&cobra.Command{
		Use:   "approve NAME [FILE]",
		Short: "Accept changes, or those of a planned deploy from a file",
		Long: `Accept the changes of the definitions that are named, or else all that are pending
and not rejected, and print them. Poisoned text stays blocked under --enforce unless
--allow-poison is given. With a baseline or a saved tool list as FILE, approve that
ahead of a deploy: the old and the new definitions are both accepted during the
rollout window.`,
		Example: `  mcpvigil baseline approve billing --tool refund --reason "release 4.2"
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
		approved, err := postDecision(cmd, client, args[0], "approvals", request)
		return approved, func(out io.Writer) {
			printApproved(out, args[0], approved)
			printPoisoned(cmd.Context(), out, client, args[0], nil)
		}, err
	})
	addDecisionFlags(cmd, &request.DecisionRequest)
	cmd.Flags().StringVar(&request.Version, "version", "", "approve only if the changes are still the `version` that baseline diff showed")
	cmd.Flags().BoolVar(&request.AllowPoison, "allow-poison", false, "serve the named definitions although their text looks hostile; needs --reason")
	cmd.Flags().BoolVar(&request.Patterns, "pattern", false, "approve the pattern that baseline diff offers for a wording that names the caller")
	cmd.Flags().BoolVar(&request.Optional, "optional", false, "let the named definitions be missing from any listing")
	cmd.Flags().StringVar(&file, "file", "", "the same as FILE")
	cmd.Flags().Func("window", "with FILE, the `duration` for which the old baseline is still accepted (default 1h)", func(given string) (err error) {
		window, err = span.Parse(given)
		return err
	})
	return cmd
}

func printApproved(out io.Writer, target string, approved baseline.Approved) {
	offered := map[baseline.Subject]bool{}
	for _, item := range approved.Items {
		printItem(out, item)
		if item.Poison != "" && !item.Reverted && !item.Decision.AllowsPoison {
			fmt.Fprintf(out, "  This approval does not lift the block on that text. To take it back: %s\n", decisionCommand("undo", target, item))
		}
		if item.Offer == nil || offered[item.Subject()] {
			continue
		}
		offered[item.Subject()] = true
		for _, pattern := range item.Decision.Patterns {
			fmt.Fprintf(out, "  approved for every caller: %s: %s\n", text.Line(pattern.Path), text.Line(pattern.Text))
		}
		if item.Decision.Patterns == nil {
			printOffer(out, target, item)
		}
	}
	printRollout(out, approved.RolloutEnds)
	printRejected(out, approved.Rejected)
	fmt.Fprintf(out, "Approved changes to %s. The baseline of %s is at version %s.\n", text.Count(len(approved.Items), "definition"), target, approved.Version)
}

func (a *app) baselineRejectCommand() *cobra.Command {
	var request admin.DecisionRequest
	cmd := a.apiCommand(&cobra.Command{
		Use:   "reject NAME --tool TOOL",
		Short: "Refuse a change, which then stops paging and stays blocked",
		Long: `Refuse the pending changes of the definitions that are named. Their findings close,
--enforce goes on blocking them, and later approvals leave them out. Any other
text under the same name is a new change.`,
		Example: `  mcpvigil baseline reject billing --tool run_shell --reason "not for agents"`,
		Args:    cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, client admin.Client, args []string) (any, func(io.Writer), error) {
		if request.Definitions == nil {
			return nil, nil, errors.New("name what to reject with --tool, --prompt, --resource, --template or --server")
		}
		rejected, err := postDecision(cmd, client, args[0], "rejections", request)
		return rejected, func(out io.Writer) {
			for _, item := range rejected.Items {
				printItem(out, item)
			}
			fmt.Fprintf(out, "Rejected %s. Only --enforce keeps what is rejected from agents.\n", text.Count(len(rejected.Items), "change"))
		}, err
	})
	addDecisionFlags(cmd, &request)
	cmd.Flags().StringVar(&request.Version, "version", "", "reject only if the changes are still the `version` that baseline diff showed")
	return cmd
}

func (a *app) baselineUndoCommand() *cobra.Command {
	var request admin.DecisionRequest
	cmd := a.apiCommand(&cobra.Command{
		Use:     "undo NAME",
		Short:   "Take back an approval or a rejection",
		Long:    "Take back the latest decision on each definition that is named, or else the target's\nlatest decision. What the server still shows awaits review again.",
		Example: `  mcpvigil baseline undo billing --tool refund --reason "approved by mistake"`,
		Args:    cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, client admin.Client, args []string) (any, func(io.Writer), error) {
		undone, err := postDecision(cmd, client, args[0], "reversals", request)
		return undone, func(out io.Writer) {
			for _, item := range undone.Items {
				printItem(out, item)
			}
			fmt.Fprintf(out, "Undid %s. The baseline of %s is at version %s.\n", text.Count(len(undone.Items), "decision"), args[0], undone.Version)
		}, err
	})
	addDecisionFlags(cmd, &request)
	return cmd
}
