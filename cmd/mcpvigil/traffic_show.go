package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/app/investigate"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

func (a *app) trafficShowCommand() *cobra.Command {
	var output outputFlags
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Show one exchange: who called, the messages, its steps and its findings",
		Long:  "Show one exchange. As JSON it is a line of a traffic export, with its messages as they were recorded.",
		Args:  cobra.ExactArgs(1),
		RunE: a.withClient(func(cmd *cobra.Command, client admin.Client, args []string) error {
			if output.format == "json" {
				ex, err := admin.Get[json.RawMessage](cmd.Context(), client, admin.Path(nil, "exchanges", args[0]))
				if err != nil {
					return err
				}
				return output.show(a, ex, nil)
			}
			detail, err := admin.Get[investigate.Detail](cmd.Context(), client, admin.Path(nil, "traffic", args[0]))
			if err != nil {
				return err
			}
			return output.show(a, detail, func(out io.Writer) { printDetail(out, detail) })
		}),
	}
	output.add(cmd, "text", "json")
	return cmd
}

func printDetail(out io.Writer, detail investigate.Detail) {
	row, table := detail.Row, newTable(out)
	fields := [][2]string{
		{"Exchange", strconv.FormatUint(row.ID, 10)}, {"Time", row.Time.Local().Format("2006-01-02 15:04:05.000 MST")},
		{"Target", row.Target}, {"Replica", row.Replica}, {"Call", cmp.Or(row.Method, row.HTTP) + " " + row.Name},
		{"Outcome", fmt.Sprintf("%s after %s", row.Outcome, latency(row.DurationMS))}, {"Error", row.Error},
		{"User", row.User}, {"Caller", row.Caller}, {"Client", row.Client + " " + row.ClientVersion},
		{"Protocol", string(row.Transport) + " " + string(detail.Revision)},
		{"Session", row.Session}, {"Operation", row.Operation}, {"Trace", row.TraceID}, {"Request id", row.RequestID},
	}
	var requestHeaders, responseHeaders record.Headers
	if http := detail.HTTP; http != nil {
		fields = append(fields, [2]string{"HTTP", fmt.Sprintf("%s %s: %d", http.Method, http.Path, http.Status)})
		requestHeaders, responseHeaders = http.Request, http.Response
	}
	for _, mark := range row.Findings {
		fields = append(fields, [2]string{"Finding", fmt.Sprintf("%s %s %s", mark.ID, mark.Severity, mark.Rule)})
	}
	for _, field := range fields {
		if value := strings.TrimSpace(field[1]); value != "" {
			fmt.Fprintf(table, "%s\t%s\n", field[0], text.Line(value))
		}
	}
	_ = table.Flush() // the caller's flush reports the error
	printBody(out, "Request", requestHeaders, detail.Request)
	printBody(out, "Response", responseHeaders, detail.Response)
	if len(detail.Related) > 0 {
		fmt.Fprintln(out, "\nSteps")
	}
	for _, step := range detail.Related {
		printStep(out, "  ", step)
	}
	fmt.Fprintf(out, "\nThis caller before and after: mcpvigil traffic timeline %d\n", row.ID)
}

func printBody(out io.Writer, title string, headers record.Headers, body *investigate.Body) {
	if body == nil && len(headers) == 0 {
		return
	}
	fmt.Fprintf(out, "\n%s\n", title)
	for _, header := range headers {
		fmt.Fprintf(out, "  %s: %s\n", text.Line(header.Name), text.Line(header.Value))
	}
	switch {
	case body == nil:
	case body.Omitted != "":
		fmt.Fprintf(out, "  (%s, not recorded: %s)\n", humanize.Bytes(uint64(body.Size)), body.Omitted)
	case len(body.Base64) > 0:
		fmt.Fprintf(out, "  (%s that are not UTF-8; see --format json)\n", humanize.Bytes(uint64(body.Size)))
	default:
		fmt.Fprintf(out, "  %s\n", strings.ReplaceAll(text.Block(readable([]byte(body.Text))), "\n", "\n  "))
	}
}

