package protocol

import (
	"bytes"
	"regexp"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

var metaRules = []rule.Rule{
	{Exchange: metaKeys, Definition: definitionMetaKeys, Kinds: listedKinds, Rule: record.Rule{
		ID: "protocol/meta-key", Title: "A _meta key or an extension id is malformed",
		Meaning: "A key is an optional prefix of dotted labels and a slash, then a name that begins and ends with a letter or digit. " +
			"An extension id needs the prefix, and traceparent has the W3C format.",
		Example:     `"_meta":{"_private":true}`,
		Remediation: "Rename the key, for example to com.example/private.",
		Severity:    info, Level: must, Revisions: between(withElicitation, stateless), Clause: "basic", Requirements: []int{9},
	}},
	{Exchange: requiredMeta, Rule: record.Rule{
		ID: "protocol/required-meta", Title: "A stateless request lacks its required _meta, or is served without it",
		Meaning:     "Each request of 2026-07-28 names its protocol version and the client's capabilities. A server must refuse one that does not, with -32602.",
		Example:     `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"} with no clientCapabilities`,
		Remediation: "As a client, send both members; empty capabilities will do. As a server, refuse a request that lacks one.",
		Severity:    low, Level: must, Clause: "basic", Requirements: []int{16},
	}},
	{Exchange: peerInfo, Rule: record.Rule{
		ID: "protocol/peer-info-missing", Title: "A stateless peer does not say what it is",
		Meaning:     "Without a handshake, clientInfo and serverInfo in _meta are the only way to tell in a log which software and version spoke.",
		Example:     `a result of 2026-07-28 without io.modelcontextprotocol/serverInfo`,
		Remediation: "Put the name and version in the _meta of each request or result.",
		Severity:    info, Level: should, Clause: "basic", Requirements: []int{17},
	}},
}

const metaPrefix = `[A-Za-z]([A-Za-z0-9-]*[A-Za-z0-9])?(\.[A-Za-z]([A-Za-z0-9-]*[A-Za-z0-9])?)*/`

var (
	// metaKeyEnds is what the MUSTs ask for: they concern the prefix and the ends of the name.
	metaKeyEnds = regexp.MustCompile(`(?s)^(` + metaPrefix + `[A-Za-z0-9].*|[A-Za-z0-9][^/]*)[A-Za-z0-9]$`)
	metaKey     = regexp.MustCompile(`^(` + metaPrefix + `)?([A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?)?$`)
	traceParent = regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}(-.*)?$`)
)

func validMetaKey(key []byte) bool {
	// The keys of nearly every request skip the pattern.
	switch string(key) {
	case "progressToken", "traceparent", wire.MetaProtocolVersion, wire.MetaClientCapabilities, wire.MetaClientInfo, wire.MetaServerInfo:
		return true
	}
	return metaKey.Match(key) || wire.HasPlaceholder(key)
}

func badMetaKey(meta wire.Value) rule.Problem {
	var advice rule.Problem
	for name := range meta.Members() {
		switch {
		case validMetaKey(name.Bytes()):
		case !metaKeyEnds.Match(name.Bytes()):
			return rule.Problem{Key: "key", At: name, Message: "A _meta key has a malformed prefix or name."}
		case advice.Key == "":
			advice = rule.Problem{Key: "characters", At: name, Level: record.LevelMay,
				Message: "A _meta key's name holds other characters than letters, digits, hyphens, underscores and dots."}
		}
	}
	return advice
}

func badStatelessMeta(meta, capabilities wire.Value) rule.Problem {
	if parent := meta.Get("traceparent"); parent.Exists() && !traceParent.Match(parent.Bytes()) && !wire.HasPlaceholder(parent.Bytes()) {
		return rule.Problem{Key: "traceparent", At: parent, Message: "The traceparent in _meta is not in the W3C format."}
	}
	for name := range capabilities.Get("extensions").Members() {
		if !validMetaKey(name.Bytes()) && !metaKeyEnds.Match(name.Bytes()) || !bytes.Contains(name.Bytes(), []byte("/")) {
			return rule.Problem{Key: "extension", At: name, Message: "An extension id lacks a prefix, or is malformed."}
		}
	}
	return rule.Problem{}
}

func metaKeys(p *rule.Pass, ex *rule.Exchange) {
	judge := func(holder, capabilities wire.Value, side record.Side) {
		meta := holder.Get("_meta")
		if !meta.Exists() && !capabilities.Exists() {
			return
		}
		p.Checked()
		problem := badMetaKey(meta)
		if (problem.Key == "" || problem.Level != "") && ex.Revision.Stateless() {
			if breach := badStatelessMeta(meta, capabilities); breach.Key != "" {
				problem = breach
			}
		}
		if problem.Key != "" {
			problem.Severity = info
			blameGeneral(p, ex, side, problem)
		}
	}
	judge(ex.Req.Params, ex.Req.Meta(wire.MetaClientCapabilities), ex.From)
	judge(ex.Resp.Result, ex.Resp.Result.Get("capabilities"), ex.From.Other())
}

func definitionMetaKeys(p *rule.Pass, def *rule.Definition) {
	if problem := badMetaKey(def.Value.Get("_meta")); problem.Key != "" {
		p.Report(problem)
	}
}

func requiredMeta(p *rule.Pass, ex *rule.Exchange) {
	isStateless := speaksStateless(p, ex)
	if !ex.Revision.Stateless() || ex.From != record.Client || !ex.Req.IsRequest() || ex.Method == "initialize" {
		return
	}
	meta, missing := ex.Req.Params.Get("_meta"), "clientCapabilities"
	if !meta.Get(wire.MetaProtocolVersion).Exists() {
		// Without a header to say otherwise, it may be a request of the older era.
		if missing = "protocolVersion"; ex.HTTP == nil {
			return
		}
	} else if meta.Get(wire.MetaClientCapabilities).Exists() {
		return
	}
	blameGeneral(p, ex, record.Client, rule.Problem{Key: missing, At: ex.Req.Root, Message: "The client's request has no " + missing + " in _meta."})
	if isStateless && ex.Response != nil {
		p.Checked()
		if succeeded(ex) {
			blameGeneral(p, ex, record.Server, rule.Problem{Key: missing, Message: "The server served a request with no " + missing + " in _meta, instead of error -32602."})
		}
	}
}

func peerInfo(p *rule.Pass, ex *rule.Exchange) {
	if !speaksStateless(p, ex) || ex.From != record.Client || !succeeded(ex) {
		return
	}
	p.Checked()
	if ex.Req.Params.Exists() && !ex.Req.Meta(wire.MetaClientInfo).Exists() {
		blameGeneral(p, ex, record.Client, rule.Problem{Severity: info, Evidence: ex.Method, Message: "The client's request has no clientInfo in _meta."})
	}
	if !ex.Resp.Result.Get("_meta").Get(wire.MetaServerInfo).Exists() {
		blameGeneral(p, ex, record.Server, rule.Problem{Evidence: ex.Method, Message: "The server's result has no serverInfo in _meta."})
	}
}
