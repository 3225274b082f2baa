package proxy

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const maxRedirects = 5

var noUserAgent = []string{""}

// send forwards the request and returns the reply that the agent is to get.
func (f *flight) send() (*http.Response, error) {
	query := f.r.URL.RawQuery
	for hops := 0; ; hops++ {
		response, err := f.route.transport().RoundTrip(f.outgoing(query))
		if err != nil {
			return nil, err
		}
		if f.route.client != nil {
			f.route.setUp(true)
		}
		var again bool
		if query, again = f.nextHop(response, query, hops); !again {
			return response, nil
		}
		response.Body.Close()
	}
}

// nextHop moves the flight on to another path of the server, if the reply asks for that.
func (f *flight) nextHop(response *http.Response, query string, hops int) (_ string, again bool) {
	if response.StatusCode == http.StatusNotFound && f.r.Method == http.MethodGet && f.purpose == forMetadata && len(f.fallbacks) > 0 {
		f.path, f.fallbacks = f.fallbacks[0], f.fallbacks[1:]
		return query, true
	}
	if !f.route.config.FollowRedirects || !keepsMethod(response.StatusCode) || f.purpose < forMessages || f.upload != nil || hops >= maxRedirects {
		return "", false
	}
	next := f.onServer(response.Header.Get("Location"))
	if next == nil {
		return "", false
	}
	f.path = next.EscapedPath()
	return next.RawQuery, true
}

func keepsMethod(status int) bool {
	return status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
}

func (f *flight) outgoing(query string) *http.Request {
	route := f.route
	if f.purpose >= forMessages {
		query = withDefaults(query, route.server.RawQuery)
	}
	address := f.serverURL()
	address.RawQuery = query
	request := http.Request{
		Method: f.r.Method, URL: address, Host: route.server.Host, Header: f.outgoingHeader(),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Trailer: f.r.Trailer,
	}
	// In a tunnel a foreign Host could lead our credentials to another site at the server's address.
	if route.config.PreserveHost && !f.forward {
		request.Host = f.r.Host
	}
	if host := route.headers["Host"]; host != nil {
		request.Host = host[0]
	}
	switch body := f.body; {
	case f.upload != nil:
		request.Body, request.ContentLength = f.upload, f.r.ContentLength
	case len(body) > 0:
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		if len(request.Trailer) > 0 {
			request.ContentLength = -1 // only a chunked body has trailers
		}
	case route.client == nil:
		request.Body = http.NoBody
	}
	return request.WithContext(httptrace.WithClientTrace(f.ctx, &httptrace.ClientTrace{Got1xxResponse: f.interim}))
}

// serverURL is the address that the flight has on the server.
func (f *flight) serverURL() *url.URL {
	path, _ := url.PathUnescape(f.path) // it came from EscapedPath
	return &url.URL{Scheme: f.route.server.Scheme, Host: f.route.server.Host, Path: path, RawPath: f.path}
}

func (f *flight) outgoingHeader() http.Header {
	header := make(http.Header, len(f.r.Header)+len(f.route.headers)+1)
	header["User-Agent"] = noUserAgent
	copyEndToEnd(header, f.r.Header)
	delete(header, "Expect") // we have asked for the body already
	if httpguts.HeaderValuesContainsToken(f.r.Header["Te"], "trailers") {
		header.Set("Te", "trailers")
	}
	// These replies may need an address changed, which cannot be done in compressed bytes.
	if f.purpose == forMetadata || (f.purpose == forMCP && !f.forward && f.mayBeLegacyStream()) {
		delete(header, "Accept-Encoding")
	}
	if f.screenedRequest {
		delete(header, "Accept-Encoding")
		delete(header, headerEncoding)
	}
	maps.Copy(header, f.route.headers)
	return header
}

// copyEndToEnd copies all headers but those that concern one connection.
func copyEndToEnd(to, from http.Header) {
	named := from["Connection"]
	if len(named) == 1 && strings.EqualFold(named[0], "keep-alive") {
		named = nil
	}
	for name, values := range from {
		switch name {
		case "Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authenticate", "Proxy-Authorization",
			"Te", "Trailer", "Transfer-Encoding", "Upgrade":
		default:
			if !httpguts.HeaderValuesContainsToken(named, name) {
				to[name] = values
			}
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

// interim relays a 1xx reply.
func (f *flight) interim(status int, header textproto.MIMEHeader) error {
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

// claimHead ends the relaying of interim replies.
func (f *flight) claimHead() {
	f.headMu.Lock()
	defer f.headMu.Unlock()
	f.replied = true
}
