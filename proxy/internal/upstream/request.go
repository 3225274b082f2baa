package upstream

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"strconv"

	"golang.org/x/net/http/httpguts"
)

// Request is a request to relay. It costs a fraction of an http.Request, which
// is made from it only where one is needed.
type Request struct {
	Method, Host string
	Path, Query  string // escaped
	Fields       []Field
	Trailer      http.Header

	// The body is either whole, or a Stream of StreamLength bytes; -1 if unknown.
	Body         []byte
	Stream       io.ReadCloser
	StreamLength int64

	Interim Interim
}

// Field is a header with its canonical name. A name stands once in a request.
type Field struct {
	Name   string
	Values []string
}

// Interim takes 1xx replies, perhaps on another goroutine.
type Interim interface {
	Interim(status int, header textproto.MIMEHeader) error
}

// Standard returns the request as net/http takes it. It must not be given to
// an http.Transport, which takes GetBody as leave to repeat a call.
func (r *Request) Standard(ctx context.Context, server *url.URL) *http.Request {
	header := http.Header{"User-Agent": {""}} // or the transport would add its own
	for _, field := range r.Fields {
		header[field.Name] = field.Values
	}
	path, _ := url.PathUnescape(r.Path) // it came from EscapedPath
	request := http.Request{
		Method: r.Method, Host: r.Host, Header: header, Trailer: r.Trailer, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		URL: &url.URL{Scheme: server.Scheme, Host: server.Host, Path: path, RawPath: r.Path, RawQuery: r.Query},
	}
	switch body := r.Body; {
	case r.Stream != nil:
		request.Body, request.ContentLength = r.Stream, r.StreamLength
	case len(body) > 0:
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		if len(r.Trailer) > 0 {
			request.ContentLength = -1 // only a chunked body has trailers
		}
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	}
	return request.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{Got1xxResponse: r.Interim.Interim}))
}

// appendTo writes a request with a whole body as HTTP/1.1. It refuses a part
// that could pass for the end of a line.
func (r *Request) appendTo(out []byte) (_ []byte, valid bool) {
	out = append(append(append(out, r.Method...), ' '), cmp.Or(r.Path, "/")...)
	if r.Query != "" {
		out = append(append(out, '?'), r.Query...)
	}
	valid = !bytes.ContainsAny(out[len(r.Method)+1:], " \r\n") && httpguts.ValidHeaderFieldName(r.Method) && httpguts.ValidHostHeader(r.Host)
	out = append(append(append(out, " HTTP/1.1\r\nHost: "...), r.Host...), "\r\n"...)
	for _, field := range r.Fields {
		if field.Name == "Host" || field.Name == "Content-Length" || field.Name == "Transfer-Encoding" {
			continue
		}
		for _, value := range field.Values {
			if value = textproto.TrimString(value); value == "" && field.Name == "User-Agent" {
				continue // it asks for none, as it does of http.Transport
			}
			valid = valid && httpguts.ValidHeaderFieldName(field.Name) && httpguts.ValidHeaderFieldValue(value)
			out = append(append(append(append(out, field.Name...), ": "...), value...), "\r\n"...)
		}
	}
	if len(r.Body) > 0 || r.Method == http.MethodPost || r.Method == http.MethodPut || r.Method == http.MethodPatch {
		out = append(strconv.AppendInt(append(out, "Content-Length: "...), int64(len(r.Body)), 10), "\r\n"...)
	}
	return append(append(out, "\r\n"...), r.Body...), valid
}
