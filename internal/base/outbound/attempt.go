package outbound

import (
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http2"
)

// declined reports whether an error proves that the server did not process a
// request: REFUSED_STREAM, a GOAWAY below its stream (RFC 9113, 8.7), or a
// connection that had ended before it. net/http exports none of the latter.
func declined(err error) bool {
	if reset, ok := errors.AsType[http2.StreamError](err); ok {
		return reset.Code == http2.ErrCodeRefusedStream
	}
	switch err.Error() {
	case "http2: Transport received Server's graceful shutdown GOAWAY", "http2: client conn not usable", "http: server closed idle connection":
		return true
	}
	return false
}

const (
	bodyUnread int32 = iota
	bodyRead
	bodyRevoked
)

// lentBody is a request's body for one attempt, which can be taken back until it is first read.
type lentBody struct {
	source io.ReadCloser
	state  atomic.Int32
}

func (b *lentBody) Read(p []byte) (int, error) {
	if b.state.CompareAndSwap(bodyUnread, bodyRead); b.state.Load() != bodyRead {
		return 0, http.ErrBodyReadAfterClose
	}
	return b.source.Read(p)
}

func (b *lentBody) Close() error {
	if b.revoke() {
		return nil
	}
	return b.source.Close()
}

// revoke reports whether the body is still whole, and if so keeps it that way.
func (b *lentBody) revoke() bool {
	b.state.CompareAndSwap(bodyUnread, bodyRevoked)
	return b.state.Load() == bodyRevoked
}

func closeBody(body io.Closer) {
	if body != nil {
		body.Close()
	}
}

// responseBody gives its connection back when it ends.
type responseBody struct {
	io.ReadCloser
	pool     *pool
	conn     *conn
	idle     time.Duration
	released sync.Once
}

func (b *responseBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		b.release()
	}
	return n, err
}

func (b *responseBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

func (b *responseBody) release() { b.released.Do(func() { b.pool.release(b.conn, b.idle) }) }
