package proxy

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/mcpvigil/mcpvigil/proxy/internal/pairing"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxEncodings = 2
	// maxZstdWindow is what RFC 9659 allows in HTTP.
	maxZstdWindow = 8 << 20
	// maxExpansion is how many times its own size a stream may decode to, beyond
	// the analysis cap. Text stays far below it, and a bomb far above.
	maxExpansion = 200
	// decodeBufferSize is small, since an idle stream holds one.
	decodeBufferSize = 4 << 10
)

var (
	errEncoding   = errors.New("unknown content encoding")
	decodeBuffers = sync.Pool{New: func() any { return new([decodeBufferSize]byte) }}
)

// encodingsOf lists a body's encodings in the order in which they are undone.
func encodingsOf(header http.Header) (encodings []string) {
	for _, line := range header[headerEncoding] {
		for name := range strings.SplitSeq(line, ",") {
			if name = strings.ToLower(strings.TrimSpace(name)); name != "" && name != "identity" {
				encodings = append(encodings, name)
			}
		}
	}
	slices.Reverse(encodings)
	return encodings
}

// decode passes the plain text of source to use, until that returns false.
func decode(source io.Reader, encodings []string, use func([]byte) bool) record.Omission {
	if len(encodings) > maxEncodings {
		return record.OmittedUndecodable
	}
	for _, encoding := range encodings {
		decoder, err := newDecoder(source, encoding)
		if err != nil {
			return record.OmittedUndecodable
		}
		defer decoder.Close()
		source = decoder
	}
	buffer, _ := decodeBuffers.Get().(*[decodeBufferSize]byte)
	defer decodeBuffers.Put(buffer)
	for {
		n, err := source.Read(buffer[:])
		switch {
		case !use(buffer[:n]):
			return record.OmittedTooLarge
		case errors.Is(err, io.EOF):
			return ""
		case err != nil:
			return record.OmittedUndecodable
		}
	}
}

func newDecoder(source io.Reader, encoding string) (io.ReadCloser, error) {
	switch encoding {
	case "gzip", "x-gzip":
		return gzip.NewReader(source)
	case "deflate":
		// The name means zlib, but some servers send the bare format.
		buffered := bufio.NewReader(source)
		if head, err := buffered.Peek(2); err == nil && head[0]&0x0f == 8 && (uint(head[0])<<8|uint(head[1]))%31 == 0 {
			return zlib.NewReader(buffered)
		}
		return flate.NewReader(buffered), nil
	case "br":
		return io.NopCloser(brotli.NewReader(source)), nil
	case "zstd":
		decoder, err := zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, errEncoding
}

// tap shows the body's plain text to use while it is relayed. It says why it
// stopped, if that was before the end; the caller drains the rest.
func (c *copier) tap(encodings []string, use func([]byte) bool) record.Omission {
	if encodings == nil {
		for chunk, more := c.next(); more; chunk, more = c.next() {
			use(chunk)
		}
		return ""
	}
	room := int64(c.request.route.limits.Analysis)
	return decode(c, encodings, func(chunk []byte) bool {
		room -= int64(len(chunk))
		return use(chunk) && room+c.size*maxExpansion >= 0
	})
}

// decoded undoes the encoding of the request's body.
func (f *inflight) decoded(frame pairing.Frame) pairing.Frame {
	encodings := encodingsOf(f.r.Header)
	if encodings == nil {
		return frame
	}
	seen, fits := pairing.Collector{Limit: int(f.route.limits.Analysis)}, true
	omitted := decode(bytes.NewReader(frame.Raw), encodings, func(chunk []byte) bool {
		_, _ = seen.Write(chunk)
		fits = f.hold(len(chunk))
		return fits && seen.Len() <= seen.Limit
	})
	if !fits {
		omitted = record.OmittedShed
	}
	plain := seen.Take()
	if omitted != "" {
		return pairing.Unread(max(frame.Size, plain.Size), omitted)
	}
	return plain
}
