package bridge

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// post is a POST whose body is one well-formed message, or a batch of them.
type post struct {
	request  *http.Request
	messages []wire.Envelope
	batch    bool
}

// readPost refuses what an HTTP server would. A stdio server has no way to:
// most drop a malformed line in silence, and some exit.
func readPost(request *http.Request, limit int64) (*post, error) {
	body, err := readBody(request, limit)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(body) {
		return nil, refuse(http.StatusBadRequest, wire.CodeParse, "Parse error: the body is not UTF-8")
	}
	root, err := wire.Parse(body)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, wire.CodeParse, "Parse error: "+err.Error())
	}
	sent := &post{request: request, batch: root.Kind() == wire.Array && root.Len() > 0}
	if !sent.batch {
		sent.messages = []wire.Envelope{wire.Open(root)}
	} else if root.Len() > maxCalls {
		return nil, refuse(http.StatusBadRequest, wire.CodeInvalidRequest, "Invalid request: the batch is too long")
	}
	for member := range root.Items() {
		sent.messages = append(sent.messages, wire.Open(member))
	}
	for i := range sent.messages {
		message := &sent.messages[i]
		if reason := invalidReason(message, sent.batch); reason != "" {
			refused := refuse(http.StatusBadRequest, wire.CodeInvalidRequest, "Invalid request: "+reason)
			if validID(message.ID) && !sent.batch {
				refused.id = message.ID.Raw()
			}
			return nil, refused
		}
	}
	return sent, nil
}

func readBody(request *http.Request, limit int64) ([]byte, error) {
	if media := header.MediaType(request.Header.Get("Content-Type")); media != "" && media != header.JSON {
		return nil, refuse(http.StatusUnsupportedMediaType, wire.CodeInvalidRequest, "Content-Type must be "+header.JSON)
	}
	if coding := request.Header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		return nil, refuse(http.StatusUnsupportedMediaType, wire.CodeInvalidRequest, "The body must not be compressed")
	}
	if request.Body == nil {
		return nil, nil
	}
	body, err := io.ReadAll(io.LimitReader(request.Body, limit+1))
	if int64(len(body)) > limit {
		return nil, refuse(http.StatusRequestEntityTooLarge, wire.CodeInvalidRequest, fmt.Sprintf("The body is over %d bytes", limit))
	}
	return body, err
}

func invalidReason(message *wire.Envelope, batched bool) string {
	switch {
	case !message.Version.Is("2.0"):
		return `a message is an object with "jsonrpc":"2.0"`
	case ambiguous(message.Root, "id", "method", "params"):
		return "a member is repeated, or spelt in the wrong case"
	case !message.Method.Exists():
		if message.Result.Exists() == message.Error.Exists() {
			return "a message needs a method, a result or an error"
		}
	case message.Method.Kind() != wire.String:
		return "the method must be a string"
	case message.Result.Exists() || message.Error.Exists():
		return "a request has no result or error"
	case message.ID.Exists() && !validID(message.ID):
		return "the id must be a string or an integer"
	case message.Params.Given() && message.Params.Kind() != wire.Object:
		return "params must be an object"
	case message.Meta("progressToken").Given() && !validID(message.Meta("progressToken")):
		return "the progress token must be a string or an integer"
	case batched && message.Method.Is(methodInitialize):
		return "initialize must not be in a batch"
	}
	return ""
}

func validID(id wire.Value) bool {
	number, isNumber := id.Float()
	return id.Kind() == wire.String || isNumber && number == math.Trunc(number)
}

// ambiguous reports whether a child's parser could read another member than
// ours does. The child would then use an id that the client chose, and which
// may be another client's.
func ambiguous(object wire.Value, names ...string) bool {
	for _, name := range names {
		seen := false
		for key := range object.Members() {
			if bytes.EqualFold(key.Bytes(), []byte(name)) {
				if seen || !key.Is(name) {
					return true
				}
				seen = true
			}
		}
	}
	return false
}

// requests counts the messages that ask for a response.
func (p *post) requests() (count int) {
	for i := range p.messages {
		if p.messages[i].IsRequest() {
			count++
		}
	}
	return count
}

func (p *post) initializes() bool {
	first := &p.messages[0]
	return first.Method.Is(methodInitialize) && first.IsRequest() && !first.Meta(wire.MetaProtocolVersion).Exists()
}

// stateless reports whether the POST belongs to the era without sessions.
func (p *post) stateless() bool {
	first := &p.messages[0]
	claimed := first.Meta(wire.MetaProtocolVersion)
	version := p.request.Header.Get(header.Version)
	switch {
	case p.initializes():
		return false
	case p.request.Header.Get(header.Session) != "":
		return isStateless(claimed.Text()) || first.Method.Is(methodInitialize) && claimed.Exists()
	case first.IsNotification() && version == "":
		// Notifications of that era need no header.
		return !first.Method.Is("notifications/initialized")
	}
	return claimed.Exists() || isStateless(version) || first.Method.Is(methodDiscover)
}

// isStateless takes revisions that are yet to come for stateless too.
func isStateless(version string) bool { return version >= string(record.Revision20260728) }

func accepts(request *http.Request, media string) bool {
	lines := request.Header.Values("Accept")
	for offer := range strings.SplitSeq(strings.Join(lines, ","), ",") {
		if offer = header.MediaType(offer); offer == media || offer == "*/*" || offer == "text/*" {
			return true
		}
	}
	return len(lines) == 0
}
