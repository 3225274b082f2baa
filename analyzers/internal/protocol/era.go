package protocol

import (
	"slices"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// era is what a server has shown of the stateless revision. A request names
// the revision that the client hopes for, which an older server may refuse in
// any way it likes, or answer in its own.
type era int

const (
	eraUnknown era = iota
	eraHandshake
	eraStateless
)

// eraOf learns from ex, and returns what is known of the server. Each rule
// keeps its own answer, so one that limits its methods uses withHandshakes.
func eraOf(p *rule.Pass, ex *rule.Exchange) era {
	known := rule.Recall[era](p.RuleState)
	if ex.From != record.Client {
		return *known
	}
	if ex.Method == "initialize" {
		if *known == eraUnknown && succeeded(ex) {
			*known = eraHandshake
		}
		return *known
	}
	if ex.Revision != stateless {
		return *known
	}
	code, refused := errorCode(ex)
	switch result := ex.Resp.Result; {
	case code == wire.CodeUnsupportedVersion:
		*known = eraFromVersions(ex.Resp.Error.Get("data").Get("supported"))
	case code == wire.CodeHeaderMismatch || code == wire.CodeMissingCapability:
		*known = eraStateless
	case ex.Method != "server/discover":
		if *known != eraStateless && (result.Get("resultType").Exists() || result.Get("_meta").Get(wire.MetaServerInfo).Exists()) {
			*known = eraStateless
		}
	case succeeded(ex):
		*known = eraFromVersions(result.Get("supportedVersions"))
		if result.Get("resultType").Exists() && !result.Get("supportedVersions").Exists() {
			*known = eraStateless
		}
	case ex.Origin == record.OriginScan && *known == eraStateless:
		// A probe was refused, as it should be.
	case refused || (ex.Outcome == record.OutcomeHTTPError && !rejectedBeforeMCP(ex)):
		*known = eraHandshake
	}
	return *known
}

func eraFromVersions(versions wire.Value) era {
	for version := range versions.Items() {
		if version.Is(string(stateless)) {
			return eraStateless
		}
	}
	return eraHandshake
}

func withHandshakes(methods ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(methods, "initialize", "server/discover"))))
}

// answerRevision is the revision by which the server's answer is judged.
func answerRevision(p *rule.Pass, ex *rule.Exchange) record.Revision {
	if eraOf(p, ex) != eraStateless && ex.Revision == stateless {
		return ""
	}
	return ex.Revision
}

// speaksStateless reports whether ex is a stateless request to a server that
// is known to speak that revision.
func speaksStateless(p *rule.Pass, ex *rule.Exchange) bool {
	return eraOf(p, ex) == eraStateless && ex.Revision == stateless
}

// negotiating reports whether ex is a client's try at the stateless revision
// that the server has refused, without ever having spoken it.
func negotiating(p *rule.Pass, ex *rule.Exchange) bool {
	if eraOf(p, ex) == eraStateless || ex.From != record.Client || ex.Resp.Result.Exists() {
		return false
	}
	refused := ex.Resp.Error.Given() || (ex.HTTP != nil && ex.HTTP.Status >= 300)
	return ex.Method == "server/discover" || (ex.Revision == stateless && refused)
}
