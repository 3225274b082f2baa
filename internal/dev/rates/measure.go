package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/mcpvigil/mcpvigil/internal/dev/corpus"
	"github.com/mcpvigil/mcpvigil/record"
)

// measure prints the rates of false findings, for each kind of result and in all.
func measure(o options) error {
	engine, err := corpus.NewEngine(o.rules...)
	if err != nil {
		return err
	}
	var all, aboutAgents corpus.Counts
	var hosts []corpus.Result
	kinds := map[string]*corpus.Counts{}
	for _, source := range corpus.Sources(o.part) {
		if !o.sources.MatchString(source.Name) {
			continue
		}
		results, err := o.store.Results(source)
		if err != nil {
			return err
		}
		for i := 0; i < len(results); i += o.every {
			r := results[i]
			if len(r.Text) < maxHost {
				hosts = append(hosts, r)
			}
			findings := engine.Analyze(r.Exchange()).Findings
			if kinds[r.Kind] == nil {
				kinds[r.Kind] = new(corpus.Counts)
			}
			kinds[r.Kind].Add(r, findings)
			all.Add(r, findings)
			if r.AboutAgents {
				aboutAgents.Add(r, findings)
			}
			for _, f := range findings {
				if o.show != "" && f.Severity.AtLeast(record.Severity(o.show)) {
					fmt.Printf("%s %s %s %s: %s\n\t%q\n", f.Severity, f.Rule, r.Source, r.Path, f.Message, f.Evidence)
				}
			}
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "count (in 1,000)\tresults\tMB\tinjection pages\tleads\thigh secrets\tnot analysed")
	row := func(name string, c *corpus.Counts) {
		fmt.Fprintf(table, "%s\t%d\t%.1f", name, c.Results, float64(c.Bytes)/1e6)
		for _, count := range []int{c.Pages, c.Leads, c.Secrets, c.Unread} {
			fmt.Fprintf(table, "\t%d (%.2f)", count, c.PerThousand(count))
		}
		fmt.Fprintln(table)
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		row(kind, kinds[kind])
	}
	row("about agents", &aboutAgents)
	row("all", &all)
	if slices.Contains(o.rules, corpus.Injection) {
		measureOrders(table, engine, hosts, o)
	}
	return table.Flush()
}
