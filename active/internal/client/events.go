package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// openEventStream opens the GET stream of HTTP+SSE and waits for its endpoint.
func (c *Conn) openEventStream(ctx context.Context) error {
	k := &call{Request: &Request{HTTPMethod: http.MethodGet}}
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
	response, err := c.request(c.lifetime, k, c.web.address)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if !header.IsEventStream(response.Header) {
		return fmt.Errorf("%w: the answer to a GET is no event stream", ErrGone)
	}
	err = wire.ReadEvents(response.Body, MaxReply, func(e wire.Event, data []byte) bool {
		if e.Type == "endpoint" && endpoint != nil {
			endpoint <- string(data)
			endpoint = nil
		} else if e.IsMessage() {
			c.receive(data)
		}
		return true
	})
	if errors.Is(err, wire.ErrTooLong) {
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
