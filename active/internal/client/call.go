package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpvigil/mcpvigil/internal/base/version"
	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// call is a request on its way.
type call struct {
	*Request
	body []byte
	sent wire.Envelope
	key  string // its id; empty if it has none
	http *record.HTTP
	stop context.CancelCauseFunc

	mu           sync.Mutex
	sideMessages int
	reply        Reply
	size         int
}

var errStoppedByProbe = errors.New("the probe had seen enough")

// Encode returns a well-formed message with a fresh id.
func (c *Conn) Encode(method string, params []byte, notification bool) []byte {
	message := []byte(`{"jsonrpc":"2.0",`)
	if !notification {
		message = fmt.Appendf(message, `"id":%d,`, c.lastID.Add(1))
	}
	message = fmt.Appendf(message, `"method":%s`, Quote(method))
	if revision := c.Revision(); revision.Stateless() && !notification {
		params = withMeta(params, revision)
	}
	if params != nil {
		message = append(append(message, `,"params":`...), params...)
	}
	return append(message, '}')
}

// Meta returns the members of _meta that the stateless revision requires, without braces.
func Meta(revision record.Revision) string {
	return fmt.Sprintf(`%q:%s,%q:{},%q:{"name":"mcpvigil","version":%s}`, wire.MetaProtocolVersion, Quote(string(revision)),
		wire.MetaClientCapabilities, wire.MetaClientInfo, Quote(version.String()))
}

func withMeta(params []byte, revision record.Revision) []byte {
	meta := `"_meta":{` + Meta(revision) + `}}`
	given, _ := wire.Parse(params)
	switch {
	case params != nil && (given.Kind() != wire.Object || given.Get("_meta").Exists()):
		return params
	case given.Len() == 0:
		return []byte("{" + meta)
	}
	return fmt.Appendf(nil, "%s,%s", bytes.TrimSuffix(given.Raw(), []byte("}")), meta)
}

// Do sends a request and waits for its end. It guards nothing: probes go
// through the sender.
func (c *Conn) Do(ctx context.Context, request *Request) *Reply {
	k := &call{Request: request, body: request.Raw}
	if k.body == nil && request.Method != "" {
		k.body = c.Encode(request.Method, request.Params, request.Notification)
	}
	root, _ := wire.Parse(k.body) // a probe may be malformed on purpose
	k.sent = wire.Open(root)
	k.key = wire.IDKey(k.sent.ID)

	ctx, k.stop = context.WithCancelCause(ctx)
	defer k.stop(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, cmp.Or(request.Timeout, c.config.Timeout), ErrTimeout)
	defer cancel()

	began := time.Now()
	var err error
	if c.stream == nil || (c.web != nil && (request.HTTPMethod != "" || request.URL != "")) {
		err = c.overHTTP(ctx, k)
	} else {
		err = c.overStream(ctx, k)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	k.setOutcome(err, time.Since(began))
	c.noteHandshake(k)
	c.config.Observe(c.exchangeOf(k, began), request)
	c.cancelAbandoned(k)
	return &k.reply
}

func (k *call) setOutcome(err error, took time.Duration) {
	r := &k.reply
	r.Took = took
	switch {
	case errors.Is(err, errStoppedByProbe):
		r.Outcome = record.OutcomeCancelled
	case errors.Is(err, context.Canceled):
		r.Outcome, r.Err = record.OutcomeCancelled, err
	case err != nil:
		r.Outcome, r.Err = record.OutcomeTransportError, err
	case r.Status >= http.StatusMultipleChoices && r.Error.Get("code").Exists():
		r.Outcome = record.OutcomeRPCError
	case r.Status >= http.StatusInternalServerError:
		r.Outcome = record.OutcomeTransportError
	case r.Status >= http.StatusMultipleChoices:
		r.Outcome = record.OutcomeHTTPError
	case r.Root.Kind() == wire.Array, k.body == nil, r.Body == nil:
		r.Outcome = record.OutcomeOK
	default:
		r.Outcome = r.Envelope.Outcome()
	}
}

// answer keeps raw as the call's response.
func (k *call) answer(raw []byte, message wire.Envelope) {
	k.reply.Body, k.reply.Envelope, k.size = raw, message, len(raw)
}

// noteHandshake learns the revision and the session from a successful handshake.
func (c *Conn) noteHandshake(k *call) {
	result := k.reply.Result
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case result.Kind() != wire.Object, c.handshake.Exists() && k.Probe != handshakeProbe:
	case k.sent.Method.Is("initialize"):
		c.handshake, c.session = result, k.reply.Header.Get(header.Session)
		c.revision = record.Revision(cmp.Or(result.Get("protocolVersion").Text(), k.sent.Params.Get("protocolVersion").Text()))
	case k.sent.Method.Is("server/discover") && offersStateless(result):
		c.handshake, c.revision = result, record.Revision20260728
	}
}

func offersStateless(discovered wire.Value) bool {
	for offered := range discovered.Get("supportedVersions").Items() {
		if record.Revision(offered.Text()).Stateless() {
			return true
		}
	}
	return false
}