// readable indents a message, names its media by size, and lays out texts of several lines beneath it.
func readable(raw []byte) string {
	const longMedia = 256
	root, _ := wire.Parse(raw) // what is not JSON is shown as it is
	var short []byte
	var texts []string
	done := 0
	for value := range root.Strings() {
		var instead string
		if before := bytes.TrimRight(raw[:value.Offset()], ": \t\r\n"); len(value.Raw()) > longMedia && !bytes.ContainsRune(value.Raw(), ' ') &&
			(bytes.HasSuffix(before, []byte(`"data"`)) || bytes.HasSuffix(before, []byte(`"blob"`))) {
			instead = fmt.Sprintf("(%s of Base64)", humanize.Bytes(uint64(len(value.Raw()))))
		} else if bytes.Contains(value.Raw(), []byte(`\n`)) {
			texts = append(texts, fmt.Sprintf("\n\nText %d:\n| %s", len(texts)+1, strings.ReplaceAll(value.Text(), "\n", "\n| ")))
			instead = fmt.Sprintf("(text %d, below)", len(texts))
		} else {
			continue
		}
		short, done = strconv.AppendQuote(append(short, raw[done:value.Offset()]...), instead), value.Offset()+len(value.Raw())
	}
	var indented bytes.Buffer
	if json.Indent(&indented, append(short, raw[done:]...), "", "  ") != nil {
		return string(raw)
	}
	return indented.String() + strings.Join(texts, "")
}

func printStep(out io.Writer, indent string, row investigate.Row) {
	const longest = 100
	what := headline(row)
	if !row.Failed && row.Result != "" {
		what += " -> " + text.Clip(row.Result, longest)
	}
	fmt.Fprintf(out, "%s%s  %6d  %s  %s  %s%s\n", indent, row.Time.Local().Format(time.DateTime), row.ID, text.Line(row.Target), row.Outcome, text.Line(what), marks(row))
}

func (a *app) timelineCommand() *cobra.Command {
	var filters searchFlags
	var finding string
	var limit uint
	cmd := a.apiCommand(&cobra.Command{
		Use:   "timeline [ID]",
		Short: "Show what one caller did, across targets",
		Long:  "Show the calls of the --user, or of whoever made the exchange ID or caused the --finding, with their progress, rounds and findings.",
		Example: `  mcpvigil traffic timeline 4711
  mcpvigil traffic timeline --finding 3f2a
  mcpvigil traffic timeline --user alice@example.com --since 14:00 --until 14:10`,
		Args: cobra.MaximumNArgs(1),
	}, func(cmd *cobra.Command, client admin.Client, args []string) (any, func(io.Writer), error) {
		query, err := filters.query(cmd)
		if err != nil {
			return nil, nil, err
		}
		if len(args) == 0 && finding == "" && query.Get("user") == "" {
			return nil, nil, errors.New("say whose timeline: give an exchange's id, --finding or --user")
		}
		query["around"], query["finding"], query["limit"] = args, []string{finding}, []string{fmt.Sprint(limit)}
		timeline, err := admin.Get[investigate.Timeline](cmd.Context(), client, admin.Path(query, "timeline"))
		if timeline.More || timeline.Newer {
			fmt.Fprintln(a.stderr, "mcpvigil: more exchanges of this caller are left out; raise --limit, or narrow --since and --until")
		}
		return timeline, func(out io.Writer) { printTimeline(out, timeline) }, err
	})
	filters.add(cmd)
	cmd.Flags().StringVar(&finding, "finding", "", "centre on the exchange that showed the finding with this `id`")
	cmd.Flags().UintVarP(&limit, "limit", "n", 100, "how many exchanges to show; 0 is the most, 10,000")
	return cmd
}

func printTimeline(out io.Writer, timeline investigate.Timeline) {
	if len(timeline.Calls) == 0 {
		fmt.Fprintln(out, "No recorded exchange matches.")
		return
	}
	fmt.Fprintf(out, "Caller %s\n", text.Line(strings.TrimSpace(timeline.Caller+" "+timeline.User)))
	pointer := func(row investigate.Row) string {
		if row.ID == timeline.Anchor {
			return "> "
		}
		return "  "
	}
	for _, call := range slices.Backward(timeline.Calls) {
		printStep(out, pointer(call.Row), call.Row)
		for _, step := range call.Steps {
			printStep(out, pointer(step)+"    ", step)
		}
	}
}
