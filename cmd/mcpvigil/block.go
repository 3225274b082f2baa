package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/app/enforce"
	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
)

func (a *app) blockCommand() *cobra.Command {
	var asked admin.BlockRequest
	cmd := a.apiCommand(&cobra.Command{
		Use:   "block [TOOL --reason TEXT]",
		Short: "Hide and refuse a tool everywhere, or list the blocks",
		Long: `Hide a tool from listings and refuse its calls, on every target, wrapper and replica,
with or without --enforce. In its name * stands for any text. Without a tool, list the blocks.`,
		Example: `  mcpvigil block send_email --reason "incident 412" --expires 4h
  mcpvigil block 'delete_*' --target billing --dry-run`,
		Args: cobra.MaximumNArgs(1),
	}, func(cmd *cobra.Command, client admin.Client, args []string) (any, func(io.Writer), error) {
		if len(args) == 0 {
			if asked != (admin.BlockRequest{Target: asked.Target}) {
				return nil, nil, errors.New("name the tool to block")
			}
			list, err := admin.Get[admin.BlockList](cmd.Context(), client, "blocks")
			list.Blocks = slices.DeleteFunc(list.Blocks, func(b enforce.ToolBlock) bool {
				return asked.Target != "" && b.Target != "" && b.Target != asked.Target
			})
			return list, func(out io.Writer) { printBlocks(out, list.Blocks) }, err
		}
		if asked.Tool = args[0]; asked.Reason == "" && !asked.DryRun {
			return nil, nil, errors.New("a block needs a --reason")
		}
		blocked, err := admin.Call[monitor.Blocked](cmd.Context(), client, http.MethodPost, "blocks", asked)
		return blocked, func(out io.Writer) { printBlocked(out, blocked) }, err
	})
	flags := cmd.Flags()
	flags.StringVar(&asked.Reason, "reason", "", "why the tool is blocked (required)")
	flags.StringVar(&asked.Target, "target", "", "only on the target with this `name`")
	flags.StringVar(&asked.Expires, "expires", "", "`when` the block ends: a duration, a date or a time (default: never)")
	flags.BoolVar(&asked.DryRun, "dry-run", false, "only count the recent calls that it would have refused")
	flags.BoolVar(&asked.Force, "force", false, "block a tool that is not known yet, or take the place of another's block")
	return cmd
}

func (a *app) unblockCommand() *cobra.Command {
	var target, reason string
	cmd := a.apiCommand(&cobra.Command{
		Use:   "unblock TOOL",
		Short: "Lift the blocks that the block command put on a tool",
		Args:  cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, client admin.Client, args []string) (any, func(io.Writer), error) {
		path := admin.Path(url.Values{"target": {target}, "reason": {reason}}, "blocks", args[0])
		lifted, err := admin.Call[admin.BlockList](cmd.Context(), client, http.MethodDelete, path, nil)
		return lifted, func(out io.Writer) {
			for _, block := range lifted.Blocks {
				fmt.Fprintf(out, "The block of %s on %s is lifted.\n", text.Line(block.Tool), whereBlocked(block))
			}
		}, err
	})
	cmd.Flags().StringVar(&target, "target", "", "only its block on the target with this `name`")
	cmd.Flags().StringVar(&reason, "reason", "", "why, for the audit log")
	return cmd
}

func whereBlocked(block enforce.ToolBlock) string {
	return text.Line(cmp.Or(block.Target, "every target"))
}

func printBlocked(out io.Writer, b monitor.Blocked) {
	calls, tool := text.Count(b.RecentCalls, "call"), text.Line(b.Block.Tool)
	if b.AtLeast {
		calls = "at least " + calls
	}
	fmt.Fprintf(out, "This would have refused %s in the last 24 hours", calls)
	if b.RecentCalls > 0 {
		fmt.Fprintf(out, ", by %s on %s", text.Count(b.Callers, "caller"), text.Line(text.List(b.Targets, 5)))
	}
	fmt.Fprintln(out, ".")
	if b.Unknown {
		fmt.Fprintf(out, "No target is known to have a tool named %s, so check its spelling.\n", tool)
	}
	switch {
	case b.DryRun:
		fmt.Fprintln(out, "Nothing was blocked.")
	case b.Block.Expires.IsZero():
		fmt.Fprintf(out, "%s is blocked on %s, until `mcpvigil unblock` lifts that.\n", tool, whereBlocked(b.Block))
	default:
		fmt.Fprintf(out, "%s is blocked on %s until %s.\n", tool, whereBlocked(b.Block), localTime(b.Block.Expires))
	}
}

func printBlocks(out io.Writer, blocks []enforce.ToolBlock) {
	if len(blocks) == 0 {
		fmt.Fprintln(out, "No tool is blocked.")
		return
	}
	table := newTable(out)
	fmt.Fprintln(table, "TOOL\tON\tSINCE\tEXPIRES\tBY\tREASON")
	for _, b := range blocks {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", text.Line(b.Tool), whereBlocked(b), localTime(b.Time), localTime(b.Expires), text.Line(b.Actor), text.Line(b.Reason))
	}
	_ = table.Flush() // out reports its own errors
}
