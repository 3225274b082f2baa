package wire

import "github.com/mcpvigil/mcpvigil/record"

// The _meta keys of the stateless revision.
const (
	MetaProtocolVersion    = "io.modelcontextprotocol/protocolVersion"
	MetaClientCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaClientInfo         = "io.modelcontextprotocol/clientInfo"
	MetaServerInfo         = "io.modelcontextprotocol/serverInfo"
	MetaLogLevel           = "io.modelcontextprotocol/logLevel"
	MetaSubscriptionID     = "io.modelcontextprotocol/subscriptionId"
)

// Envelope is the JSON-RPC members of one message. Any may be absent or of
// the wrong type.
type Envelope struct {
	Root                                       Value
	Version, ID, Method, Params, Result, Error Value
}

// Open finds the JSON-RPC members of root.
func Open(root Value) Envelope {
	e := Envelope{Root: root}
	for name, value := range root.Members() {
		switch string(name.Bytes()) {
		case "jsonrpc":
			e.Version = value
		case "id":
			e.ID = value
		case "method":
			e.Method = value
		case "params":
			e.Params = value
		case "result":
			e.Result = value
		case "error":
			e.Error = value
		}
	}
	return e
}

// IsRequest reports whether the message asks for a response.
func (e *Envelope) IsRequest() bool { return e.Method.Exists() && e.ID.Exists() }

// IsNotification reports whether the message has a method and no id.
func (e *Envelope) IsNotification() bool { return e.Method.Exists() && !e.ID.Exists() }

// IsResponse reports whether the message answers a request, however badly.
func (e *Envelope) IsResponse() bool {
	return !e.Method.Exists() && (e.Result.Exists() || e.Error.Exists() || e.ID.Exists())
}

// Meta returns a member of params._meta.
func (e *Envelope) Meta(key string) Value { return e.Params.Get("_meta").Get(key) }

// Name returns the tool, prompt, resource or task that a request is about.
func (e *Envelope) Name() string {
	switch string(e.Method.Bytes()) {
	case "tools/call", "prompts/get":
		return e.Params.Get("name").Text()
	case "resources/read", "resources/subscribe", "resources/unsubscribe", "notifications/resources/updated":
		return e.Params.Get("uri").Text()
	case "tasks/get", "tasks/update", "tasks/cancel", "tasks/result":
		return e.Params.Get("taskId").Text()
	}
	return ""
}

// Outcome classes a response.
func (e *Envelope) Outcome() record.Outcome {
	switch {
	case e.Error.Given():
		return record.OutcomeRPCError
	case !e.Result.Exists():
		return record.OutcomeMalformed
	case e.Result.Get("isError").True():
		return record.OutcomeToolError
	case e.Result.Get("resultType").Is("input_required"):
		return record.OutcomeInputRequired
	}
	return record.OutcomeOK
}

// IDKey makes a map key of an id or a progress token. It keeps the type and
// every digit, so 1 is not "1", and ignores how a string was escaped.
func IDKey(id Value) string {
	if id.Kind() == String {
		return `"` + string(id.Bytes()) + `"`
	}
	return string(id.Raw())
}
