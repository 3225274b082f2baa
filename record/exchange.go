package record

import (
	"strings"
	"time"
)

// Side is one end of an MCP conversation.
type Side string

// The two ends.
const (
	Client Side = "client"
	Server Side = "server"
)

// Origin says what caused an exchange or a finding.
type Origin string

// Agents cause live traffic; mcpvigil's own probes cause a scan's.
const (
	OriginLive Origin = "live"
	OriginScan Origin = "scan"
)

// Transport is the way in which an agent reached a server.
type Transport string

// The transports of MCP.
const (
	TransportHTTP  Transport = "http" // Streamable HTTP
	TransportSSE   Transport = "sse"  // HTTP+SSE of 2024-11-05
	TransportStdio Transport = "stdio"
)

// Outcome is how an exchange ended.
type Outcome string

// The outcomes.
const (
	OutcomeOK             Outcome = "ok"
	OutcomeToolError      Outcome = "tool_error"      // a result with isError
	OutcomeRPCError       Outcome = "rpc_error"       // a JSON-RPC error
	OutcomeHTTPError      Outcome = "http_error"      // a 3xx or 4xx status without a JSON-RPC error, such as an OAuth challenge
	OutcomeTransportError Outcome = "transport_error" // no answer: refused, reset, cut short, a bare 5xx or a dead child
	OutcomeMalformed      Outcome = "malformed"       // what was sent or answered is not a JSON-RPC message
	OutcomeInputRequired  Outcome = "input_required"  // an interim round, neither a failure nor final output
	OutcomeCancelled      Outcome = "cancelled"
	OutcomeBlocked        Outcome = "blocked" // refused by enforcement
)

// Omission says why a message's bytes are missing from a recording. The
// message itself was relayed whole.
type Omission string

// The reasons for an omission.
const (
	OmittedTooLarge    Omission = "too_large"   // past the analysis cap
	OmittedUndecodable Omission = "undecodable" // a content encoding that could not be read
	OmittedShed        Omission = "shed"        // analysis or the disk fell behind
	OmittedByCapture   Omission = "capture"     // analysed, but the config keeps metadata only
)

// Message is one JSON-RPC message as it crossed the wire, after content
// decoding. Raw need not be JSON.
type Message struct {
	Raw     []byte
	Time    time.Time
	Size    int      // bytes seen, also when Raw is omitted
	Omitted Omission // if set, Raw is empty
	EventID string   // the id of the SSE event that carried it
	Batched bool     // it was a member of a JSON-RPC batch
}

// Exchange is a request and its response. Either may be missing: a
// notification has only Request; stray output and a response that answers
// nothing have only Response; a GET stream or a DELETE has only HTTP.
// A response that comes after its request was cancelled or given up has only
// Response, with the outcome cancelled. Under http_error and transport_error
// Response may hold an error page, which need not be JSON-RPC.
type Exchange struct {
	ID        uint64        // position in the store, which sets it
	Time      time.Time     // when it began
	Duration  time.Duration // until the response, or the end
	Target    string
	Replica   string // the fleet member that saw it
	Origin    Origin
	Transport Transport
	Revision  Revision

	// Session names the conversation, where there is one: a legacy session,
	// an HTTP+SSE stream or a stdio process. It is a keyed hash once analysed.
	Session string
	// Identity is a digest of who called. It is a keyed hash once analysed.
	Identity string
	// Subject is Identity for a JWT's subject alone, without its issuer.
	Subject string
	// User is who called, by name. It is set only if the target has `identities: clear`.
	User string
	// Client and ClientVersion are what the request, or its session's initialize, gave as clientInfo.
	Client        string
	ClientVersion string
	// TraceID is from the W3C traceparent in _meta, else in the HTTP header.
	TraceID string
	// RequestID is the JSON-RPC id: a number's digits, or a string without its quotes.
	RequestID string

	From      Side   // who sent Request, or should have; Response is from the other side
	Method    string // the JSON-RPC method
	Name      string // the tool, prompt, resource URI or task id
	Outcome   Outcome
	Error     string // why the transport failed or the call was blocked
	Standing  bool   // it stays open by design, so Duration is no latency
	Operation string // shared by the input_required rounds or task calls of one operation
	Probe     string // the probe that sent it, in a scan

	// IDInFlight is set if an unanswered request of the same side and scope had this id.
	IDInFlight bool

	// Fingerprints are opaque keyed hashes of a call's values, by which flows
	// between calls are found. A batch carries them; the recording does not keep them.
	Fingerprints string

	Request  *Message
	Response *Message
	Parent   *Parent
	HTTP     *HTTP
}

// Parent is the pending request that a notification or a nested request
// belongs to: the one on whose stream it came, or that it names by progress
// token, request id or subscription id. Ids and tokens are raw JSON.
type Parent struct {
	Method        string `json:"method"`
	ID            string `json:"id"`
	ProgressToken string `json:"progress_token,omitempty"`
	LogLevel      string `json:"log_level,omitempty"`
	Subscribed    string `json:"subscribed,omitempty"` // the filter of a subscriptions/listen, as raw JSON
	Position      int    `json:"position"`             // how many messages belonged to it before this one
	Answered      bool   `json:"answered,omitempty"`   // its response had already passed
}

// HTTP holds the facts of the HTTP request that carried an exchange. Only
// headers that MCP gives a meaning to are kept, and of Authorization only the scheme.
type HTTP struct {
	Method   string  `json:"method"`
	Path     string  `json:"path"` // with the query's values masked
	Status   int     `json:"status,omitempty"`
	Request  Headers `json:"request_headers,omitempty"`
	Response Headers `json:"response_headers,omitempty"`
	Stream   *Stream `json:"stream,omitempty"`
}

// Stream holds the facts of an SSE body, up to the end of the exchange.
type Stream struct {
	Events int  `json:"events"`
	Primed bool `json:"primed,omitempty"` // it opened with an id and empty data
	HadID  bool `json:"had_id,omitempty"` // it can be resumed
	Retry  bool `json:"retry,omitempty"`  // it sent a retry field
	Ended  bool `json:"ended,omitempty"`  // the server closed it cleanly
}

// Header is one HTTP header line.
type Header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Headers is a short list of header lines.
type Headers []Header

// Lookup returns the first value under name, ignoring case.
func (h Headers) Lookup(name string) (string, bool) {
	for _, line := range h {
		if len(line.Name) == len(name) && strings.EqualFold(line.Name, name) {
			return line.Value, true
		}
	}
	return "", false
}

// Get is Lookup for callers to whom absent and empty are the same.
func (h Headers) Get(name string) string {
	value, _ := h.Lookup(name)
	return value
}

// Other returns the opposite end.
func (s Side) Other() Side {
	if s == Server {
		return Client
	}
	return Server
}
