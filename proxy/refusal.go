package proxy

import (
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/mcpvigil/mcpvigil/internal/wire"
)

const (
	codeInvalidRequest = -32600
	codeInternalError  = -32603
)

type errorResponse struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Error   errorObject     `json:"error"`
}

type errorObject struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// refuse answers a request that we will not forward, and tells the operator too.
func (p *Proxy) refuse(w http.ResponseWriter, status int, reason string) {
	if status != http.StatusNotFound && p.refusals.Allow() {
		p.options.Logger.Warn("refused a request", "status", status, "reason", reason)
	}
	writeError(w, status, reason, nil)
}

// writeError answers in JSON-RPC, with the id of each request in body.
func writeError(w http.ResponseWriter, status int, reason string, body []byte) {
	failure := errorResponse{Version: "2.0", Error: errorObject{codeInvalidRequest, "mcpvigil: " + reason}}
	if status >= http.StatusInternalServerError {
		failure.Error.Code = codeInternalError
	}
	root, _ := wire.Parse(body) // without a readable id the answer's is null
	var batch []errorResponse
	for member := range root.Items() {
		if failure.ID = requestID(member); failure.ID != nil {
			batch = append(batch, failure)
		}
	}
	failure.ID = requestID(root)
	text, _ := json.Marshal(failure) // the ids were parsed, so these cannot fail
	if batch != nil {
		text, _ = json.Marshal(batch)
	}
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", strconv.Itoa(len(text)))
	header.Set("X-Content-Type-Options", "nosniff")
	if status == http.StatusServiceUnavailable {
		header.Set("Retry-After", "1")
	}
	w.WriteHeader(status)
	_, _ = w.Write(text) // the agent may be gone
}

func requestID(message wire.Value) json.RawMessage {
	if envelope := wire.Open(message); envelope.IsRequest() {
		return envelope.ID.Raw()
	}
	return nil
}