// cancelAbandoned tells the server to stop work that nobody waits for.
func (c *Conn) cancelAbandoned(k *call) {
	abandoned := errors.Is(k.reply.Err, ErrTimeout) || k.reply.Outcome == record.OutcomeCancelled
	closingCancels := c.kind == record.TransportHTTP && c.Revision().Stateless()
	if !abandoned || closingCancels || !k.sent.IsRequest() || !k.sent.ID.Given() || k.Probe == handshakeProbe || c.Gone() {
		return
	}
	ctx, cancel := context.WithTimeout(c.lifetime, time.Second)
	defer cancel()
	params := fmt.Appendf(nil, `{"requestId":%s}`, k.sent.ID.Raw())
	c.Do(ctx, &Request{Probe: k.Probe, Method: "notifications/cancelled", Params: params, Notification: true})
}

func (c *Conn) exchangeOf(k *call, began time.Time) *record.Exchange {
	r := &k.reply
	ex := c.newExchange(began, record.Client, &k.sent)
	ex.Duration, ex.Outcome, ex.Probe, ex.HTTP = r.Took, r.Outcome, k.Probe, k.http
	ex.Standing = ex.Method == "subscriptions/listen" || k.HTTPMethod == http.MethodGet
	if declared := k.sent.Meta(wire.MetaProtocolVersion); declared.Exists() {
		ex.Revision = record.Revision(declared.Text())
	}
	if k.body != nil {
		ex.Request = &record.Message{Raw: k.body, Time: began, Size: len(k.body)}
	}
	if r.Err != nil {
		ex.Error = r.Err.Error()
	}
	switch {
	case errors.Is(r.Err, ErrTooLarge):
		ex.Response = &record.Message{Time: began.Add(r.Took), Size: MaxReply, Omitted: record.OmittedTooLarge}
	case r.Body != nil && k.body != nil:
		ex.Response = &record.Message{Raw: r.Body, Time: began.Add(r.Took), Size: k.size}
	}
	return ex
}

func (c *Conn) newExchange(began time.Time, from record.Side, message *wire.Envelope) *record.Exchange {
	ex := &record.Exchange{
		Time: began, Origin: record.OriginScan, Transport: c.kind, Revision: c.Revision(), Session: c.Session(),
		From: from, Method: message.Method.Text(), Name: message.Name(), Outcome: record.OutcomeOK,
	}
	if c.stream != nil {
		ex.Session = c.stream.name
	}
	return ex
}

// handleUnsolicited takes a message that answers no request: a notification, a request of
// the server's own, or noise. The call during which it came may be nil.
func (c *Conn) handleUnsolicited(raw []byte, message wire.Envelope, during *call) {
	now := time.Now()
	ex := c.newExchange(now, record.Server, &message)
	stored := &record.Message{Raw: raw, Time: now, Size: len(raw)}
	if during != nil {
		position := during.countSide()
		if during.OnMessage != nil && !during.OnMessage(message) {
			during.stop(errStoppedByProbe)
		}
		if position >= MaxSideMessages {
			return
		}
		if c.stream == nil || during.isNamedBy(&message) {
			ex.Parent = during.asParent(position)
		}
	}
	if !message.Method.Exists() {
		ex.From, ex.Response, ex.Outcome = record.Client, stored, message.Outcome()
	} else if ex.Request = stored; message.IsRequest() && c.sdk.forwardRequest(ex) {
		return
	}
	c.config.Observe(ex, nil)
}

func (k *call) countSide() (position int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.sideMessages++
	return k.sideMessages - 1
}

// isNamedBy reports whether a notification names the call by token or subscription.
func (k *call) isNamedBy(message *wire.Envelope) bool {
	token, subscription := message.Params.Get("progressToken"), message.Meta(wire.MetaSubscriptionID)
	return (token.Exists() && wire.IDKey(token) == wire.IDKey(k.sent.Meta("progressToken"))) ||
		(subscription.Exists() && wire.IDKey(subscription) == k.key)
}

func (k *call) asParent(position int) *record.Parent {
	if !k.sent.IsRequest() {
		return nil
	}
	return &record.Parent{
		Method: k.sent.Method.Text(), ID: string(k.sent.ID.Raw()), Position: position,
		ProgressToken: string(k.sent.Meta("progressToken").Raw()), LogLevel: k.sent.Meta(wire.MetaLogLevel).Text(),
		Subscribed: string(k.sent.Params.Get("notifications").Raw()),
	}
}

// looseKey is a key under which an id is found even if the server retyped it.
func looseKey(key string) string {
	if unquoted, err := strconv.Unquote(key); err == nil {
		return unquoted
	}
	return key
}

func open(raw []byte) wire.Envelope {
	root, _ := wire.Parse(raw) // the rules say what is wrong with it
	return wire.Open(root)
}

func answers(message *wire.Envelope) bool {
	return message.Root.Kind() == wire.Array || message.IsResponse()
}

// Quote returns text as a JSON string.
func Quote(text string) []byte {
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 is replaced
	return quoted
}
