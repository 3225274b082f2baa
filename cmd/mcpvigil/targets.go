package main

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/record"
)

func (a *app) targetsCommand() *cobra.Command {
	return a.apiCommand(&cobra.Command{
		Use:   "targets",
		Short: "List the monitored servers, with their trust levels and open findings",
		Args:  cobra.NoArgs,
	}, func(cmd *cobra.Command, client admin.Client, _ []string) (any, func(io.Writer), error) {
		list, err := admin.Get[admin.TargetList](cmd.Context(), client, "targets")
		return list, func(out io.Writer) {
			table := newTable(out)
			fmt.Fprintln(table, "TARGET\tTRUST\tSERVER\tLAST SCAN\tOPEN FINDINGS")
			for _, t := range list.Targets {
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", text.Line(t.Name), cmp.Or(t.TrustLevel, "-"), reachability(t), localTime(t.LastScan), findingCounts(t))
			}
			table.Flush()
		}, err
	})
}

func reachability(target monitor.Target) string {
	switch {
	case target.Up == nil:
		return "-"
	case *target.Up:
		return "up"
	}
	return "down"
}

func findingCounts(target monitor.Target) string {
	var parts []string
	for _, severity := range slices.Backward(record.Severities()) {
		if count := target.Findings[severity]; count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, severity))
		}
	}
	if target.Waived > 0 {
		parts = append(parts, fmt.Sprintf("%d waived", target.Waived))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

func (a *app) auditCommand() *cobra.Command {
	var limit uint
	cmd := a.apiCommand(&cobra.Command{
		Use:   "audit",
		Short: "List approvals, waivers, scans and reloads, newest first",
		Args:  cobra.NoArgs,
	}, func(cmd *cobra.Command, client admin.Client, _ []string) (any, func(io.Writer), error) {
		page, err := admin.Get[admin.AuditPage](cmd.Context(), client, admin.Path(url.Values{"limit": {strconv.Itoa(int(limit))}}, "audit"))
		return page, func(out io.Writer) {
			table := newTable(out)
			fmt.Fprintln(table, "TIME\tACTOR\tACTION\tTARGET\tSUBJECT\tDETAIL")
			for _, e := range page.Entries {
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", localTime(e.Time), text.Line(e.Actor), e.Action, e.Target, e.Subject, text.Line(e.Detail))
			}
			table.Flush()
		}, err
	})
	cmd.Flags().UintVarP(&limit, "limit", "n", 100, "how many to list; 0 is all")
	return cmd
}
