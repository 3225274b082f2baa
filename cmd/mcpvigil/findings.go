package main

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/app/report"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/record"
)

func (a *app) findingsCommand() *cobra.Command {
	var output outputFlags
	var target, rule, subject string
	var severity record.Severity
	var follow bool
	var origin record.Origin
	state := record.StateOpen
	cmd := &cobra.Command{
		Use:   "findings",
		Short: "List findings, show one's evidence, or waive it",
		Args:  cobra.NoArgs,
		RunE: a.withClient(func(cmd *cobra.Command, client admin.Client, _ []string) error {
			query := url.Values{"target": {target}, "rule": {rule}, "subject": {subject}, "severity": {string(severity)}, "origin": {string(origin)}}
			if follow {
				return a.followFindings(cmd.Context(), client, query, output)
			}
			query.Set("state", string(state))
			list, err := client.Findings(cmd.Context(), query)
			if err != nil {
				return err
			}
			if len(list.Findings) == 0 {
				a.warnOfUnknownTarget(cmd.Context(), client, target)
				a.warnOfUnknownRule(rule)
			}
			return output.showFindings(a, target, list, func(out io.Writer) { printFindings(out, list) })
		}),
	}
	output.add(cmd, report.Names()...)
	flags := cmd.Flags()
	flags.StringVar(&target, "target", "", "only the findings of the target with this `name`")
	flags.StringVar(&rule, "rule", "", "only the findings of the rule with this `id`, or of a family such as drift/*")
	flags.StringVar(&subject, "subject", "", "only those about the tool, prompt or resource of this `name`")
	flags.Var(choice(&severity, record.Severities()...), "severity", "the minimum severity: info, low, medium, high or critical")
	flags.Var(choice(&origin, record.OriginLive, record.OriginScan), "origin", "only those from live traffic, or from scans")
	flags.Var(choice(&state, record.StateOpen, record.StateResolved, record.StateExpired, admin.Any), "state", "list the findings in this state")
	flags.BoolVarP(&follow, "follow", "f", false, "print each finding as it opens, gains an instance or closes, until interrupted")
	cmd.MarkFlagsMutuallyExclusive("follow", "state")
	cmd.AddCommand(a.showFindingCommand(), a.waiveCommand())
	return cmd
}

// showFindings is show with the report formats as well, but without a verdict.
func (f *outputFlags) showFindings(a *app, target string, list admin.FindingList, asText func(io.Writer)) error {
	result := &record.Result{SchemaVersion: record.SchemaVersion, Command: "findings", Target: target, Finished: time.Now(), Findings: list.Findings}
	switch {
	case report.IsFolder(f.path):
		if err := report.Save(f.path, "", result, report.Options{}); err != nil {
			return fmt.Errorf("--output: %w", err)
		}
		return nil
	case f.format == "text" || f.format == "json":
		return f.show(a, list, asText)
	}
	return f.write(a, func(out *bufio.Writer) error { return report.Choose(f.format, "").Write(out, result, report.Options{}) })
}

func printFindings(out io.Writer, list admin.FindingList) {
	if len(list.Findings) == 0 {
		fmt.Fprintln(out, "No findings.")
		return
	}
	for _, f := range list.Findings {
		notes := []string{text.Count(int(f.Count), "time"), "last " + localTime(f.LastSeen)}
		if f.Origin == record.OriginScan {
			notes = append(notes, "by a scan")
		}
		if f.Fault == record.Client {
			notes = append(notes, "the client's fault")
		}
		if f.State != record.StateOpen {
			notes = append(notes, string(f.State))
		}
		if f.Waiver != nil {
			notes = append(notes, "waived until "+localTime(f.Waiver.Expires))
		}
		fmt.Fprintf(out, "%s  %-8s %s  %s\n", f.ID, f.Severity, f.Rule, text.Line(strings.TrimSpace(f.Target+" "+f.Subject)))
		fmt.Fprintf(out, "    %s\n    (%s)\n", text.Line(f.Message), strings.Join(notes, ", "))
		printSomeInstances(out, f, 3)
	}
	for _, overflow := range list.Overflows {
		fmt.Fprintf(out, "%s has more findings on %s than are kept.\n", overflow.Rule, text.Line(overflow.Target))
	}
	fmt.Fprintf(out, "\n%s. For evidence and remedy: mcpvigil findings show ID\n", text.Count(len(list.Findings), "finding"))
}

func (a *app) showFindingCommand() *cobra.Command {
	var output outputFlags
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Show a finding's evidence and remedy; the start of its id is enough",
		Args:  cobra.ExactArgs(1),
		RunE: a.withClient(func(cmd *cobra.Command, client admin.Client, args []string) error {
			finding, err := admin.Get[record.Finding](cmd.Context(), client, admin.Path(nil, "findings", args[0]))
			if err != nil {
				return err
			}
			return output.showFindings(a, finding.Target, listOf(finding), func(out io.Writer) { printFinding(out, finding) })
		}),
	}
	output.add(cmd, report.Names()...)
	return cmd
}

// listOf gives one finding the JSON of a list, so that scripts read both alike.
func listOf(finding record.Finding) admin.FindingList {
	return admin.FindingList{SchemaVersion: record.SchemaVersion, Findings: []record.Finding{finding}, Total: 1}
}

func printFinding(out io.Writer, f record.Finding) {
	field := func(label, value string) {
		if value != "" {
			fmt.Fprintf(out, "%-10s %s\n", label, strings.ReplaceAll(text.Block(value), "\n", "\n           "))
		}
	}
	field("Finding", fmt.Sprintf("%s (%s)", f.ID, f.State))
	field("Rule", strings.TrimSpace(f.Rule+" "+string(f.Level)))
	field("Severity", fmt.Sprintf("%s, %s", f.Severity, f.Confidence))
	field("Target", fmt.Sprintf("%s (%s)", f.Target, f.Origin))
	field("Subject", text.Line(strings.TrimSpace(string(f.Kind)+" "+f.Subject)))
	field("At fault", string(f.Fault))
	field("Seen", fmt.Sprintf("%s, from %s to %s", text.Count(int(f.Count), "time"), localTime(f.FirstSeen), localTime(f.LastSeen)))
	if f.Waiver != nil {
		field("Waived", fmt.Sprintf("by %s until %s: %s", f.Waiver.Owner, localTime(f.Waiver.Expires), f.Waiver.Reason))
	}
	field("Message", f.Message)
	field("Place", f.Pointer)
	field("Evidence", f.Evidence)
	field("Instances", strings.Join(report.InstanceLines(f, math.MaxInt), "\n"))
	field("Remedy", f.Remediation)
	field("Clause", f.Clause)
	field("Reproduce", f.Reproduce)
}

func printInstances(out io.Writer, f record.Finding) { printSomeInstances(out, f, math.MaxInt) }

func printSomeInstances(out io.Writer, f record.Finding, limit int) {
	for _, line := range report.InstanceLines(f, limit) {
		fmt.Fprintf(out, "    %s\n", text.Line(line))
	}
}
