package probe

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// Consent is what the operator lets a scan call.
type Consent struct {
	Calls configs.Calls
	// Only, if set, are the tools to call, whatever their hints.
	Only []string
	// Also may be called whatever Calls and their hints say.
	Also []string
	Skip []string
}

// Refuses says why a tool may not be called, or is empty.
func (c Consent) Refuses(name string, tool intent.Tool) string {
	readOnly, doubt := tool.ReadOnly()
	switch {
	case slices.Contains(c.Skip, name):
		return "it was skipped"
	case slices.Contains(c.Only, name):
		return ""
	case len(c.Only) > 0:
		return "other tools were named"
	case slices.Contains(c.Also, name), c.Calls == configs.CallsAll:
		return ""
	case c.Calls != configs.CallsReadOnly:
		return "no calls are allowed"
	case !readOnly:
		return doubt
	}
	return ""
}

// consented judges what a request would make the server do, however it is written.
func (s *Scan) consented(request *client.Request) error {
	if request.Raw == nil {
		params, _ := wire.Parse(request.Params)
		return s.consentedTo(request.Method, params)
	}
	root, err := wire.Parse(request.Raw)
	if err != nil {
		// A lenient parser may still find a call in it.
		for _, method := range []string{"tools/call", "resources/read", "prompts/get"} {
			if bytes.Contains(bytes.ToLower(request.Raw), []byte(method)) {
				return fmt.Errorf("%w: a malformed message may not name %s", ErrNotAllowed, method)
			}
		}
		return nil
	}
	for _, message := range append(slices.Collect(root.Items()), root) {
		for name, method := range message.Members() {
			if !bytes.EqualFold(name.Bytes(), []byte("method")) {
				continue
			}
			if err := s.consentedTo(method.Text(), message.Get("params")); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Scan) consentedTo(method string, params wire.Value) error {
	reason := ""
	switch string(bytes.ToLower([]byte(method))) {
	case "tools/call":
		reason = s.refusal(params.Get("name").Text())
	case "resources/read", "prompts/get":
		if s.Consent.Calls == configs.CallsNone {
			reason = "no calls are allowed"
		}
	}
	if reason != "" {
		return fmt.Errorf("%w: %s", ErrNotAllowed, reason)
	}
	return nil
}

func (s *Scan) refusal(tool string) string {
	if subject := s.Tool(tool); subject != nil {
		return subject.Refusal()
	}
	if (tool == "" || tool == s.Unknown()) && s.Consent.Calls != configs.CallsNone && len(s.Consent.Only) == 0 {
		return ""
	}
	return "the tool is not one that may be called"
}
