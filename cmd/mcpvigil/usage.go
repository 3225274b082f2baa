package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/app/usage"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
)

// usageRows is how many mistakes and loops the text lists.
const usageRows = 10

func (a *app) usageCommand() *cobra.Command {
	var period periodFlags
	var user, tool string
	cmd := a.apiCommand(&cobra.Command{
		Use:   "usage [NAME]",
		Short: "Show how agents use each tool, and what that costs",
		Long: "Count the recorded calls of one target's tools, or of all: callers, failures, latency and result size. " +
			"Name the tools that nobody calls, the arguments that agents get wrong, and loops. A token is estimated as 4 bytes of text.",
		Example: `  mcpvigil usage
  mcpvigil usage shop --since 24h --format json`,
		Args: cobra.MaximumNArgs(1),
	}, func(cmd *cobra.Command, client admin.Client, args []string) (any, func(io.Writer), error) {
		query := url.Values{"target": args, "user": {user}, "name": {tool}}
		if err := cmp.Or(refuseEmptyUser(cmd), period.set(query)); err != nil {
			return nil, nil, err
		}
		measured, err := admin.Get[usage.Usage](cmd.Context(), client, admin.Path(query, "usage"))
		return measured, func(out io.Writer) { printUsage(out, measured) }, err
	})
	period.add(cmd, "; the default is the last week")
	cmd.Flags().StringVar(&user, "user", "", userHelp)
	cmd.Flags().StringVar(&tool, "tool", "", "only the tool of this `name`")
	return cmd
}

func printUsage(out io.Writer, u usage.Usage) {
	fmt.Fprintf(out, "%s by %s from %s to %s; %d failed. Results took about %s tokens.\n", text.Count(int(u.Calls), "call"), text.Count(u.Users, "caller"),
		localTime(u.Since), localTime(u.Until), u.Errors, humanize.Comma(u.ResultTokens))
	table, unused := newTable(out), map[string][]string{}
	if u.Calls > 0 {
		fmt.Fprintln(table, "\nTARGET\tTOOL\tCALLS\tCALLERS\tP50\tP95\tRESULTS\tTOKENS/CALL\tFAILURES")
	}
	for _, tool := range u.Tools {
		if tool.Calls == 0 {
			unused[tool.Target] = append(unused[tool.Target], tool.Name)
			continue
		}
		var failures []string
		for _, outcome := range slices.Sorted(maps.Keys(tool.Failures)) {
			failures = append(failures, fmt.Sprintf("%d %s", tool.Failures[outcome], outcome))
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\t%s\t%s\t%d\t%s\n", text.Line(tool.Target), text.Line(tool.Name), tool.Calls, tool.Users, latency(tool.P50MS), latency(tool.P95MS),
			humanize.Bytes(uint64(tool.ResultBytes)), tool.ResultTokens/tool.Calls, cmp.Or(strings.Join(failures, ", "), "-"))
	}
	_ = table.Flush() // the caller's flush reports the error
	for _, target := range u.Targets {
		if target.UnusedTools > 0 {
			fmt.Fprintf(out, "\nNever called on %s: %d of %s, about %s of the %s tokens in every listing\n  %s\n", text.Line(target.Target), target.UnusedTools,
				text.Count(target.Tools, "tool"), humanize.Comma(target.UnusedTokens), humanize.Comma(target.ListingTokens), text.Line(text.List(unused[target.Target], 50)))
		}
	}
	printSome(out, "Arguments that agents get wrong", len(u.Arguments), u.Arguments, func(m usage.Mistake) string {
		return fmt.Sprintf("%s %s, %s: %s (%d of the latest %s; see exchange %d)", m.Target, m.Tool, m.Argument, m.Problem, m.Count, text.Count(m.Sampled, "refusal"), m.Example)
	})
	printSome(out, "Loops: the same call with the same result", len(u.Loops)+u.LoopsOmitted, u.Loops, func(l usage.Loop) string {
		return fmt.Sprintf("%s %s, %d times (%s) by %s until %s; see exchange %d", l.Target, l.Tool, l.Count, l.Outcome, l.Caller, localTime(l.Last), l.Exchange)
	})
}

func printSome[T any](out io.Writer, title string, total int, items []T, describe func(T) string) {
	if total > 0 {
		fmt.Fprintf(out, "\n%s\n", title)
	}
	for _, item := range items[:min(len(items), usageRows)] {
		fmt.Fprintf(out, "  %s\n", text.Line(describe(item)))
	}
	if total > usageRows {
		fmt.Fprintf(out, "  and %d more; see --format json\n", total-usageRows)
	}
}
