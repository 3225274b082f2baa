package record

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"time"
	"unicode/utf8"
)

// maxEmbeddedDepth keeps a line readable by parsers that limit nesting.
const maxEmbeddedDepth = 200

// exchangeLine is one line of a traffic export.
type exchangeLine struct {
	ID         uint64    `json:"id,omitempty"`
	Time       time.Time `json:"time"`
	DurationMS float64   `json:"duration_ms"`
	Target     string    `json:"target"`
	Replica    string    `json:"replica,omitempty"`
	Origin     Origin    `json:"origin"`
	Transport  Transport `json:"transport,omitempty"`
	Revision   Revision  `json:"revision,omitempty"`
	Session    string    `json:"session,omitempty"`
	Identity   string    `json:"identity,omitempty"`
	From       Side      `json:"from,omitempty"`
	Method     string    `json:"method"`
	Name       string    `json:"name"`
	Outcome    Outcome   `json:"outcome"`
	Error      string    `json:"error,omitempty"`
	Standing   bool      `json:"standing,omitempty"`
	Operation  string    `json:"operation,omitempty"`
	Probe      string    `json:"probe,omitempty"`
	IDInFlight bool      `json:"id_in_flight,omitempty"`

	Subject       string `json:"subject,omitempty"`
	User          string `json:"user,omitempty"`
	Client        string `json:"client,omitempty"`
	ClientVersion string `json:"client_version,omitempty"`
	TraceID       string `json:"trace_id,omitempty"`
	RequestID     string `json:"request_id,omitempty"`

	Request      json.RawMessage `json:"request"`
	Response     json.RawMessage `json:"response"`
	RequestInfo  *messageInfo    `json:"request_info,omitempty"`
	ResponseInfo *messageInfo    `json:"response_info,omitempty"`
	Parent       *Parent         `json:"parent,omitempty"`
	HTTP         *HTTP           `json:"http,omitempty"`
}

// messageInfo holds what the message itself cannot say, and the bytes of one
// that cannot be embedded as JSON.
type messageInfo struct {
	Time    time.Time `json:"time,omitzero"`
	Size    int       `json:"size"`
	Omitted Omission  `json:"omitted,omitempty"`
	EventID string    `json:"event_id,omitempty"`
	Batched bool      `json:"batched,omitempty"`
	Text    string    `json:"text,omitempty"`
	Base64  []byte    `json:"base64,omitempty"`
}

// MarshalJSON writes the exchange as one line of a traffic export. A message
// loses only the white space between its tokens: digits, member order and
// duplicate members are kept. One that is no JSON object or array is null, with
// its bytes as text or base64 in request_info or response_info.
func (e Exchange) MarshalJSON() ([]byte, error) {
	line := exchangeLine{
		ID: e.ID, Time: e.Time, DurationMS: float64(e.Duration) / float64(time.Millisecond),
		Target: e.Target, Replica: e.Replica, Origin: e.Origin, Transport: e.Transport, Revision: e.Revision,
		Session: e.Session, Identity: e.Identity, From: e.From, Method: e.Method, Name: e.Name,
		Outcome: e.Outcome, Error: e.Error, Standing: e.Standing, Operation: e.Operation, Probe: e.Probe,
		IDInFlight: e.IDInFlight, Parent: e.Parent, HTTP: e.HTTP,
		Subject: e.Subject, User: e.User, Client: e.Client, ClientVersion: e.ClientVersion, TraceID: e.TraceID, RequestID: e.RequestID,
	}
	line.Request, line.RequestInfo = exportMessage(e.Request)
	line.Response, line.ResponseInfo = exportMessage(e.Response)

	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(line); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}

// UnmarshalJSON reads a line of a traffic export. Every member is optional, so
// that lines can be written by hand: the origin is then live and the sender the client.
func (e *Exchange) UnmarshalJSON(data []byte) error {
	var line exchangeLine
	if err := json.Unmarshal(data, &line); err != nil {
		return err
	}
	nanoseconds := math.Round(line.DurationMS * float64(time.Millisecond))
	if math.Abs(nanoseconds) >= math.MaxInt64 {
		return errors.New("duration_ms is out of range")
	}
	*e = Exchange{
		ID: line.ID, Time: line.Time, Duration: time.Duration(nanoseconds),
		Target: line.Target, Replica: line.Replica, Origin: cmp.Or(line.Origin, OriginLive),
		Transport: line.Transport, Revision: line.Revision, Session: line.Session, Identity: line.Identity,
		From: cmp.Or(line.From, Client), Method: line.Method, Name: line.Name,
		Outcome: line.Outcome, Error: line.Error, Standing: line.Standing, Operation: line.Operation, Probe: line.Probe,
		IDInFlight: line.IDInFlight, Parent: line.Parent, HTTP: line.HTTP,
		Subject: line.Subject, User: line.User, Client: line.Client, ClientVersion: line.ClientVersion, TraceID: line.TraceID, RequestID: line.RequestID,
	}
	e.Request = importMessage(line.Request, line.RequestInfo, e.Time)
	e.Response = importMessage(line.Response, line.ResponseInfo, e.Time.Add(e.Duration))
	return nil
}

func exportMessage(m *Message) (json.RawMessage, *messageInfo) {
	if m == nil {
		return nil, nil
	}
	info := &messageInfo{Time: m.Time, Size: m.Size, Omitted: m.Omitted, EventID: m.EventID, Batched: m.Batched}
	switch {
	case !utf8.Valid(m.Raw):
		info.Base64 = m.Raw
	case embeddable(m.Raw):
		return m.Raw, info
	default:
		info.Text = string(m.Raw)
	}
	return nil, info
}

func importMessage(raw json.RawMessage, info *messageInfo, at time.Time) *Message {
	if string(raw) == "null" {
		raw = nil
	}
	if info == nil {
		if raw == nil {
			return nil
		}
		return &Message{Raw: raw, Time: at, Size: len(raw)}
	}
	m := &Message{Time: info.Time, Size: info.Size, EventID: info.EventID, Batched: info.Batched}
	switch {
	case raw != nil:
		m.Raw = raw
	case info.Text != "":
		m.Raw = []byte(info.Text)
	case len(info.Base64) > 0:
		m.Raw = info.Base64
	default:
		m.Omitted = info.Omitted
	}
	return m
}

func embeddable(raw []byte) bool {
	value := bytes.TrimLeft(raw, " \t\r\n")
	return len(value) > 0 && (value[0] == '{' || value[0] == '[') && !tooDeep(value) && json.Valid(value)
}

func tooDeep(value []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			if depth++; depth > maxEmbeddedDepth {
				return true
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return false
}
