package outbound

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// pipes is a listener in memory, so that tests can run on a fake clock.
type pipes struct {
	accepted chan net.Conn
	closed   sync.Once
	dials    atomic.Int64
	// silentUpTo is the number of the last connection whose packets are lost.
	silentUpTo atomic.Int64
}

func (p *pipes) Accept() (net.Conn, error) {
	if conn, open := <-p.accepted; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p *pipes) Close() error   { p.closed.Do(func() { close(p.accepted) }); return nil }
func (p *pipes) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1} }

func (p *pipes) dial(context.Context, string, string) (net.Conn, error) {
	number := p.dials.Add(1)
	client, near := net.Pipe()
	far, server := net.Pipe()
	carry := func(to, from net.Conn) {
		packets := make(chan []byte, 1024)
		defer close(packets)
		go func() {
			defer to.Close()
			for packet := range packets {
				_, _ = to.Write(packet)
			}
		}()
		for buffer := make([]byte, 4096); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			if number > p.silentUpTo.Load() {
				packets <- bytes.Clone(buffer[:n])
			}
		}
	}
	go carry(far, near)
	go carry(near, far)
	p.accepted <- server
	return client, nil
}

// serve starts a TLS server. If frames is set, it speaks HTTP/2 in the server's place.
func serve(t *testing.T, h2 bool, handler http.HandlerFunc, frames func(net.Conn)) (*pipes, func(method string) error) {
	network := &pipes{accepted: make(chan net.Conn)}
	server := &httptest.Server{Listener: network, EnableHTTP2: h2, Config: &http.Server{Handler: handler}}
	if frames != nil {
		server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
			"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) { frames(conn) },
		}
	}
	server.StartTLS()
	transport := &Transport{Dial: network.dial, TLS: func() *tls.Config { return server.Client().Transport.(*http.Transport).TLSClientConfig }}
	t.Cleanup(func() {
		transport.Close()
		synctest.Wait()
		server.Close()
		time.Sleep(time.Minute)
	})
	return network, func(method string) error {
		request, _ := http.NewRequestWithContext(t.Context(), method, server.URL, strings.NewReader(map[string]string{"POST": "{}"}[method]))
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		_, err = io.ReadAll(response.Body)
		return err
	}
}

// refusingOnce answers the first request with refuse, and the others with 200.
func refusingOnce(seen *atomic.Int64, refuse func(*http2.Framer, uint32) error) func(net.Conn) {
	return func(conn net.Conn) {
		_, _ = io.ReadFull(conn, make([]byte, len(http2.ClientPreface)))
		framer := http2.NewFramer(conn, conn)
		for err := framer.WriteSettings(); err == nil; {
			var frame http2.Frame
			if frame, err = framer.ReadFrame(); err != nil {
				return
			}
			head := frame.Header()
			if head.Type > http2.FrameHeaders || !head.Flags.Has(http2.FlagDataEndStream) {
				continue
			}
			if seen.Add(1) == 1 {
				err = refuse(framer, head.StreamID)
				continue
			}
			var block bytes.Buffer
			_ = hpack.NewEncoder(&block).WriteField(hpack.HeaderField{Name: ":status", Value: "200"})
			err = framer.WriteHeaders(http2.HeadersFrameParam{StreamID: head.StreamID, BlockFragment: block.Bytes(), EndStream: true, EndHeaders: true})
		}
	}
}

func TestARequestIsOfferedAgainOnlyIfTheServerSaysThatItDidNotRun(t *testing.T) {
	reset := func(code http2.ErrCode) func(*http2.Framer, uint32) error {
		return func(f *http2.Framer, stream uint32) error { return f.WriteRSTStream(stream, code) }
	}
	for name, c := range map[string]struct {
		refuse func(*http2.Framer, uint32) error
		again  bool
	}{
		"PROTOCOL_ERROR": {reset(http2.ErrCodeProtocol), false},
		"INTERNAL_ERROR": {reset(http2.ErrCodeInternal), false},
		"CANCEL":         {reset(http2.ErrCodeCancel), false},
		"REFUSED_STREAM": {reset(http2.ErrCodeRefusedStream), true},
		"GOAWAY below":   {func(f *http2.Framer, _ uint32) error { return f.WriteGoAway(0, http2.ErrCodeNo, nil) }, true},
		"GOAWAY at": {func(f *http2.Framer, stream uint32) error {
			_ = f.WriteGoAway(stream, http2.ErrCodeNo, nil)
			return io.EOF
		}, false},
	} {
		for _, method := range []string{"POST", "GET", "DELETE"} {
			synctest.Test(t, func(t *testing.T) {
				var seen atomic.Int64
				_, send := serve(t, true, nil, refusingOnce(&seen, c.refuse))
				if err := send(method); (err == nil) != c.again || (seen.Load() > 1) != c.again {
					t.Errorf("%s, %s: sent %d times, error %v", name, method, seen.Load(), err)
				}
			})
		}
	}
}

func answer(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }

func TestASilentHTTP2ConnectionIsFoundWithin30Seconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network, send := serve(t, true, answer, nil)
		if err := send("POST"); err != nil {
			t.Fatal(err)
		}
		network.silentUpTo.Store(1)
		start := time.Now()
		if err := send("POST"); err == nil || time.Since(start) > 30*time.Second {
			t.Errorf("after %s: %v", time.Since(start), err)
		}
		if err := send("POST"); err != nil || network.dials.Load() != 2 {
			t.Errorf("the next call, after %d dials: %v", network.dials.Load(), err)
		}
	})
}

func TestASlowCallOutlivesPingsAndItsConnectionsAge(t *testing.T) {
	for _, h2 := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			_, send := serve(t, h2, func(http.ResponseWriter, *http.Request) { time.Sleep(10 * time.Minute) }, nil)
			if err := send("POST"); err != nil {
				t.Errorf("h2 %v: %v", h2, err)
			}
		})
	}
}

func TestWhenAConnectionIsReused(t *testing.T) {
	for name, c := range map[string]struct {
		h2           bool
		hint         string
		pause        time.Duration
		calls, dials int64
	}{
		"within the hint":           {false, "timeout=5", 3900 * time.Millisecond, 3, 1},
		"as the hint runs out":      {false, "timeout=2", 1980 * time.Millisecond, 3, 3},
		"soon, without a hint":      {false, "", 900 * time.Millisecond, 3, 1},
		"late, without a hint":      {false, "", 1980 * time.Millisecond, 3, 3},
		"HTTP/2, idle":              {true, "", 9 * time.Second, 3, 1},
		"busy, so DNS is asked":     {false, "", 700 * time.Millisecond, 100, 3},
		"HTTP/2, so DNS is asked":   {true, "", 700 * time.Millisecond, 100, 3},
		"a hint past the age limit": {false, "max=5, Timeout=600", 20 * time.Second, 3, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			network, send := serve(t, c.h2, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Keep-Alive", c.hint)
				answer(w, r)
			}, nil)
			for range c.calls {
				if err := send("POST"); err != nil {
					t.Fatal(err)
				}
				time.Sleep(c.pause)
			}
			if got := network.dials.Load(); got != c.dials {
				t.Errorf("%s: %d dials, want %d", name, got, c.dials)
			}
		})
	}
}

func TestCallsThatStartTogetherShareOneHTTP2Connection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network, send := serve(t, true, answer, nil)
		var calling sync.WaitGroup
		for range 50 {
			calling.Go(func() {
				if err := send("POST"); err != nil {
					t.Error(err)
				}
			})
		}
		calling.Wait()
		if got := network.dials.Load(); got != 1 {
			t.Errorf("%d dials", got)
		}
	})
}
