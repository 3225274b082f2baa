package client

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
)

// event is one server-sent event.
type event struct {
	name, id, retry string
	data            []byte
}

// readEvents calls use for each event until that returns false. It returns
// nil at a clean end.
func readEvents(body io.Reader, use func(event) bool) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, MaxReply)
	lines.Split(eventLines())
	var next event
	for started := false; lines.Scan(); {
		line := bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF"))
		if len(line) == 0 {
			next.data = bytes.TrimSuffix(next.data, []byte("\n"))
			if started && !use(next) {
				return nil
			}
			next, started = event{}, false
			continue
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		started = started || len(field) > 0
		switch string(field) {
		case "event":
			next.name = string(value)
		case "id":
			next.id = string(value)
		case "retry":
			next.retry = string(value)
		case "data":
			if next.data = append(append(next.data, value...), '\n'); len(next.data) > MaxReply {
				return ErrTooLarge
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return ErrTooLarge
	}
	return lines.Err()
}

// eventLines splits at CR, LF or CRLF, without waiting to see what follows a CR.
func eventLines() bufio.SplitFunc {
	afterCR, searched := false, 0
	return func(data []byte, _ bool) (int, []byte, error) {
		start := 0
		if afterCR && len(data) > 0 && data[0] == '\n' {
			start = 1
		}
		from := max(start, searched)
		end := bytes.IndexAny(data[from:], "\r\n")
		if end < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		end += from
		afterCR, searched = data[end] == '\r', 0
		return end + 1, data[start:end], nil
	}
}

func (e event) isMessage() bool { return len(e.data) > 0 && (e.name == "" || e.name == "message") }

// openEventStream opens the GET stream of HTTP+SSE and waits for its endpoint.
func (c *Conn) openEventStream(ctx context.Context) error {
	k := &call{Request: &Request{Verb: http.MethodGet}}
	endpoint := make(chan string, 1)
	c.stream = newStream(c.postToEndpoint)
	c.spawn(func() { c.stream.finish(c.followEventStream(k, endpoint)) })
	select {
	case address := <-endpoint:
		return c.web.useEndpoint(address)
	case <-c.stream.done:
		if k.reply.Status >= http.StatusMultipleChoices {
			return &Refusal{Reply: &k.reply}
		}
		return c.stream.ended()
	case <-time.After(c.config.Timeout):
		return fmt.Errorf("no endpoint event on the event stream: %w", ErrTimeout)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Conn) followEventStream(k *call, endpoint chan<- string) error {
	response, err := c.request(c.life, k, c.web.address)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if !header.IsEventStream(response.Header) {
		return fmt.Errorf("%w: the answer to a GET is no event stream", ErrGone)
	}
	err = readEvents(response.Body, func(e event) bool {
		if e.name == "endpoint" && endpoint != nil {
			endpoint <- string(e.data)
			endpoint = nil
		} else if e.isMessage() {
			c.receive(e.data)
		}
		return true
	})
	if errors.Is(err, ErrTooLarge) {
		c.stream.overflow()
	}
	return fmt.Errorf("%w: its event stream ended", ErrGone)
}

func (w *web) useEndpoint(address string) error {
	endpoint, err := w.address.Parse(address)
	if err != nil || !w.isOwn(endpoint) {
		return fmt.Errorf("the server's endpoint event names another origin, which a scan does not follow: %s", redact.URL(address))
	}
	w.endpoint.Store(endpoint)
	return nil
}

func (c *Conn) postToEndpoint(ctx context.Context, k *call) (over bool, err error) {
	response, err := c.request(ctx, k, c.web.endpoint.Load())
	if err != nil {
		return true, err
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		_, _ = io.CopyN(io.Discard, response.Body, 4096) // so that the connection can be reused
		return false, nil
	}
	return true, k.readBody(response.Body)
}
