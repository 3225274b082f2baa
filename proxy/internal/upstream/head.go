package upstream

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"net/textproto"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// usualReply is a reply that needs nothing of HTTP but its length.
type usualReply struct {
	response http.Response
	reader   *bufio.Reader
	left     int64
}

// readUsual takes a 200 with a Content-Length whose head has arrived whole and
// is plainly written, for half of what http.ReadResponse costs. For any other it
// returns nil and has read nothing.
func readUsual(reader *bufio.Reader) *http.Response {
	const statusLine = "HTTP/1.1 200 OK\r\n"
	buffered, _ := reader.Peek(reader.Buffered())
	end := bytes.Index(buffered, []byte("\r\n\r\n"))
	if end < len(statusLine) || string(buffered[:len(statusLine)]) != statusLine {
		return nil
	}
	header := usualHeader(string(buffered[len(statusLine):end]))
	if header == nil || len(header["Content-Length"]) != 1 {
		return nil
	}
	length, err := strconv.ParseUint(header["Content-Length"][0], 10, 63)
	if err != nil || length == 0 {
		return nil
	}
	_, _ = reader.Discard(end + len("\r\n\r\n")) // it is buffered
	reply := &usualReply{reader: reader, left: int64(length)}
	reply.response = http.Response{
		Status: "200 OK", StatusCode: http.StatusOK, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header, ContentLength: reply.left, Body: reply,
	}
	return &reply.response
}

func usualHeader(lines string) http.Header {
	values := make([]string, 0, strings.Count(lines, "\n")+1)
	header := make(http.Header, cap(values))
	for line := range strings.SplitSeq(lines, "\r\n") {
		name, value, found := strings.Cut(line, ":")
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil
		}
		name, value = textproto.CanonicalMIMEHeaderKey(name), textproto.TrimString(value)
		special := name == "Transfer-Encoding" || name == "Trailer" || name == "Pragma" ||
			name == "Connection" && !strings.EqualFold(value, "keep-alive")
		if special || header[name] != nil {
			return nil
		}
		values = append(values, value)
		header[name] = values[len(values)-1 : len(values) : len(values)]
	}
	return header
}

func (u *usualReply) Read(p []byte) (int, error) {
	if u.left == 0 {
		return 0, io.EOF
	}
	n, err := u.reader.Read(p[:min(int64(len(p)), u.left)])
	if u.left -= int64(n); u.left == 0 {
		return n, io.EOF
	}
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (u *usualReply) Close() error { return nil }
