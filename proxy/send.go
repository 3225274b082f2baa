package proxy

import (
	"cmp"
	"maps"
	"net/http"
	"net/textproto"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpvigil/mcpvigil/proxy/internal/upstream"
)

const maxRedirects = 5

var wantsTrailers = []string{"trailers"}

// send forwards the request and returns the reply that the agent is to get.
func (f *inflight) send() (*http.Response, error) {
	query := f.r.URL.RawQuery
	for hops := 0; ; hops++ {
		response, err := f.sendOnce(query)
		if err != nil {
			return nil, err
		}
		if f.route.client != nil {
			f.route.drops.clear()
			f.route.setUp(true)
		}
		var again bool
		if query, again = f.nextHop(response, query, hops); !again {
			return response, nil
		}
		response.Body.Close()
	}
}

// nextHop moves the request on to another path of the server, if the reply asks for that.
func (f *inflight) nextHop(response *http.Response, query string, hops int) (_ string, again bool) {
	if response.StatusCode == http.StatusNotFound && f.r.Method == http.MethodGet && f.purpose == forMetadata && len(f.fallbacks) > 0 {
		f.path, f.fallbacks = f.fallbacks[0], f.fallbacks[1:]
		return query, true
	}
	if !f.route.config.FollowRedirects || !keepsMethod(response.StatusCode) || f.purpose < forMessages || f.upload != nil || hops >= maxRedirects {
		return "", false
	}
	next := f.resolveOnServer(response.Header.Get("Location"))
	if next == nil {
		return "", false
	}
	f.path = next.EscapedPath()
	return next.RawQuery, true
}

func keepsMethod(status int) bool {
	return status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
}

func (f *inflight) sendOnce(query string) (*http.Response, error) {
	route := f.route
	if f.purpose >= forMessages {
		query = withDefaults(query, route.server.RawQuery)
	}
	request := upstream.Request{
		Method: f.r.Method, Host: route.server.Host, Path: f.path, Query: query,
		Fields: f.outgoingFields(), Body: f.body, Trailer: f.r.Trailer, Interim: f,
	}
	// In a tunnel a foreign Host could lead our credentials to another site at the server's address.
	if route.config.PreserveHost && !f.forward {
		request.Host = cmp.Or(f.r.Host, request.Host)
	}
	if host := route.headers["Host"]; host != nil {
		request.Host = cmp.Or(host[0], request.Host)
	}
	if f.upload != nil {
		request.Stream, request.StreamLength = f.upload, f.r.ContentLength
	}
	if route.client != nil {
		return route.client.Send(f.ctx, &request)
	}
	return route.command.RoundTrip(request.Standard(f.ctx, route.server))
}

// serverURL is the address that the request has on the server.
func (f *inflight) serverURL() *url.URL {
	path, _ := url.PathUnescape(f.path) // it came from EscapedPath
	return &url.URL{Scheme: f.route.server.Scheme, Host: f.route.server.Host, Path: path, RawPath: f.path}
}

func (f *inflight) outgoingFields() []upstream.Field {
	fields, named := make([]upstream.Field, 0, len(f.r.Header)+len(f.route.headers)), hopHeaders(f.r.Header)
	// These replies may need an address changed, which cannot be done in compressed bytes.
	plain := f.screenedRequest || f.purpose == forMetadata || (f.purpose == forMCP && !f.forward && f.mayBeLegacyStream())
	for name, values := range f.r.Header {
		switch {
		case f.route.headers[name] != nil:
		case name == "Te" && httpguts.HeaderValuesContainsToken(values, "trailers"):
			fields = append(fields, upstream.Field{Name: name, Values: wantsTrailers})
		case name == "Expect": // we have asked for the body already
		case name == "Accept-Encoding" && plain, name == headerEncoding && f.screenedRequest:
		case endToEnd(name, named):
			fields = append(fields, upstream.Field{Name: name, Values: values})
		}
	}
	for name, values := range f.route.headers {
		fields = append(fields, upstream.Field{Name: name, Values: values})
	}
	return fields
}

// hopHeaders returns the lists of further headers that concern one connection.
func hopHeaders(header http.Header) []string {
	named := header["Connection"]
	if len(named) == 1 && strings.EqualFold(named[0], "keep-alive") {
		return nil
	}
	return named
}

func endToEnd(name string, hopHeaders []string) bool {
	switch name {
	case "Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authenticate", "Proxy-Authorization",
		"Te", "Trailer", "Transfer-Encoding", "Upgrade":
		return false
	}
	return !httpguts.HeaderValuesContainsToken(hopHeaders, name)
}

func copyEndToEnd(to, from http.Header) {
	named := hopHeaders(from)
	for name, values := range from {
		if endToEnd(name, named) {
			to[name] = values
		}
	}
}

// withDefaults adds the configured query parameters that the agent left out.
func withDefaults(query, configured string) string {
	if configured == "" || query == "" {
		return query + configured
	}
	given := strings.Split(query, "&")
	for pair := range strings.SplitSeq(configured, "&") {
		name, _, _ := strings.Cut(pair, "=")
		if !slices.ContainsFunc(given, func(other string) bool { return other == name || strings.HasPrefix(other, name+"=") }) {
			query += "&" + pair
		}
	}
	return query
}

// withoutDefaults undoes withDefaults in an address that the server echoes,
// since the configured query may hold a credential that agents do not have.
func withoutDefaults(query, configured string) string {
	if configured == "" {
		return query
	}
	ours := strings.Split(configured, "&")
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool { return slices.Contains(ours, pair) }), "&")
}

// Interim relays a 1xx reply.
func (f *inflight) Interim(status int, header textproto.MIMEHeader) error {
	f.headMu.Lock()
	defer f.headMu.Unlock()
	if f.replied || status == http.StatusContinue || !f.r.ProtoAtLeast(1, 1) {
		return nil
	}
	out := f.w.Header()
	before := maps.Clone(out)
	copyEndToEnd(out, http.Header(header))
	f.w.WriteHeader(status)
	clear(out)
	maps.Copy(out, before)
	return nil
}

// stopInterim ends the relaying of interim replies.
func (f *inflight) stopInterim() {
	f.headMu.Lock()
	defer f.headMu.Unlock()
	f.replied = true
}
