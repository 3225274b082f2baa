package main

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/base/span"
	"github.com/mcpvigil/mcpvigil/record"
)

const userHelp = "only the caller `who` has this identity header value, JWT subject or recorded hash"

// searchFlags select recorded exchanges.
type searchFlags struct {
	texts   map[string]*string // by the API's name
	period  periodFlags
	tool    string
	origin  record.Origin
	outcome record.Outcome
	failed  bool
}

func (f *searchFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.origin = record.OriginLive
	f.texts = map[string]*string{
		"target":         flags.String("target", "", "only the target with this `name`"),
		"method":         flags.String("method", "", "only this JSON-RPC `method`"),
		"name":           flags.String("name", "", "only the tool, prompt, resource or task of this `name`"),
		"text":           flags.String("search", "", "only those that contain this `text`, in any case, or held it as a secret"),
		"user":           flags.String("user", "", userHelp),
		"client":         flags.String("client", "", "only the client program of this `name`"),
		"client_version": flags.String("client-version", "", "only this `version` of the client program"),
		"trace":          flags.String("trace", "", "only the trace with this `id` or traceparent"),
		"request_id":     flags.String("request-id", "", "only requests with this JSON-RPC `id`"),
		"session":        flags.String("session", "", "only the session with this recorded `hash`"),
		"operation":      flags.String("operation", "", "only the rounds or task calls of the operation with this `id`"),
		"replica":        flags.String("replica", "", "only those that the replica of this `name` saw"),
		"min_duration":   flags.String("slower-than", "", "only calls that took at least this `duration`"),
	}
	f.period.add(cmd, "")
	flags.StringVar(&f.tool, "tool", "", "only calls of the tool of this `name`")
	flags.Var(choice(&f.origin, record.OriginLive, record.OriginScan, admin.Any), "origin", "list the traffic of agents (live) or of scans")
	flags.Var(choice(&f.outcome, admin.Outcomes()...), "outcome", "only this outcome, such as ok, tool_error, rpc_error or transport_error")
	flags.BoolVar(&f.failed, "failed", false, "only those that ended in an error of any kind, or were blocked")
}

func (f *searchFlags) query(cmd *cobra.Command) (url.Values, error) {
	query := url.Values{"origin": {string(f.origin)}, "outcome": {string(f.outcome)}}
	for name, value := range f.texts {
		query.Set(name, *value)
	}
	if f.tool != "" {
		query.Set("method", "tools/call")
		query.Set("name", f.tool)
	}
	if f.failed {
		query.Set("failed", "true")
	}
	if err := refuseEmptyUser(cmd); err != nil {
		return nil, err
	}
	return query, f.period.set(query)
}

// refuseEmptyUser keeps an unset shell variable from selecting everybody.
func refuseEmptyUser(cmd *cobra.Command) error {
	if flag := cmd.Flag("user"); flag.Changed && flag.Value.String() == "" {
		return errors.New("--user is empty; write a name like alice@example.com, a JWT's subject or a recorded hash")
	}
	return nil
}

type periodFlags struct{ since, until string }

func (f *periodFlags) add(cmd *cobra.Command, sinceNote string) {
	cmd.Flags().StringVar(&f.since, "since", "", "only from this `time`, such as 1h, 16:45 or \"2027-01-31 16:45\""+sinceNote)
	cmd.Flags().StringVar(&f.until, "until", "", "only before this `time`")
}

// set fixes the times here, in the user's zone, so that they do not slide from page to page.
func (f *periodFlags) set(query url.Values) (err error) {
	var since time.Time
	now := time.Now()
	if f.since != "" {
		if since, err = span.Moment(f.since, now, -1); err != nil {
			return fmt.Errorf("--since: %w", err)
		}
		query.Set("since", since.Format(time.RFC3339Nano))
	}
	if f.until != "" {
		until, err := span.End(f.until, since, now)
		if err != nil {
			return fmt.Errorf("--until: %w", err)
		}
		query.Set("until", until.Format(time.RFC3339Nano))
	}
	return nil
}

// searchProgress shows how far a slow search has come: in place on a terminal, else now and then.
type searchProgress struct {
	out   io.Writer
	began time.Time
	width int
}

func (p *searchProgress) show(searched float64) {
	const logEvery = 5 * time.Second
	line := fmt.Sprintf("mcpvigil: searched %.0f%% of the recording; Ctrl-C stops", searched*100)
	switch {
	case isTerminal(p.out):
		p.width = max(p.width, len(line))
		fmt.Fprintf(p.out, "\r%-*s", p.width, line)
	case p.began.IsZero():
		p.began = time.Now()
	case time.Since(p.began) > logEvery:
		p.began = time.Now()
		fmt.Fprintln(p.out, line)
	}
}

func (p *searchProgress) clear() {
	if p.width > 0 {
		fmt.Fprintf(p.out, "\r%*s\r", p.width, "")
		p.width = 0
	}
}
