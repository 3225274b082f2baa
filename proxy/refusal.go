package proxy

import (
	"net/http"
	"strconv"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/proxy/internal/screen"
)

// refuse answers a request that we will not forward, and tells the operator too.
func (p *Proxy) refuse(w http.ResponseWriter, status int, reason string) {
	if status != http.StatusNotFound && p.refusals.Allow() {
		p.options.Logger.Warn("refused a request", "status", status, "reason", reason)
	}
	writeError(w, status, reason, nil)
}

// writeError answers in JSON-RPC, with the id of each request in body.
func writeError(w http.ResponseWriter, status int, reason string, body []byte) {
	code := wire.CodeInvalidRequest
	if status >= http.StatusInternalServerError {
		code = wire.CodeInternal
	}
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	writeJSON(w, status, errorsTo(body, code, reason))
}

func errorsTo(requests []byte, code int, reason string) []byte {
	root, _ := wire.Parse(requests) // without a readable id the answer's is null
	if answers := screen.Errors(root, code, reason); answers != nil {
		return answers
	}
	return wire.ErrorResponse(nil, code, wire.OwnPrefix+reason, nil)
}

func writeJSON(w http.ResponseWriter, status int, text []byte) {
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", strconv.Itoa(len(text)))
	header.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(text) // the agent may be gone
}
