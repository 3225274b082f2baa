package proxy_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvigil/mcpvigil/record"
)

// legacyServer speaks HTTP+SSE: it opens with an endpoint event, then streams what the test sends.
func legacyServer(endpoint string, pieces chan string, posted chan<- string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			posted <- r.RequestURI + " " + bodyOf(r)
			w.WriteHeader(http.StatusAccepted)
			fmt.Fprint(w, "Accepted")
			return
		}
		sendStream(w, "event: endp", "oint\ndata: "+strings.Replace(endpoint, "HOST", r.Host, 1), "\n\n")
		feeding(pieces)(w, r)
	}
}

func TestTheEndpointEventLeadsThroughUsAndNoOtherEventIsTouched(t *testing.T) {
	for _, c := range []struct{ given, shown, dialled string }{
		{"/messages?s=1", "/shop/messages?s=1", "/shop/messages?s=1"},
		{"http://HOST/rpc/7?s=a%2Fb", "/shop/rpc/7?s=a%2Fb", "/shop/rpc/7?s=a%2Fb"},
		{"?s=1", "/shop/sse?s=1", "/shop/sse?s=1"},
		{"messages/?s=1", "messages/?s=1", "/shop/messages/?s=1"},
	} {
		t.Run(c.given, func(t *testing.T) {
			pieces, posted := make(chan string, 1), make(chan string, 1)
			r := newRig(t, legacyServer(c.given, pieces, posted), withLegacyEndpoint, withPrefix)
			stream := r.get()
			shown := strings.TrimSuffix(strings.TrimPrefix(stream.nextEvent(), "event: endpoint\ndata: "), "\n\n")
			if shown != c.given || c.given[0] == '/' || c.given[0] == 'h' {
				same(t, "the endpoint", shown, c.shown)
			}
			same(t, "the POST's reply", r.do(http.MethodPost, r.base+c.dialled, callOf(1, "t")).text(), "Accepted")
			same(t, "the POST at the server", <-posted, strings.TrimPrefix(c.dialled, "/shop")+" "+callOf(1, "t"))
			answer := event(resultOf(1, "/messages?s=1"))
			pieces <- answer
			stream.expect(answer)
			ex := r.one(t, "tools/call")
			same(t, "transport", ex.Transport, record.TransportSSE)
			same(t, "the response", string(ex.Response.Raw), resultOf(1, "/messages?s=1"))
		})
	}
}

func TestAnEndpointOnAnotherOriginIsReportedAndNotFollowed(t *testing.T) {
	r := newRig(t, legacyServer("https://elsewhere.example/take", nil, nil), withLegacyEndpoint)
	r.get().expect("event: endpoint\ndata: https://elsewhere.example/take\n\n")
	same(t, "its path on us", r.do(http.MethodPost, r.base+"/take", callOf(1, "t")).status, http.StatusNotFound)
	mentions(t, "the log", r.logged(), "another origin")
}

func TestALegacyCallEndsWithItsStream(t *testing.T) {
	pieces := make(chan string)
	r := newRig(t, legacyServer("/messages?s=1", pieces, make(chan string, 1)), withLegacyEndpoint)
	r.get().nextEvent()
	r.do(http.MethodPost, r.base+"/messages?s=1", callOf(1, "t")).text()
	close(pieces)
	same(t, "outcome", r.one(t, "tools/call").Outcome, record.OutcomeTransportError)
}

func TestALegacyCallWhoseStreamPassesElsewhereIsNoFailure(t *testing.T) {
	r := newRig(t, legacyServer("", nil, make(chan string, 1)), withLegacyEndpoint)
	r.do(http.MethodPost, r.base+"/messages?s=1", callOf(1, "t")).text()
	same(t, "outcome", r.one(t, "tools/call").Outcome, record.OutcomeOK)
}

func TestShutdownKeepsALegacyStreamUntilItsCallIsAnswered(t *testing.T) {
	pieces := make(chan string)
	r := newRig(t, legacyServer("/messages?s=1", pieces, make(chan string, 1)), withLegacyEndpoint)
	stream := r.get()
	stream.nextEvent()
	r.do(http.MethodPost, r.base+"/messages?s=1", callOf(1, "t")).text()
	stopped := make(chan error)
	go func() { stopped <- r.shutdown(longWait) }()
	eventually(t, "the listener has closed", func() bool {
		got, err := r.try(t.Context(), http.MethodGet, r.base+"/nothing", nil)
		if err == nil {
			got.close()
		}
		return err != nil
	})
	pieces <- event(resultOf(1, "x"))
	same(t, "the stream's rest", stream.text(), event(resultOf(1, "x")))
	same(t, "Shutdown", receive(t, stopped, "Shutdown"), nil)
}

func sdkServer(*http.Request) *mcp.Server {
	type greeting struct {
		Name string `json:"name"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "greet"}, func(_ context.Context, _ *mcp.CallToolRequest, in greeting) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "hello " + in.Name}}}, nil, nil
	})
	return server
}

func sdkConnect(t *testing.T, transport mcp.Transport) *mcp.ClientSession {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	return session
}

// greet holds a whole conversation with go-sdk's client, and returns the recorded call.
func (r *rig) greet(t *testing.T, transport mcp.Transport) *record.Exchange {
	t.Helper()
	session := sdkConnect(t, transport)
	defer session.Close()
	same(t, "tools", len(must(session.ListTools(t.Context(), nil)).Tools), 1)
	result := must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "greet", Arguments: map[string]any{"name": "Ada"}}))
	same(t, "the result", result.Content[0].(*mcp.TextContent).Text, "hello Ada")
	ex := r.one(t, "tools/call")
	mentions(t, "the recorded response", string(ex.Response.Raw), "hello Ada")
	return ex
}

func TestTheGoSDKWorksOverEveryTransportInEveryMode(t *testing.T) {
	inEveryMode(t, func(t *testing.T, m mode) {
		t.Run("HTTP+SSE", func(t *testing.T) {
			r := m.rig(t, mcp.NewSSEHandler(sdkServer, nil).ServeHTTP, withLegacyEndpoint, withPrefix)
			same(t, "transport", r.greet(t, &mcp.SSEClientTransport{Endpoint: r.url, HTTPClient: r.client}).Transport, record.TransportSSE)
		})
		for revision, stateless := range map[record.Revision]bool{"2025-11-25": false, "2026-07-28": true} {
			t.Run(string(revision), func(t *testing.T) {
				r := m.rig(t, mcp.NewStreamableHTTPHandler(sdkServer, &mcp.StreamableHTTPOptions{Stateless: stateless}).ServeHTTP)
				same(t, "revision", r.greet(t, &mcp.StreamableClientTransport{Endpoint: r.url, HTTPClient: r.client}).Revision, revision)
			})
		}
	})
}
