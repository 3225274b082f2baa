package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/base/clock"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
)

// followFindings prints events from now on, until it is interrupted. As JSON, each is one line.
func (a *app) followFindings(ctx context.Context, client admin.Client, query url.Values, output outputFlags) error {
	if output.format != "text" && output.format != "json" {
		return errors.New("--follow prints text or json")
	}
	ctx, stop := untilInterrupted(ctx)
	defer stop()
	query.Set("after", "latest")
	page, err := admin.Get[state.EventPage](ctx, client, admin.Path(query, "events"))
	if err != nil {
		return err
	}
	a.warnOfUnknownTarget(ctx, client, query.Get("target"))
	a.warnOfUnknownRule(query.Get("rule"))
	fmt.Fprintln(a.stderr, "mcpvigil: following findings as they open, gain an instance or close")
	return output.write(a, func(out *bufio.Writer) error {
		for failing := false; page.More && !failing || clock.Sleep(ctx, followEvery) == nil; {
			query.Set("after", strconv.FormatUint(page.Next, 10))
			next, err := admin.Get[state.EventPage](ctx, client, admin.Path(query, "events"))
			if refusal, refused := errors.AsType[*admin.Error](err); refused && refusal.Status < http.StatusInternalServerError {
				return err
			}
			// The events are stored, so a daemon that restarts loses none.
			if err != nil && !failing && ctx.Err() == nil {
				fmt.Fprintf(a.stderr, "mcpvigil: %s; trying again\n", text.Line(err.Error()))
			}
			if failing = err != nil; failing {
				continue
			}
			if page = next; page.Lost > 0 {
				fmt.Fprintf(a.stderr, "mcpvigil: %d events were forgotten before they could be shown\n", page.Lost)
			}
			if err := errors.Join(printEvents(out, page.Events, output.format), out.Flush()); err != nil {
				return err
			}
		}
		return nil
	})
}

func printEvents(out io.Writer, events []state.Event, format string) error {
	for _, event := range events {
		if format == "json" {
			if err := json.NewEncoder(out).Encode(event); err != nil {
				return err
			}
			continue
		}
		fmt.Fprintf(out, "%s  %-8s %s  %-8s %s  %s: %s\n", localTime(event.Time), event.Event, event.ID, event.Severity, event.Rule,
			text.Line(strings.TrimSpace(event.Target+" "+event.Subject)), text.Line(event.Message))
		printInstances(out, event.Finding)
	}
	return nil
}
