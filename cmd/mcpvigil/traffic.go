package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/app/investigate"
	"github.com/mcpvigil/mcpvigil/internal/base/clock"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
)

const followEvery = 500 * time.Millisecond

type trafficFlags struct {
	output  outputFlags
	filters searchFlags
	limit   uint
	follow  bool
}

func (a *app) trafficCommand() *cobra.Command {
	var f trafficFlags
	cmd := &cobra.Command{
		Use:   "traffic",
		Short: "Search, follow and export the recorded exchanges",
		Long: "List the newest exchanges that match, oldest first. Secrets were replaced before they were stored, " +
			"but --search still finds one by its real value. Times are read and shown in the local zone.",
		Example: `  mcpvigil traffic --user alice@example.com --since 14:00 --until 14:10
  mcpvigil traffic --tool search --failed --since 1h
  mcpvigil traffic show 4711
  mcpvigil traffic --follow
  mcpvigil traffic --target billing --limit 0 --format jsonl > billing.jsonl`,
		Args: cobra.NoArgs,
		RunE: a.withClient(func(cmd *cobra.Command, client admin.Client, _ []string) error {
			query, err := f.filters.query(cmd)
			if err != nil {
				return err
			}
			if f.follow && f.output.format == "json" {
				return errors.New("--follow never ends, so use --format jsonl")
			}
			ctx, stop := untilInterrupted(cmd.Context())
			defer stop()
			return a.listTraffic(ctx, &f, client, query)
		}),
	}
	f.output.add(cmd, "text", "jsonl", "json")
	f.filters.add(cmd)
	cmd.Flags().UintVarP(&f.limit, "limit", "n", 100, "how many of the newest to list; 0 is all")
	cmd.Flags().BoolVarP(&f.follow, "follow", "f", false, "keep listing new exchanges until interrupted")
	cmd.AddCommand(a.trafficShowCommand(), a.timelineCommand())
	return cmd
}

func (a *app) listTraffic(ctx context.Context, f *trafficFlags, client admin.Client, query url.Values) error {
	progress := searchProgress{out: a.stderr}
	defer progress.clear()
	search := admin.Search{Client: client, Query: query, Progress: progress.show}
	newest, err := search.Newest(ctx, int(f.limit))
	if err != nil {
		return err
	}
	if progress.clear(); len(newest.Rows) == 0 {
		a.warnOfUnknownTarget(ctx, client, query.Get("target"))
	}
	printed := 0
	err = f.output.write(a, func(out *bufio.Writer) error {
		listing := trafficListing{out: out, format: f.output.format, search: search, progress: &progress}
		err := listing.print(ctx, newest, f.limit == 0, f.follow)
		if printed = listing.printed; f.follow && errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	})
	switch {
	case err != nil || f.follow:
	case newest.Omitted > 0:
		count := text.Count(newest.Omitted, "older exchange")
		if newest.Uncounted {
			count = "at least " + count
		}
		fmt.Fprintf(a.stderr, "mcpvigil: --limit %d left out %s, up to %s. Use --limit 0 for all, or --until.\n",
			f.limit, count, localTime(newest.Rows[0].Time))
	case printed > 0 || f.output.format != "text":
	case query.Get("user") != "":
		fmt.Fprintln(a.stderr, `mcpvigil: no recorded exchange matches. Names are exact; in an older release's recording, give a JWT's subject as "ISSUER SUBJECT".`)
	case query.Get("text") != "":
		fmt.Fprintln(a.stderr, "mcpvigil: no recorded exchange matches")
	}
	return err
}

// trafficListing prints exchanges, oldest first.
type trafficListing struct {
	out      *bufio.Writer
	format   string
	search   admin.Search
	progress *searchProgress
	printed  int
}

func (l *trafficListing) print(ctx context.Context, newest admin.Newest, all, follow bool) (err error) {
	if l.format == "json" {
		fmt.Fprintf(l.out, `{"more":%t,"exchanges":[`, newest.Omitted > 0)
	}
	switch rows := newest.Rows; {
	case all:
		err = l.printBetween(ctx, 0, newest.Latest+1)
	case l.format == "text":
		l.printRows(rows)
	case len(rows) > 0:
		err = l.printBetween(ctx, rows[0].ID-1, rows[len(rows)-1].ID+1)
	}
	if err == nil && l.format == "json" {
		fmt.Fprintln(l.out, "]}")
	}
	if err == nil && follow {
		err = l.printBetween(ctx, newest.Latest, 0)
	}
	return err
}

// printBetween lists the matches with ids between after and before, or with a before of 0, for ever.
func (l *trafficListing) printBetween(ctx context.Context, after, before uint64) error {
	for {
		page, err := l.printPage(ctx, after, before)
		if err = cmp.Or(err, l.out.Flush()); err != nil || (!page.More && before != 0) {
			return err
		}
		if after = page.Next; !page.More {
			if err := clock.Sleep(ctx, followEvery); err != nil {
				return err
			}
		}
	}
}

func (l *trafficListing) printPage(ctx context.Context, after, before uint64) (investigate.Paging, error) {
	if l.format == "text" {
		page, err := l.search.RowsBetween(ctx, after, before)
		l.printRows(page.Rows)
		return page.Paging, err
	}
	page, err := l.search.Between(ctx, after, before)
	for _, ex := range page.Exchanges {
		line, err := ex.MarshalJSON()
		if err != nil {
			return page.Paging, err
		}
		if l.progress.clear(); l.format == "json" && l.printed > 0 {
			fmt.Fprint(l.out, ",")
		}
		fmt.Fprintf(l.out, "%s\n", line)
		l.printed++
	}
	return page.Paging, err
}

func (l *trafficListing) printRows(rows []investigate.Row) {
	for _, row := range rows {
		l.progress.clear()
		fmt.Fprintf(l.out, "%s  %6d  %s  %-15s %9s  %s  %s%s\n", localTime(row.Time), row.ID, text.Line(row.Target), row.Outcome,
			latency(row.DurationMS), text.Line(cmp.Or(row.User, row.Caller)), text.Line(headline(row)), marks(row))
	}
	l.printed += len(rows)
}

// headline says what was asked, and why it failed.
func headline(row investigate.Row) string {
	const longest = 80
	what := cmp.Or(strings.TrimSpace(cmp.Or(row.Method, row.HTTP)+" "+row.Name), "(no request)")
	if row.Arguments != "" && (row.Method == "tools/call" || row.Method == "prompts/get") {
		what += " " + text.Clip(row.Arguments, longest)
	}
	if why := cmp.Or(row.Error, text.Clip(row.Result, longest)); row.Error != "" || row.Failed && why != "" {
		what += ": " + why
	}
	return what
}

func marks(row investigate.Row) (marked string) {
	for _, mark := range row.Findings {
		marked += fmt.Sprintf("  [%s %s %s]", mark.Severity, text.Line(mark.Rule), text.Line(mark.ID))
	}
	return marked
}

func latency(milliseconds float64) time.Duration {
	return time.Duration(milliseconds * float64(time.Millisecond)).Round(100 * time.Microsecond)
}
