package protocol

import (
	"bytes"
	"slices"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/protocol/shape"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

var cacheable = []string{"server/discover", "resources/read", "tools/list", "prompts/list", "resources/list", "resources/templates/list"}

// The rules of the stateless revision name no Revisions: to know a server's
// era they must see its handshakes too.
var statelessRules = []rule.Rule{
	{Exchange: missingDiscover, Rule: record.Rule{
		ID: "protocol/discover-missing", Title: "A stateless server does not implement server/discover",
		Meaning:     "A server that answers in revision 2026-07-28 must implement server/discover. Clients take a refusal to mean that it speaks only older revisions. A server that really does may refuse it.",
		Example:     "server/discover gets -32601 from a server whose other results carry resultType",
		Remediation: "Answer server/discover with supportedVersions and capabilities.",
		Severity:    low, Level: must, Clause: "server/discover", Requirements: []int{18},
	}},
	{Exchange: versionRefusal, Rule: record.Rule{
		ID: "protocol/version-refusal", Title: "A stateless server does not refuse a version properly",
		Meaning:     "An unsupported version must get error -32022 with the supported ones. A server that refuses initialize should name its versions too, as older clients can only show that message.",
		Example:     `a request for version "1999-01-01" is served`,
		Remediation: "Check the version of each request, and list the supported ones in the error.",
		Severity:    low, Level: must, Clause: "basic/versioning", Requirements: []int{18, 19},
	}},
	{Exchange: resultType, Rule: record.Rule{
		ID: "protocol/result-type", Title: "A stateless result has no valid resultType",
		Meaning:     "Every result of 2026-07-28 says whether it is complete, needs input, or is of a kind that a negotiated extension defines.",
		Example:     `{"resultType":"done","content":[]}`,
		Remediation: `Set "resultType":"complete" on final results. A server of an older revision should refuse a request for 2026-07-28.`,
		Severity:    medium, Level: must, Clause: "basic", Requirements: []int{20},
	}},
	{Exchange: wrongDirection, Rule: record.Rule{
		ID: "protocol/wrong-direction", Title: "A message comes from the side that may not send it",
		Meaning:     "Most methods belong to one side. From 2026-07-28 a server sends no requests at all, and asks for input through its result.",
		Example:     "the server sends sampling/createMessage on the stream of a 2026-07-28 request",
		Remediation: "Answer with input_required in 2026-07-28. Otherwise stop sending the message.",
		Severity:    medium, Level: must, Clause: "basic/transports", Requirements: []int{21},
	}},
	{Exchange: cacheHints, Methods: withHandshakes(cacheable...), Rule: record.Rule{
		ID: "protocol/cache-hints", Title: "A cacheable result has no valid ttlMs and cacheScope",
		Meaning:     "From 2026-07-28, lists, resources and server/discover say for how long and for whom they may be cached, with one scope for all pages of a list.",
		Example:     `{"resultType":"complete","tools":[]}`,
		Remediation: `Add ttlMs, 0 or more, and cacheScope. "ttlMs":0 with "cacheScope":"private" is always safe.`,
		Severity:    low, Level: must, Clause: "server/utilities/caching", Requirements: []int{69},
	}},
	{Exchange: unrequestedLog, Rule: record.Rule{
		ID: "protocol/log-not-requested", Title: "A stateless server sends logs that were not asked for",
		Meaning:     "From 2026-07-28 a request gets log messages only if its _meta has a logLevel, and only those at or above it.",
		Example:     `a debug message on a request whose logLevel is "error"`,
		Remediation: "Filter log messages by the logLevel of the request that they belong to.",
		Severity:    low, Level: must, Clause: "server/utilities/logging", Requirements: []int{68},
	}},
}

// discovery counts how often a server went between refusing discover and
// answering statelessly. Once is an upgrade or a rollback.
type discovery struct {
	refusing, answering bool
	flips               int
}

func missingDiscover(p *rule.Pass, ex *rule.Exchange) {
	if !ex.Revision.Stateless() || ex.From != record.Client {
		return
	}
	d := rule.Recall[discovery](p.RuleState)
	code, _ := errorCode(ex)
	discover := ex.Method == "server/discover"
	switch {
	case discover && succeeded(ex):
		*d = discovery{}
		p.Checked()
		return
	case discover && code == wire.CodeMethodNotFound && !d.refusing:
	case !discover && !d.answering && ex.Resp.Result.Get("resultType").Exists():
	default:
		return
	}
	if d.refusing || d.answering {
		d.flips++
	}
	d.refusing, d.answering = discover, !discover
	if d.flips > 1 || (d.flips == 1 && ex.Origin == record.OriginScan) {
		blameGeneral(p, ex, record.Server, rule.Problem{Message: "The server answers in revision 2026-07-28, yet refuses server/discover as an unknown method."})
	}
}

type acceptedInitialize bool

func versionRefusal(p *rule.Pass, ex *rule.Exchange) {
	known := eraOf(p, ex)
	if ex.Revision.Known() && ex.Method != "initialize" {
		return
	}
	code, refused := errorCode(ex)
	if ex.Method == "initialize" {
		dual := rule.Recall[acceptedInitialize](p.RuleState)
		*dual = *dual || acceptedInitialize(succeeded(ex))
		fault, _ := paramsFault(ex)
		fromOlderClient := fault == nil && !ex.Revision.Stateless() && !ex.Req.Meta(wire.MetaProtocolVersion).Exists()
		if known == eraStateless && !bool(*dual) && refused && code != wire.CodeInternal && fromOlderClient && !bytes.Contains(ex.Resp.Error.Raw(), []byte(stateless)) {
			p.Report(rule.Problem{Key: "initialize", At: ex.Resp.Error, Level: should, Severity: info,
				Message: "The server refused initialize without naming the versions that it supports."})
		}
		return
	}
	asked := ex.Req.Meta(wire.MetaProtocolVersion)
	if known != eraStateless || asked.Kind() != wire.String || plausibleVersion(asked.Text()) || !ex.Req.IsRequest() || ex.Response == nil || rejectedBeforeMCP(ex) {
		return
	}
	p.Checked()
	// A server of both eras may refuse an early date as the older era did.
	if olderRefusal := asked.Text() < string(stateless) && !succeeded(ex); !olderRefusal && code != wire.CodeUnsupportedVersion && code != wire.CodeHeaderMismatch && ex.Outcome != record.OutcomeTransportError {
		blameGeneral(p, ex, record.Server, rule.Problem{Key: "unsupported", Message: "A request for a version that does not exist was not refused with error -32022."})
	}
}

func resultType(p *rule.Pass, ex *rule.Exchange) {
	known := eraOf(p, ex)
	if !ex.Revision.Stateless() || known == eraHandshake || ex.From != record.Client || ex.Request == nil ||
		ex.Method == "initialize" || ex.Resp.Result.Kind() != wire.Object || !answered(ex) {
		return
	}
	p.Checked()
	kind := ex.Resp.Result.Get("resultType")
	switch {
	case kind.Is("complete") || kind.Is("input_required") || kind.Is("task"):
	case !kind.Exists() && known == eraUnknown:
		blameGeneral(p, ex, record.Server, rule.Problem{Key: "missing", At: ex.Resp.Result, Severity: low, Level: should, Confidence: record.ConfidencePossible,
			Message: "A request for revision 2026-07-28 got a result without resultType. The server may speak only an older revision."})
	case !kind.Exists():
		// Clients read it as complete.
		blameGeneral(p, ex, record.Server, rule.Problem{Key: "missing", At: ex.Resp.Result, Severity: low, Message: "The result of " + methodKey(ex.Method) + " has no resultType."})
	case kind.Kind() != wire.String || !hasOtherExtension(ex.ClientCapabilities()):
		blame(p, ex, record.Server, rule.Problem{Key: "unknown", At: kind, Message: "The result's resultType is not one that the client can know."})
	}
}

func hasOtherExtension(capabilities wire.Value) bool {
	for name := range capabilities.Get("extensions").Members() {
		if !name.Is(tasksExtension) {
			return true
		}
	}
	return false
}

func wrongDirection(p *rule.Pass, ex *rule.Exchange) {
	isStateless := speaksStateless(p, ex)
	if !ex.Req.Method.Exists() {
		return
	}
	if ex.From == record.Server {
		p.Checked()
	}
	_, method := methodShapes(ex.Revision, ex.Method)
	switch {
	case isStateless && ex.From == record.Server && ex.Req.IsRequest():
		blameGeneral(p, ex, record.Server, rule.Problem{Key: methodKey(ex.Method), At: ex.Req.Root, Message: "The server sent a request, which no server does in revision 2026-07-28."})
	case method != nil && method.From == ex.From.Other():
		blameGeneral(p, ex, ex.From, rule.Problem{Key: ex.Method, At: ex.Req.Root, Message: "The " + string(ex.From) + " sent " + ex.Method + ", which only a " + string(method.From) + " may."})
	}
}

func cacheHints(p *rule.Pass, ex *rule.Exchange) {
	result := ex.Resp.Result
	if !speaksStateless(p, ex) || ex.Method == "initialize" || result.Kind() != wire.Object || !complete(ex) || isRetry(ex) {
		return
	}
	p.Checked()
	report := func(key, what string, at wire.Value) {
		blameGeneral(p, ex, record.Server, rule.Problem{Key: ex.Method + " " + key, At: at, Message: "The result of " + ex.Method + " " + what + "."})
	}
	ttl, scope := result.Get("ttlMs"), result.Get("cacheScope")
	if n, _ := ttl.Float(); !shape.IsInteger(ttl) || n < 0 {
		report("ttlMs", "has no ttlMs that is an integer of 0 or more", ttl)
		return
	}
	if !scope.Is("public") && !scope.Is("private") {
		report("cacheScope", `has no cacheScope that is "public" or "private"`, scope)
		return
	}
	if cursor := ex.Req.Params.Get("cursor"); cursor.Given() {
		if before, _ := lookUp[string](p, digestOf(ex.Method, ex.Identity, cursor.Text())); *before != "" && !scope.Is(*before) {
			report("pages", "changes its cacheScope from one page to the next", scope)
		}
	}
	if next := result.Get("nextCursor"); next.Given() {
		after, _ := lookUp[string](p, digestOf(ex.Method, ex.Identity, next.Text()))
		*after = scope.Text()
	}
}

func unrequestedLog(p *rule.Pass, ex *rule.Exchange) {
	// On stdio nothing says which request a message belongs to.
	if !speaksStateless(p, ex) || ex.Method != "notifications/message" || ex.Parent == nil || ex.Parent.Method == listen {
		return
	}
	p.Checked()
	level := slices.Index(shape.LogLevels, ex.Req.Params.Get("level").Text())
	switch {
	case ex.Parent.LogLevel == "":
		blameGeneral(p, ex, record.Server, rule.Problem{Key: "unasked", At: ex.Req.Params, Message: "The server sent a log message on a request that has no logLevel."})
	case level >= 0 && level < slices.Index(shape.LogLevels, ex.Parent.LogLevel):
		blameGeneral(p, ex, record.Server, rule.Problem{Key: "level", Level: should, At: ex.Req.Params, Message: "The server sent a log message below the request's logLevel."})
	}
}
