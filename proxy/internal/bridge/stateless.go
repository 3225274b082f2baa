package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/version"
	"github.com/mcpvigil/mcpvigil/internal/mcp/process"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const probeID = "mcpvigil-discover"

// era is what is known of the shared child. Older servers answer a stateless
// request as if it came from their one client, so none is sent to a child
// before its answer to server/discover shows that it can be shared.
type era struct {
	probed        chan struct{} // closed once it has answered
	stateless     bool
	versions      []string // empty if it named none
	lastAbandoned time.Time
}

// needsHandshake is how a server with sessions meets a request without one.
// It must not be 404 with -32601, from which clients conclude the opposite.
func needsHandshake(why string) *refusal {
	return refuse(http.StatusBadRequest, wire.CodeInvalidRequest, "Send initialize first: "+why)
}

func (b *Bridge) postStateless(sent *post) (*http.Response, error) {
	message := &sent.messages[0]
	if sent.batch || !message.Method.Exists() {
		return nil, refuse(http.StatusBadRequest, wire.CodeInvalidRequest, "Invalid request: without a session, send one request or notification")
	}
	if message.IsNotification() {
		return b.notifyShared(sent)
	}
	s, err := b.sharedServer(sent.request.Context())
	if err != nil {
		if _, refused := errors.AsType[*refusal](err); !refused && message.Method.Is(methodDiscover) && sent.request.Context().Err() == nil {
			// The probe may have crashed it. If not, initialize will fail too.
			err = needsHandshake(err.Error())
		}
		return nil, err
	}
	if err := b.checkStateless(sent.request.Header, message, s.era.versions); err != nil {
		return nil, err
	}
	return s.respond(sent)
}

// notifyShared withholds notifications that name a request, since the child
// would take the id for another client's, and those without that era's _meta,
// on which a server of both eras may switch to the older one.
func (b *Bridge) notifyShared(sent *post) (*http.Response, error) {
	message := &sent.messages[0]
	if message.Method.Is(methodCancelled) || message.Method.Is(methodProgress) || !message.Meta(wire.MetaProtocolVersion).Exists() {
		return emptyResponse(http.StatusAccepted), nil
	}
	s, err := b.sharedServer(sent.request.Context())
	if err != nil {
		return nil, err
	}
	return s.respond(sent)
}

// sharedServer returns the shared child once it is known to be stateless.
func (b *Bridge) sharedServer(ctx context.Context) (*server, error) {
	s, err := b.startShared(ctx)
	if err != nil {
		return nil, err
	}
	select {
	case <-s.era.probed:
	default:
		if err := s.awaitEra(ctx); err != nil {
			return nil, err
		}
	}
	if !s.era.stateless {
		// The client's next step starts a child, which may need a lock or port that this one holds.
		s.process.Stop(process.Grace / 4)
		return nil, needsHandshake(lacksStateless)
	}
	return s, nil
}

const lacksStateless = "this server does not speak " + string(record.Revision20260728)

func (s *server) awaitEra(ctx context.Context) error {
	select {
	case <-s.era.probed:
	case <-s.gone:
		select {
		case <-s.era.probed:
		default:
			return s.failure
		}
	case <-time.After(s.bridge.probeTimeout - time.Since(s.started)):
		// It keeps running, in case it is only slow to start.
		return needsHandshake("this server has not answered " + methodDiscover)
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

func (b *Bridge) startShared(ctx context.Context) (*server, error) {
	select {
	case b.sharedStarts <- struct{}{}:
		defer func() { <-b.sharedStarts }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	b.mu.Lock()
	s, legacy := b.shared, time.Now().Before(b.legacyUntil)
	if s != nil && s.era.stateless {
		s.lastUsed = time.Now()
	}
	b.mu.Unlock()
	if s != nil {
		return s, nil
	}
	if legacy {
		return nil, needsHandshake(lacksStateless)
	}
	s, err := b.start(ctx, true)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	if _, serving := b.servers[s]; serving {
		b.shared = s
	}
	b.mu.Unlock()
	s.outbox <- probe()
	return s, nil
}

func probe() []byte {
	const request = `{"jsonrpc":"2.0","id":%q,"method":%q,"params":{"_meta":{%q:%q,%q:{},%q:{"name":"mcpvigil","version":%q}}}}` + "\n"
	return fmt.Appendf(nil, request, probeID, methodDiscover, wire.MetaProtocolVersion, record.Revision20260728,
		wire.MetaClientCapabilities, wire.MetaClientInfo, version.String())
}

// readProbeAnswer reads the answer to the probe.
func (s *server) readProbeAnswer(answer *wire.Envelope) {
	listed := answer.Result.Get("supportedVersions")
	code, _ := answer.Error.Get("code").Int()
	if code == wire.CodeUnsupportedVersion {
		listed = answer.Error.Get("data").Get("supported")
	}
	var versions []string
	for item := range listed.Items() {
		versions = append(versions, item.Text())
	}
	// Some older servers answer any unknown method with an empty result.
	stateless := slices.ContainsFunc(versions, isStateless) ||
		len(versions) == 0 && (answer.Result.Get("resultType").Exists() || code == wire.CodeMissingCapability)

	b := s.bridge
	b.mu.Lock()
	defer b.mu.Unlock()
	select {
	case <-s.era.probed:
		return
	default:
	}
	s.era.stateless, s.era.versions, s.lastUsed = stateless, versions, time.Now()
	if !stateless {
		b.legacyUntil = time.Now().Add(b.options.Target.Children.IdleTimeout)
		s.retire()
	}
	close(s.era.probed)
}

// checkStateless does what the stateless revision asks of an HTTP server.
func (b *Bridge) checkStateless(header http.Header, message *wire.Envelope, supported []string) error {
	meta := message.Params.Get("_meta")
	claimed := meta.Get(wire.MetaProtocolVersion)
	switch {
	case ambiguous(message.Params, "_meta") || ambiguous(meta, "progressToken"):
		return refuse(http.StatusBadRequest, wire.CodeInvalidRequest, "Invalid request: a member is repeated, or spelt in the wrong case")
	case claimed.Kind() != wire.String:
		return refuse(http.StatusBadRequest, wire.CodeInvalidParams, "params._meta lacks "+wire.MetaProtocolVersion)
	case meta.Get(wire.MetaClientCapabilities).Kind() != wire.Object:
		return refuse(http.StatusBadRequest, wire.CodeInvalidParams, "params._meta lacks "+wire.MetaClientCapabilities)
	}
	if name := b.mirrors.mismatch(header, message); name != "" {
		return refuse(http.StatusBadRequest, wire.CodeHeaderMismatch, "Header mismatch: "+name+" is missing, malformed or unlike the body")
	}
	// On stdio some servers look at the version of their first request alone.
	if len(supported) == 0 {
		supported = []string{string(record.Revision20260728)}
	}
	if requested := claimed.Text(); !isStateless(requested) || !slices.Contains(supported, requested) {
		refused := refuse(http.StatusBadRequest, wire.CodeUnsupportedVersion, "Unsupported protocol version")
		refused.data, _ = json.Marshal(struct { // strings cannot fail
			Supported []string `json:"supported"`
			Requested string   `json:"requested"`
		}{supported, requested})
		return refused
	}
	if message.Method.Is(methodInitialize) {
		return refuse(http.StatusNotFound, wire.CodeMethodNotFound, "Method not found: the stateless revision has no initialize")
	}
	return nil
}
