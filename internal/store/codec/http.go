package codec

import "github.com/mcpvigil/mcpvigil/record"

const (
	httpMethod = iota + 1
	httpPath
	httpStatus
	httpRequestHeader
	httpResponseHeader
	httpStream
)

const (
	headerName = iota + 1
	headerValue
)

const (
	streamEvents = iota + 1
	streamPrimed
	streamHadID
	streamRetry
	streamEnded
)

func appendHTTP(out []byte, h *record.HTTP) []byte {
	if h == nil {
		return out
	}
	return AppendNested(out, exchangeHTTP, func(out []byte) []byte {
		out = AppendBytes(out, httpMethod, h.Method)
		out = AppendBytes(out, httpPath, h.Path)
		out = AppendInt(out, httpStatus, int64(h.Status))
		out = appendHeaders(out, httpRequestHeader, h.Request)
		out = appendHeaders(out, httpResponseHeader, h.Response)
		return appendStream(out, h.Stream)
	})
}

func (r *Reader) http(data []byte) *record.HTTP {
	h := new(record.HTTP)
	for field := range r.Fields(data) {
		switch field.Number {
		case httpMethod:
			h.Method = string(field.Bytes)
		case httpPath:
			h.Path = string(field.Bytes)
		case httpStatus:
			h.Status = int(field.Int)
		case httpRequestHeader:
			h.Request = append(h.Request, r.header(field.Bytes))
		case httpResponseHeader:
			h.Response = append(h.Response, r.header(field.Bytes))
		case httpStream:
			h.Stream = r.stream(field.Bytes)
		}
	}
	return h
}

func appendHeaders(out []byte, number int, headers record.Headers) []byte {
	for _, header := range headers {
		out = AppendNested(out, number, func(out []byte) []byte {
			return AppendBytes(AppendBytes(out, headerName, header.Name), headerValue, header.Value)
		})
	}
	return out
}

func (r *Reader) header(data []byte) (header record.Header) {
	for field := range r.Fields(data) {
		switch field.Number {
		case headerName:
			header.Name = string(field.Bytes)
		case headerValue:
			header.Value = string(field.Bytes)
		}
	}
	return header
}

func appendStream(out []byte, s *record.Stream) []byte {
	if s == nil {
		return out
	}
	return AppendNested(out, httpStream, func(out []byte) []byte {
		out = AppendInt(out, streamEvents, int64(s.Events))
		out = appendBool(out, streamPrimed, s.Primed)
		out = appendBool(out, streamHadID, s.HadID)
		out = appendBool(out, streamRetry, s.Retry)
		return appendBool(out, streamEnded, s.Ended)
	})
}

func (r *Reader) stream(data []byte) *record.Stream {
	s := new(record.Stream)
	for field := range r.Fields(data) {
		switch field.Number {
		case streamEvents:
			s.Events = int(field.Int)
		case streamPrimed:
			s.Primed = true
		case streamHadID:
			s.HadID = true
		case streamRetry:
			s.Retry = true
		case streamEnded:
			s.Ended = true
		}
	}
	return s
}
