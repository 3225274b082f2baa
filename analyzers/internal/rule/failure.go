package rule

import (
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/schema"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// ErrorText returns what a failed call tells the model: a JSON-RPC error's
// message and data, or the text and structured content of a result with isError.
func (e *Exchange) ErrorText() string {
	parts := []string{e.Resp.Error.Get("message").Text()}
	details := e.Resp.Error.Get("data")
	if e.Resp.Result.Get("isError").True() {
		details = e.Resp.Result.Get("structuredContent")
		for block := range e.Resp.Result.Get("content").Items() {
			parts = append(parts, block.Get("text").Text())
		}
	}
	if details.Given() {
		parts = append(parts, string(details.Raw()))
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}

// InvalidArguments reports whether a call is known to break its tool's inputSchema, and how.
func (e *Exchange) InvalidArguments() (schema.Result, bool) {
	arguments := wire.Arguments(e.Req.Params)
	if e.Tool == nil || e.Tool.InputSchema() == nil || !e.Req.Params.Exists() || wire.HasPlaceholder(arguments.Raw()) {
		return schema.Result{}, false
	}
	result := e.Tool.InputSchema().Validate(arguments)
	return result, result.Status == schema.Invalid
}
