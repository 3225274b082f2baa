// Package investigate turns the recording into what a person reads: rows
// without bodies, one exchange with all that belongs to it, and a caller's timeline.
package investigate

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/mcp/caller"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
	"github.com/mcpvigil/mcpvigil/record"
)

const previewLength = 200

// Row is an exchange at a glance. Its texts are redacted, but may be hostile.
type Row struct {
	ID         uint64           `json:"id"`
	Time       time.Time        `json:"time"`
	DurationMS float64          `json:"duration_ms"`
	Target     string           `json:"target"`
	Replica    string           `json:"replica,omitempty"`
	Origin     record.Origin    `json:"origin"`
	Transport  record.Transport `json:"transport,omitempty"`
	From       record.Side      `json:"from,omitempty"`
	Method     string           `json:"method"`
	Name       string           `json:"name"`
	Outcome    record.Outcome   `json:"outcome"`
	Failed     bool             `json:"failed"`
	Error      string           `json:"error,omitempty"`
	Standing   bool             `json:"standing,omitempty"`
	Status     int              `json:"status,omitempty"`
	// HTTP is the method and path of a request that carried no JSON-RPC method.
	HTTP      string `json:"http,omitempty"`
	Session   string `json:"session,omitempty"`
	Operation string `json:"operation,omitempty"`

	// Caller is the value by which the user filter finds this caller.
	Caller        string `json:"caller"`
	User          string `json:"user,omitempty"`
	Client        string `json:"client,omitempty"`
	ClientVersion string `json:"client_version,omitempty"`
	TraceID       string `json:"trace_id,omitempty"`
	RequestID     string `json:"request_id,omitempty"`

	// Arguments and Result are the start of each, on one line.
	Arguments     string          `json:"arguments,omitempty"`
	Result        string          `json:"result,omitempty"`
	RequestBytes  int             `json:"request_bytes"`
	ResponseBytes int             `json:"response_bytes"`
	Omitted       record.Omission `json:"omitted,omitempty"`
	Findings      []Mark          `json:"findings,omitempty"`
}

// RowOf describes an exchange, without its findings.
func RowOf(ex *record.Exchange) Row {
	row := Row{
		ID: ex.ID, Time: ex.Time, DurationMS: float64(ex.Duration) / float64(time.Millisecond), Target: ex.Target, Replica: ex.Replica,
		Origin: cmp.Or(ex.Origin, record.OriginLive), Transport: ex.Transport, From: ex.From, Method: ex.Method, Name: ex.Name,
		Outcome: ex.Outcome, Failed: slices.Contains(traffic.Failures, ex.Outcome), Error: ex.Error, Standing: ex.Standing,
		Session: ex.Session, Operation: ex.Operation, Caller: caller.Of(ex).String(), User: ex.User,
		Client: ex.Client, ClientVersion: ex.ClientVersion, TraceID: ex.TraceID, RequestID: ex.RequestID,
	}
	if ex.HTTP != nil {
		if row.Status = ex.HTTP.Status; ex.Method == "" {
			row.HTTP = ex.HTTP.Method + " " + ex.HTTP.Path
		}
	}
	if m := ex.Request; m != nil {
		row.RequestBytes, row.Omitted = m.Size, m.Omitted
		row.Arguments, row.Result = previewRequest(ex.Method, m.Raw)
	}
	if m := ex.Response; m != nil {
		row.ResponseBytes, row.Omitted, row.Result = m.Size, cmp.Or(m.Omitted, row.Omitted), previewResponse(m.Raw)
	}
	return row
}

func oneLine(raw []byte) string {
	start := strings.ToValidUTF8(string(raw[:min(len(raw), 8*previewLength)]), "")
	return text.Clip(strings.Join(strings.Fields(start), " "), previewLength)
}

// previewRequest gives progress as a result, which is how it reads beneath its call.
func previewRequest(method string, raw []byte) (arguments, result string) {
	root, err := wire.Parse(raw)
	params := root.Get("params")
	switch {
	case err != nil:
		return oneLine(raw), ""
	case method == "notifications/progress":
		done := string(params.Get("progress").Raw())
		if total := params.Get("total"); total.Given() {
			done += "/" + string(total.Raw())
		}
		return "", oneLine([]byte(done + " " + params.Get("message").Text()))
	case method == "tools/call" || method == "prompts/get":
		return oneLine(params.Get("arguments").Raw()), ""
	}
	return oneLine(withoutMeta(params)), ""
}

// withoutMeta writes the start of an object's members, but for the protocol's own.
func withoutMeta(object wire.Value) []byte {
	var members [][]byte
	for name, value := range object.Members() {
		if raw := value.Raw(); !name.Is("_meta") && !name.Is("resultType") && len(members) < previewLength {
			members = append(members, slices.Concat(name.Raw(), []byte(":"), raw[:min(len(raw), 8*previewLength)]))
		}
	}
	if members == nil {
		return nil
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
}

func previewResponse(raw []byte) string {
	root, _ := wire.Parse(raw) // what is not JSON has neither member
	result, failure := root.Get("result"), root.Get("error")
	switch {
	case failure.Get("message").Exists():
		return oneLine(slices.Concat(failure.Get("code").Raw(), []byte(" "), failure.Get("message").Bytes()))
	case !result.Exists():
		return oneLine(raw)
	case result.Get("tools").Kind() == wire.Array:
		return text.Count(result.Get("tools").Len(), "tool")
	}
	var out []byte
	for _, list := range [...]string{"content", "contents"} {
		for block := range result.Get(list).Items() {
			shown := block.Get("text").Bytes()
			if len(shown) == 0 {
				shown = []byte("[" + cmp.Or(block.Get("mimeType").Text(), block.Get("type").Text()) + "]")
			}
			if out = append(append(out, ' '), shown[:min(len(shown), 8*previewLength)]...); len(out) > 8*previewLength {
				break
			}
		}
	}
	if out == nil {
		out = withoutMeta(result)
	}
	return oneLine(out)
}
