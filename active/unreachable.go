package active

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/process"
)

// handshakeError is a failed handshake. Its text is redacted, and its cause is not.
type handshakeError struct {
	text, hint string
	cause      error
}

func (e *handshakeError) Error() string {
	if e.hint == "" {
		return e.text
	}
	return e.text + "\nhint: " + e.hint
}

func (e *handshakeError) Unwrap() error { return e.cause }

func unreachable(s *probe.Scan, err error) *handshakeError {
	const longest = 2000
	text := "cannot open a conversation with " + redact.Address(s.Client.Target.URL, s.Client.Target.Command) + ": " + s.Scrub(err.Error(), longest)
	return &handshakeError{text: text, hint: hintFor(s, err), cause: err}
}

func hintFor(s *probe.Scan, err error) string {
	if refusal, refused := errors.AsType[*client.Refusal](err); refused {
		return hintForRefusal(s, refusal.Reply)
	}
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	switch isCommand := len(s.Client.Target.Command) > 0; {
	case errors.Is(err, process.ErrNotFound):
		return "check the command's spelling and PATH"
	case isCommand && errors.Is(err, client.ErrGone):
		return "a scanned command gets a minimal environment; pass what it needs with --env, or env in the config"
	case isCommand && errors.Is(err, client.ErrTimeout):
		return "check that the command serves MCP on stdin and stdout, or raise --timeout"
	case unverified:
		return "if a private CA signed its certificate, set tls.ca_file in the target's config"
	case unresolved:
		return "check the host name"
	case errors.Is(err, http.ErrSchemeMismatch):
		return "the server does not speak TLS; use http://"
	case errors.Is(err, client.ErrGone):
		return "check that the server is running, and its host and port"
	case errors.Is(err, client.ErrTimeout), errors.Is(err, client.ErrDropped):
		return "check that the URL is the MCP endpoint, and its scheme"
	}
	return ""
}

func hintForRefusal(s *probe.Scan, reply *client.Reply) string {
	switch status := reply.Status; {
	case status == http.StatusUnauthorized && s.Client.Header.Get("Authorization") != "":
		return "the server refused the credentials; check that the token is current and meant for this server"
	case status == http.StatusUnauthorized:
		return "the server wants credentials: give --token, --header, --client-id with its secret, or --interactive; mcpvigil health shows where to sign in"
	case status == http.StatusForbidden:
		return "the credentials (--token, --header) may be missing or lack a scope, or the server does not accept this host name"
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		return "the server, or a gateway before it, is failing or overloaded; try again later"
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		return "a scan follows no redirect to another origin; scan the address that it leads to"
	case s.Client.Revision != "":
		return "the server may not speak that revision; try without --mcpspec"
	case status != 0:
		return "check the URL's path: MCP endpoints usually end in /mcp or /sse"
	}
	return ""
}
