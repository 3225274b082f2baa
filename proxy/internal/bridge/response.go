package bridge

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

const allowedMethods = "POST, GET, DELETE, OPTIONS"

// refusal is an answer of the bridge's own, as the HTTP server that it is.
type refusal struct {
	status  int
	id      json.RawMessage
	code    int
	message string
	data    json.RawMessage
}

func refuse(status, code int, message string) *refusal {
	return &refusal{status: status, code: code, message: message}
}

func (r *refusal) Error() string { return r.message }

func (r *refusal) response() *http.Response {
	response := jsonResponse(r.status, wire.ErrorResponse(r.id, r.code, r.message, r.data))
	switch r.status {
	case http.StatusMethodNotAllowed:
		response.Header.Set("Allow", http.MethodPost)
	case http.StatusServiceUnavailable:
		response.Header.Set("Retry-After", "2")
	}
	return response
}

func emptyResponse(status int) *http.Response {
	return &http.Response{
		StatusCode: status, Status: strconv.Itoa(status) + " " + http.StatusText(status),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: http.Header{}, Body: http.NoBody,
	}
}

func jsonResponse(status int, body []byte) *http.Response {
	response := emptyResponse(status)
	response.Header.Set("Content-Type", header.JSON)
	response.Header.Set("Content-Length", strconv.Itoa(len(body)))
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return response
}

func eventResponse(events *stream) *http.Response {
	response := emptyResponse(http.StatusOK)
	response.Header.Set("Content-Type", header.EventStream)
	response.Header.Set("Cache-Control", "no-cache")
	response.Header.Set("X-Accel-Buffering", "no")
	response.Body, response.ContentLength = events, -1
	return response
}

// respond forwards a POST, and waits until the form of the answer is known: JSON if
// the responses come first, since an error's code may decide the status, and otherwise
// SSE. With keepalives configured, a call that stays quiet becomes a stream too.
func (s *server) respond(sent *post) (*http.Response, error) {
	answers, err := s.forward(sent)
	if err != nil {
		return nil, err
	}
	var quiet <-chan time.Time
	if keepAlive := s.bridge.options.Target.KeepAlive; keepAlive > 0 && answers.takesEvents {
		quiet = time.After(keepAlive)
	}
	for {
		queued, complete, failure := answers.peek()
		switch {
		case slices.ContainsFunc(queued, func(e event) bool { return !e.final }):
			return eventResponse(answers), nil
		case failure != nil:
			answers.hangUp()
			return nil, failure
		case complete && len(queued) == 0 && sent.requests() > 0: // It was cancelled.
			return eventResponse(answers), nil
		case complete && !sent.batch && len(queued) == 1 && len(queued[0].data) >= largeMessage:
			// The stream stays the owner of a large reply, and can give it up if its client stalls.
			response := completeResponse(sent, queued)
			response.Body, answers.unframed = answers, true
			return response, nil
		case complete:
			answers.hangUp()
			return completeResponse(sent, queued), nil
		}
		select {
		case <-answers.changed:
		case <-quiet:
			return eventResponse(answers), nil
		case <-answers.ctx.Done():
			return nil, answers.ctx.Err()
		}
	}
}

func completeResponse(sent *post, responses []event) *http.Response {
	switch {
	case len(responses) == 0:
		return emptyResponse(http.StatusAccepted)
	case !sent.batch:
		return jsonResponse(statusOf(sent, responses[0].code), responses[0].data)
	}
	var array []byte
	for _, response := range responses {
		array = append(append(array, ','), response.data...)
	}
	array[0] = '['
	return jsonResponse(http.StatusOK, append(array, ']'))
}

// statusOf is the HTTP status that goes with a child's JSON-RPC error code.
func statusOf(sent *post, code int64) int {
	if sent.initializes() && code == wire.CodeUnsupportedVersion {
		return http.StatusBadRequest
	}
	if sent.stateless() {
		switch code {
		case wire.CodeMethodNotFound:
			return http.StatusNotFound
		case wire.CodeParse, wire.CodeInvalidRequest, wire.CodeHeaderMismatch, wire.CodeMissingCapability, wire.CodeUnsupportedVersion:
			return http.StatusBadRequest
		}
	}
	return http.StatusOK
}

func preflight(request *http.Request) *http.Response {
	response := emptyResponse(http.StatusNoContent)
	response.Header.Set("Allow", allowedMethods)
	response.Header.Set("Access-Control-Allow-Methods", allowedMethods)
	for _, wanted := range request.Header.Values("Access-Control-Request-Headers") {
		response.Header.Add("Access-Control-Allow-Headers", wanted)
	}
	return response
}

func allowOrigin(request *http.Request, response *http.Response) {
	if origin := request.Header.Get("Origin"); origin != "" {
		response.Header.Set("Access-Control-Allow-Origin", origin)
		response.Header.Set("Access-Control-Expose-Headers", header.Session)
		response.Header.Set("Vary", "Origin")
	}
}
