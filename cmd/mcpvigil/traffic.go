package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/base/clock"
	"github.com/mcpvigil/mcpvigil/internal/base/span"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/record"
)

const followEvery = 500 * time.Millisecond

type trafficFlags struct {
	output  outputFlags
	filters map[string]*string // by the API's name
	tool    string
	origin  record.Origin
	outcome record.Outcome
	limit   uint
	follow  bool
}

func (a *app) trafficCommand() *cobra.Command {
	f := trafficFlags{origin: record.OriginLive}
	cmd := &cobra.Command{
		Use:   "traffic",
		Short: "Search, follow and export the recorded exchanges",
		Long:  "List the newest exchanges that match, oldest first. Secrets were replaced before they were stored.",
		Example: `  mcpvigil traffic --tool search --outcome tool_error --since 1h
  mcpvigil traffic --follow
  mcpvigil traffic --target billing --limit 0 --format jsonl > billing.jsonl`,
		Args: cobra.NoArgs,
		RunE: a.withClient(func(cmd *cobra.Command, client admin.Client, _ []string) error {
			query, err := f.query()
			if err != nil {
				return err
			}
			ctx, stop := untilInterrupted(cmd.Context())
			defer stop()
			search := admin.Search{Client: client, Query: query}
			after, latest, err := search.Bounds(ctx, int(f.limit))
			if err != nil {
				return err
			}
			if after == 0 { // else more matched than the limit
				a.warnOfUnknownTarget(ctx, client, query.Get("target"))
			}
			return f.output.write(a, func(out *bufio.Writer) error {
				if err := f.print(ctx, out, search, after, latest); !f.follow || !errors.Is(err, context.Canceled) {
					return err
				}
				return nil
			})
		}),
	}
	f.output.add(cmd, "text", "jsonl")
	flags := cmd.Flags()
	f.filters = map[string]*string{
		"target":       flags.String("target", "", "only the target with this `name`"),
		"method":       flags.String("method", "", "only this JSON-RPC `method`"),
		"name":         flags.String("name", "", "only the tool, prompt, resource or task of this `name`"),
		"text":         flags.String("search", "", "only those that contain this `text`, in any case"),
		"session":      flags.String("session", "", "only the session with this recorded `hash`"),
		"operation":    flags.String("operation", "", "only the rounds or task calls of the operation with this `id`"),
		"replica":      flags.String("replica", "", "only those that the replica of this `name` saw"),
		"since":        flags.String("since", "", "only from this `time`: a duration such as 1h, a date or a time"),
		"until":        flags.String("until", "", "only before this `time`"),
		"min_duration": flags.String("slower-than", "", "only calls that took at least this `duration`"),
	}
	flags.StringVar(&f.tool, "tool", "", "only calls of the tool of this `name`")
	flags.Var(choice(&f.origin, record.OriginLive, record.OriginScan, admin.Any), "origin", "list the traffic of agents (live) or of scans")
	flags.Var(choice(&f.outcome, admin.Outcomes()...), "outcome", "only this outcome, such as ok, tool_error, rpc_error or transport_error")
	flags.UintVarP(&f.limit, "limit", "n", 100, "how many of the newest to list; 0 is all")
	flags.BoolVarP(&f.follow, "follow", "f", false, "keep listing new exchanges until interrupted")
	return cmd
}

func (f *trafficFlags) query() (url.Values, error) {
	query := url.Values{"origin": {string(f.origin)}, "outcome": {string(f.outcome)}}
	for name, value := range f.filters {
		query.Set(name, *value)
	}
	if f.tool != "" {
		query.Set("method", "tools/call")
		query.Set("name", f.tool)
	}
	// Times are fixed here, in the user's zone, so that they do not slide from page to page.
	for _, name := range []string{"since", "until"} {
		if given := query.Get(name); given != "" {
			moment, err := span.Moment(given, time.Now(), -1)
			if err != nil {
				return nil, fmt.Errorf("--%s: %w", name, err)
			}
			query.Set(name, moment.Format(time.RFC3339Nano))
		}
	}
	return query, nil
}

// print lists the matches with ids above after: up to latest, or for ever when following.
func (f *trafficFlags) print(ctx context.Context, out *bufio.Writer, search admin.Search, after, latest uint64) error {
	before := latest + 1
	if f.follow {
		before = 0
	}
	for {
		page, err := search.Between(ctx, after, before)
		if err != nil {
			return err
		}
		for _, ex := range page.Exchanges {
			if err := f.printExchange(out, ex); err != nil {
				return err
			}
		}
		if err := out.Flush(); err != nil || (!page.More && !f.follow) {
			return err
		}
		if after = page.Next; !page.More {
			if err := clock.Sleep(ctx, followEvery); err != nil {
				return err
			}
		}
	}
}

func (f *trafficFlags) printExchange(out *bufio.Writer, ex *record.Exchange) error {
	if f.output.format == "jsonl" {
		line, err := ex.MarshalJSON()
		if err == nil {
			_, err = out.Write(append(line, '\n'))
		}
		return err
	}
	what := ex.Method
	if what == "" && ex.HTTP != nil {
		what = ex.HTTP.Method + " " + ex.HTTP.Path
	}
	if ex.Name != "" {
		what += " " + ex.Name
	}
	if ex.Error != "" {
		what += ": " + ex.Error
	}
	_, err := fmt.Fprintf(out, "%s  %s  %-15s %9s  %s\n", localTime(ex.Time), text.Line(ex.Target), ex.Outcome,
		ex.Duration.Round(100*time.Microsecond), text.Line(cmp.Or(what, "(no request)")))
	return err
}
