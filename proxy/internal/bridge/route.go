package bridge

import (
	"bytes"
	"strconv"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// abandonedLogWindow is how long an abandoned call may be taken to go on logging.
const abandonedLogWindow = time.Minute

// receive routes one line of the child's output.
func (s *server) receive(line []byte) {
	s.bridge.unread.makeRoom(int64(len(line)))
	root, err := wire.Parse(line)
	switch {
	case err != nil:
		s.report(line, record.OutcomeMalformed)
		s.recoverReply(line)
		s.failBrokenReplies(line)
	case root.Kind() == wire.Array && isBatch(root):
		for member := range root.Items() {
			s.route(wire.Open(member))
		}
	default:
		s.route(wire.Open(root))
	}
}

func isBatch(array wire.Value) bool {
	for member := range array.Items() {
		return member.Get("jsonrpc").Exists()
	}
	return false
}

func (s *server) route(message wire.Envelope) {
	// Without the version member, it is more likely a structured log line,
	// which may well quote the id of a call.
	versioned := message.Version.Exists()
	if versioned {
		s.unfinished = replyScanner{}
	}
	answers := versioned || message.Result.Exists() || message.Error.Get("code").Exists()
	switch {
	case !message.Method.Exists() && answers && s.answer(&message):
	case versioned && message.IsResponse():
		s.report(message.Root.Raw(), message.Outcome())
	case !versioned || message.Method.Kind() != wire.String:
		s.report(message.Root.Raw(), record.OutcomeMalformed)
	case !s.shared:
		s.routeInSession(&message)
	case message.IsRequest():
		s.refuseRequest(&message)
	default:
		s.routeShared(&message)
	}
}

// answer delivers a response, and reports whether it answered anything.
func (s *server) answer(message *wire.Envelope) bool {
	b := s.bridge
	b.mu.Lock()
	key := wire.IDKey(message.ID)
	late := s.abandoned.Remove(key)
	c := s.calls[key]
	if c == nil && !late {
		c = s.calls[otherTypeKey(message.ID)]
	}
	probed := c == nil && s.shared && message.ID.Is(probeID)
	s.answered = s.answered || c != nil || probed
	if c != nil {
		s.removeCall(c)
	}
	b.mu.Unlock()

	if c != nil || probed {
		b.options.Up(true)
	}
	if probed {
		s.readProbeAnswer(message)
	}
	if c != nil {
		s.deliverResponse(c, message)
	}
	return c != nil || late || probed
}

// otherTypeKey finds the call of a server that answers 1 with "1", or the reverse.
func otherTypeKey(id wire.Value) string {
	other := id.Bytes()
	if id.Kind() == wire.Number {
		other = []byte(strconv.Quote(string(id.Raw())))
	}
	value, _ := wire.Parse(other)
	return wire.IDKey(value)
}

func (s *server) deliverResponse(c *call, message *wire.Envelope) {
	var edits []edit
	if c.alias != nil {
		edits = append(edits, edit{message.ID, c.id})
		if tag := message.Result.Get("_meta").Get(wire.MetaSubscriptionID); tag.Exists() {
			edits = append(edits, edit{tag, c.id})
		}
	}
	if s.shared && c.method == "tools/list" {
		s.bridge.mirrors.learn(message.Result.Get("tools"))
	}
	code, _ := message.Error.Get("code").Int()
	c.stream.push(event{data: splice(message.Root, edits...), final: true, code: code})
}

// routeShared delivers a notification of the shared child to the one call
// that it belongs to. One that names no call goes to nobody.
func (s *server) routeShared(message *wire.Envelope) {
	tag := message.Meta(wire.MetaSubscriptionID)
	var named wire.Value
	switch {
	case message.Method.Is(methodProgress):
		named = message.Params.Get("progressToken")
	case message.Method.Is(methodCancelled):
		named = message.Params.Get("requestId")
	}
	ends := message.Method.Is(methodCancelled)

	s.bridge.mu.Lock()
	c := s.recipient(message, named, tag)
	if c != nil && ends {
		s.abandon(c)
	}
	s.bridge.mu.Unlock()
	if c == nil {
		return
	}
	var edits []edit
	if tag.Exists() {
		edits = append(edits, edit{tag, c.id})
	}
	if ends && named.Exists() {
		edits = append(edits, edit{named, c.id})
	} else if named.Exists() {
		edits = append(edits, edit{named, c.token})
	}
	c.stream.push(event{data: splice(message.Root, edits...)})
	if ends {
		c.stream.release()
	}
}

func (s *server) recipient(message *wire.Envelope, named, tag wire.Value) *call {
	switch {
	case named.Exists():
		if c := s.calls[wire.IDKey(named)]; c != nil && (c.token != nil || message.Method.Is(methodCancelled)) {
			return c
		}
	case tag.Exists():
		if c := s.calls[wire.IDKey(tag)]; c != nil && c.method == methodListen {
			return c
		}
	case message.Method.Is(methodLog) && time.Since(s.era.lastAbandoned) > abandonedLogWindow:
		// On stdio a log names no request. It has an owner only while one call runs.
		if c := s.soleCall(); c != nil && c.wantsLogs {
			return c
		}
	}
	return nil
}

func (s *server) soleCall() (sole *call) {
	for _, c := range s.calls {
		if c.method == methodListen {
			continue
		}
		if sole != nil {
			return nil
		}
		sole = c
	}
	return sole
}

// refuseRequest answers a request of the shared child, which its era forbids
// and no client could answer, so that the child does not wait for ever.
func (s *server) refuseRequest(message *wire.Envelope) {
	reply := wire.ErrorResponse(message.ID.Raw(), wire.CodeMethodNotFound, "A stateless client takes no requests", nil)
	select {
	case s.outbox <- append(reply, '\n'):
	default:
	}
	s.bridge.mu.Lock()
	stateless := s.era.stateless
	s.bridge.mu.Unlock()
	if stateless {
		exchange := s.exchange(record.OutcomeRPCError)
		exchange.From, exchange.Method = record.Server, message.Method.Text()
		exchange.Revision, exchange.Request = record.Revision20260728, s.recorded(message.Root.Raw())
		s.bridge.options.Observe(exchange)
	}
}

// routeInSession picks the stream for a request or notification of a
// session's child. All of them lead to the same client.
func (s *server) routeInSession(message *wire.Envelope) {
	next := event{data: splice(message.Root)}
	method := message.Method.Text()
	s.bridge.mu.Lock()
	defer s.bridge.mu.Unlock()

	var owner *call
	switch {
	case method == methodProgress:
		token := wire.IDKey(message.Params.Get("progressToken"))
		owner = s.newestCall(func(c *call) bool { return c.token != nil && c.tokenKey == token })
		if owner == nil && s.abandoned.Contains(abandonedToken(token)) {
			return
		}
	case !aboutSession(method):
		owner = s.newestCall(func(c *call) bool { return c.stream.takesEvents })
	}
	switch {
	case owner != nil:
		owner.stream.push(next)
	case len(s.listeners) > 0:
		s.listeners[len(s.listeners)-1].push(next)
	case method != methodProgress:
		s.backlog.add(next, message.IsRequest())
	}
}

// aboutSession reports whether a notification belongs on the GET stream
// rather than with a running call.
func aboutSession(method string) bool {
	return strings.HasSuffix(method, "/list_changed") || method == "notifications/resources/updated"
}

// report records output that is for no client: noise, or a response to nothing.
func (s *server) report(line []byte, outcome record.Outcome) {
	exchange := s.exchange(outcome)
	exchange.Response = s.recorded(line)
	s.bridge.options.Observe(exchange)
}

func (s *server) exchange(outcome record.Outcome) *record.Exchange {
	return &record.Exchange{
		Time: time.Now(), Target: s.bridge.options.Name, Origin: record.OriginLive,
		Transport: record.TransportStdio, From: record.Client, Outcome: outcome,
	}
}

func (s *server) recorded(raw []byte) *record.Message {
	message := &record.Message{Time: time.Now(), Size: len(raw)}
	if int64(len(raw)) > int64(s.bridge.options.Limits.Analysis) {
		message.Omitted = record.OmittedTooLarge
	} else {
		message.Raw = bytes.Clone(raw)
	}
	return message
}
