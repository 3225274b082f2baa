package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvigil/mcpvigil/internal/base/version"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// discoverTimeout is how long a stream waits for server/discover, which an
// older server may ignore, before it tries initialize.
const discoverTimeout = 3 * time.Second

// Refusal is a handshake that the server answered, but not with success.
type Refusal struct{ Reply *Reply }

func (r *Refusal) Error() string {
	said := cmp.Or(r.Reply.Error.Get("message").Text(), "the answer is not MCP")
	if r.Reply.Status >= http.StatusMultipleChoices {
		status := fmt.Sprintf("HTTP %d %s", r.Reply.Status, http.StatusText(r.Reply.Status))
		if !r.Reply.Error.Get("message").Exists() {
			return status
		}
		said = status + ": " + said
	}
	return said
}

// Open connects and does the handshake. It tries the stateless revision,
// then initialize, then HTTP+SSE.
func Open(ctx context.Context, config Config) (*Conn, error) {
	c, replies, err := attempt(ctx, config, discoverTimeout)
	if err == nil || len(replies) == 0 || ctx.Err() != nil {
		return c, err
	}
	first, last := replies[0], replies[len(replies)-1]
	isCommand := len(config.Target.Command) > 0
	switch {
	case config.Revision == "" && isCommand && errors.Is(last.Err, ErrGone) && first.Err != nil:
		// Some older servers die of a method that they do not know; one that is slow to start, only after our wait for it.
		config.Revision = record.Revision20251125
		c, _, err = attempt(ctx, config, 0)
	case len(replies) > 1 && errors.Is(first.Err, ErrTimeout) && last.Err == nil:
		// It was slow to start, and speaks only the stateless revision.
		c, _, err = attempt(ctx, config, 0)
	case !isCommand && config.Target.Transport == "" && suggestsEventStream(last):
		config.Target.Transport = record.TransportSSE
		config.Revision = cmp.Or(config.Revision, record.Revision20251125)
		if c, _, sseErr := attempt(ctx, config, 0); sseErr == nil {
			return c, nil
		}
	}
	return c, err
}

func suggestsEventStream(refused *Reply) bool {
	modern := slices.Contains([]int64{wire.CodeHeaderMismatch, wire.CodeMissingCapability, wire.CodeUnsupportedVersion}, refused.Code())
	return !modern && slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, refused.Status)
}

func attempt(ctx context.Context, config Config, timeout time.Duration) (*Conn, []*Reply, error) {
	c, err := Dial(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	c.revision = ""
	if c.stream != nil && config.Revision == "" {
		c.sdk.discoverTimeout = min(timeout, c.config.Timeout)
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "mcpvigil", Version: version.String()},
		&mcp.ClientOptions{Capabilities: new(mcp.ClientCapabilities)})
	_, err = client.Connect(ctx, c.sdk, &mcp.ClientSessionOptions{ProtocolVersion: string(config.Revision)})
	if err == nil {
		return c, nil, nil
	}
	c.Close()
	if replies := c.sdk.replies; len(replies) > 0 && ctx.Err() == nil {
		last := replies[len(replies)-1]
		if err = last.Err; err == nil {
			err = &Refusal{Reply: last}
		}
	}
	if words := c.StderrTail(); words != "" {
		err = fmt.Errorf("%w; its stderr ends: %s", err, words)
	}
	return nil, c.sdk.replies, err
}

// StderrTail returns the end of the server's stderr, unredacted.
func (c *Conn) StderrTail() string {
	const keptLines = 12
	if c.server == nil {
		return ""
	}
	lines := strings.Split(strings.TrimSpace(c.server.StderrTail()), "\n")
	return strings.Join(lines[max(0, len(lines)-keptLines):], "\n")
}

// ReconnectConfig returns the config that reaches the same server without detection.
func (c *Conn) ReconnectConfig() Config {
	config := c.config
	if c.web != nil {
		config.Target.Transport = c.kind
	}
	if revision := c.Revision(); revision.Known() {
		config.Revision = revision
	}
	return config
}
