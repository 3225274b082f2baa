package protocol_test

import (
	"encoding/base64"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

const (
	client = record.Client
	server = record.Server
)

// ruleCase is a transcript that draws a finding against one side, and a near miss that draws none of that rule.
type ruleCase struct {
	rule, name  string
	fault       record.Side
	fires, miss transcript
}

func messageCases() []ruleCase {
	list := rpc(`"id":1,"method":"tools/list"`)
	answer := func(members string) transcript {
		return of(raw(revD, list, rpc(members)))
	}
	batched := func(s step) step { s.Request.Batched = true; return s }
	wholeBatch := func(revision record.Revision, response string) transcript {
		return of(raw(revision, "["+list+"]", response))
	}
	stray := func(members string) step { return raw(revD, "", rpc(members)) }
	image := func(mime, data string) transcript {
		return of(called(revD, `"content":[{"type":"image","mimeType":"`+mime+`","data":"`+data+`"}]`))
	}
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	link := `"content":[{"type":"resource_link","name":"n","uri":"a:b"}]`
	return []ruleCase{
		{"invalid-json", "NaN", server, answer(`"id":1,"result":{"a":NaN}`), of(raw(revD, list, "<html>").http(502).outcome(record.OutcomeTransportError))},
		{"invalid-json", "Latin-1", server, answer("\"id\":1,\"result\":{\"a\":\"K\xf6ln\"}"), answer(`"id":1,"result":{"a":"Köln"}`)},
		{"invalid-json", "as the first stateless answer", server,
			of(exchange(revE, "tools/list", "", `"result":`).http(200)), of(exchange(revE, "server/discover", "", `"result":`).http(200))},
		{"invalid-json", "from the client", client, of(raw(revD, `{"jsonrpc":`, "")), of(ping())},
		{"stdout-noise", "banner", server, of(raw(revD, "", "Server v1 ready")), of(stray(`"id":null,"error":{"code":-32700,"message":"m"}`))},
		{"stdout-noise", "JSON log", server, of(raw(revD, "", `{"level":"info","id":5}`)), of(notify(revD, server, "message", `"level":"info","data":5`))},
		{"invalid-envelope", "result and error", server, answer(`"id":1,"result":{},"error":null`), answer(`"id":1,"result":{"error":null}`)},
		{"invalid-envelope", "code as text", server, answer(`"id":1,"error":{"code":"1","message":"m"}`),
			of(raw(revD, list, `{"error":"invalid_token"}`).http(401).outcome(record.OutcomeHTTPError))},
		{"invalid-envelope", "a gateway's error", server, of(raw(revD, list, `{"id":1,"error":{"code":400}}`).http(400)),
			of(raw(revD, list, `{"error":{"code":400}}`).http(400))},
		{"invalid-json", "an acknowledgement", server, of(raw(revD, list, "Accepted").http(200)), of(raw(revD, list, "Accepted").http(202))},
		{"invalid-envelope", "no version", server, of(raw(revD, list, `{"id":1,"result":{}}`)), wholeBatch(revB, "["+rpc(`"id":1,"result":{}`)+"]")},
		{"invalid-envelope", "null id", client, of(raw(revD, rpc(`"id":null,"method":"ping"`), "")), of(raw(revD, rpc(`"id":0,"method":"ping"`), ""))},
		{"ambiguous-member", "case variant", client, of(call(revD, "tools/call", `"name":"a","Name":"b"`, `"content":[]`)),
			of(call(revD, "tools/call", `"name":"a","arguments":{"x":1,"X":2}`, `"content":[]`))},
		{"batch-not-allowed", "after they were dropped", client, of(batched(ping())), of(batched(call(revB, "ping", "", "")))},
		{"batch-refused", "as a whole", server, wholeBatch(revB, rpc(`"id":null,"error":{"code":-32600,"message":"m"}`)),
			wholeBatch(revD, rpc(`"id":null,"error":{"code":-32600,"message":"m"}`))},

		{"id-reused", "in a session", client, session(raw(revD, list, ""), raw(revD, list, "")), session(raw(revE, list, ""), raw(revD, list, ""))},
		{"id-reused", "in flight", client, of(raw(revE, list, "").with(func(ex *record.Exchange) { ex.IDInFlight = true })),
			session(raw(revD, list, ""), raw(revD, rpc(`"id":"1","method":"ping"`), ""))},
		{"response-id-mismatch", "retyped", server, answer(`"id":"1","result":{}`), answer(`"id":1.0,"result":{}`)},
		{"response-id-mismatch", "rounded", server,
			of(raw(revD, rpc(`"id":9007199254740993,"method":"ping"`), rpc(`"id":9007199254740992,"result":{}`))),
			of(raw(revD, list, rpc(`"id":null,"error":{"code":-32000,"message":"no session"}`)).http(400))},
		{"unsolicited-response", "only in a whole session", server, session(opening(), stray(`"id":7,"result":{}`)), session(ping(), stray(`"id":7,"result":{}`))},
		{"unsolicited-response", "to a notification", server, session(opening(), stray(`"id":null,"error":{"code":-32601,"message":"m"}`)),
			session(opening(), raw(revD, "{", ""), stray(`"id":null,"error":{"code":-32700,"message":"m"}`))},
		{"unsolicited-response", "twice", server, of(stray(`"id":7,"result":{}`).under(record.Parent{Method: "ping", Answered: true})),
			session(opening(), stray(`"id":7,"result":{}`).outcome(record.OutcomeCancelled))},

		{"invalid-params", "log level", server, of(notify(revD, server, "message", `"level":"warn","data":1`)), of(notify(revD, server, "message", `"level":"warning","data":null`))},
		{"invalid-result", "content as text", server, of(called(revD, `"content":"done"`)), of(called(revD, `"content":[],"structuredContent":{},"new":1`))},
		{"invalid-result", "by revision", server, of(called(revB, link)), of(called(revC, link), called("", link), called("2030-01-01", `"other":1`))},
		{"invalid-result", "interim", server, of(called(revE, done)), of(called(revE, `"resultType":"input_required","requestState":"s"`))},
		{"invalid-result", "completions", server,
			of(call(revD, "completion/complete", "", `"completion":{"values":[`+strings.Repeat(`"a",`, 100)+`"a"]}`)),
			of(call(revD, "completion/complete", "", `"completion":{"values":[`+strings.Repeat(`"a",`, 99)+`"a"]}`))},
		{"invalid-definition", "hint as text", server, of(listed(revD, tool("t", `"annotations":{"readOnlyHint":"true"}`))), of(listed(revD, tool("t", `"annotations":{"new":"true"}`)))},
		{"invalid-binary", "data URI", server, image("image/png", "data:image/png;base64,AAAA"), image("image/png", `AAAA\nAA`)},
		{"invalid-binary", "type", server, image("png", "AAAA"), image("image/svg+xml; charset=utf-8", "AAAA")},
		{"mime-mismatch", "JPEG as PNG", server, image("image/png", encode("\xff\xd8\xff\xe0")), image("image/jpeg", encode("\xff\xd8\xff\xe0"))},
		{"mime-mismatch", "polyglot", server, image("image/gif", encode("GIF89a<script>x()</script>")), image("image/svg+xml", encode("<svg/>"))},
		{"invalid-uri", "relative", server, of(call(revD, "resources/list", "", `"resources":[{"name":"n","uri":"docs/a.md"}]`)),
			of(call(revD, "resources/list", "", `"resources":[{"name":"n","uri":"memo:a"}]`))},
		{"invalid-uri", "template", server, of(call(revD, "resources/templates/list", "", `"resourceTemplates":[{"name":"n","uriTemplate":"a://{b"}]`)),
			of(call(revD, "resources/templates/list", "", `"resourceTemplates":[{"name":"n","uriTemplate":"a://{+b}{?c,d}"}]`))},
		{"icon-source", "file", server, of(listed(revD, tool("t", `"icons":[{"src":"file:///a.png"}]`))), of(listed(revD, tool("t", `"icons":[{"src":"data:image/png;base64,AA"}]`)))},
		{"meta-key", "underscore", server, of(called(revD, `"content":[],"_meta":{"_x":1}`)), of(called(revD, `"content":[],"_meta":{"com.example/a_b":1,"x":2}`))},
		{"meta-key", "traceparent", client, of(call(revE, "tools/list", meta("{}", `"traceparent":"1"`), cached)),
			of(call(revE, "tools/list", meta("{}", `"traceparent":"00-`+strings.Repeat("a", 32)+"-"+strings.Repeat("b", 16)+`-01"`), cached))},
	}
}

func toolCases() []ruleCase {
	counter := func() step {
		return listed(revD, `{"name":"t","inputSchema":{"type":"object","properties":{"n":{"type":"integer"}}},`+
			`"outputSchema":{"type":"object","properties":{"n":{"type":"number"}},"required":["n"]}}`)
	}
	returns := func(structured string) step { return called(revD, `"content":[],"structuredContent":`+structured) }
	input := func(revision record.Revision, properties string) transcript {
		return of(listed(revision, withInput(`{"type":"object","properties":{`+properties+`}}`)))
	}
	failing := func(text string) transcript {
		return of(called(revD, `"isError":true,"content":[{"type":"text","text":"`+text+`"}]`))
	}
	page := func(name string) step {
		return call(revD, "tools/list", `"cursor":"2"`, `"tools":[`+tool(name)+`],"nextCursor":"2"`)
	}
	changing := func() step { return handshake(revD, "{}", `{"tools":{"listChanged":true}}`) }
	ab, ba := func() step { return listed(revE, tool("a"), tool("b")) }, func() step { return listed(revE, tool("b"), tool("a")) }
	return []ruleCase{
		{"schema-not-object", "no type", server, of(listed(revD, withInput(`{}`))), input(revD, `"data":true`)},
		{"schema-not-object", "array output", server, of(listed(revD, tool("t", `"outputSchema":{"type":"array"}`))), of(listed(revE, tool("t", `"outputSchema":{"type":"array"}`)))},
		{"invalid-schema", "unknown type", server, input(revD, `"a":{"type":"text"}`), input(revD, `"a":{"type":"string","pattern":"^(?!x)"}`)},
		{"invalid-schema", "unnamed draft 4", server, input(revD, `"a":{"minimum":0,"exclusiveMinimum":true}`),
			of(listed(revD, withInput(`{"$schema":"http://json-schema.org/draft-04/schema#","type":"object","properties":{"a":{"minimum":0,"exclusiveMinimum":true}}}`)))},
		{"schema-not-analysed", "outside reference", server, input(revD, `"a":{"$ref":"other.json"}`), input(revD, `"a":{"$ref":"#"}`)},
		{"tool-name", "space", server, of(listed(revD, tool("a b"))), of(listed(revD, tool("a.b-C_1")))},
		{"duplicate-name", "twice", server, of(listed(revD, tool("a"), tool("a"))), of(listed(revD, tool("a"), tool("A")), listed(revD, tool("a")))},
		{"invalid-arguments", "mistyped", client, of(counter(), refuse(revD, "tools/call", `"name":"t","arguments":{"n":"1"}`, -32602, "no")),
			of(counter(), refuse(revD, "tools/call", `"name":"t","arguments":{"n":1}`, -32602, "no"))},
		{"output-schema-mismatch", "mistyped", server, of(counter(), returns(`{"n":"1"}`)), of(counter(), returns(`{"n":1}`))},
		{"output-schema-mismatch", "missing", server, of(counter(), called(revD, `"content":[]`)), of(counter(), called(revD, `"content":[],"isError":true`))},
		{"output-schema-mismatch", "stale definition", server, of(counter(), notify(revD, server, "tools/list_changed", ""), counter(), returns(`{}`)),
			of(counter(), notify(revD, server, "tools/list_changed", ""), returns(`{}`))},
		{"structured-content-only", "no text", server, of(returns(`{}`)), of(called(revD, `"content":[{"type":"text","text":"{}"}],"structuredContent":{}`))},
		{"tool-error-form", "unknown tool", server, failing("Unknown tool: t"), failing("The build tool cmake was not found")},
		{"tool-error-form", "bad arguments", server, of(counter(), refuse(revD, "tools/call", `"name":"t"`, -32602, "Invalid arguments")),
			of(listed(revC, tool("t")), refuse(revC, "tools/call", `"name":"t"`, -32602, "Invalid arguments"))},
		{"header-annotation", "number", server, input(revE, `"a":{"type":"number","x-mcp-header":"A"}`),
			input(revE, `"a":{"properties":{"b":{"type":"integer","x-mcp-header":"B"}}},"x-mcp-header":{"type":"string"}`)},
		{"header-annotation", "in an array", server, input(revE, `"a":{"items":{"type":"string","x-mcp-header":"A"}}`), input(revD, `"a":{"type":"number","x-mcp-header":"A"}`)},
		{"header-annotation", "secret", server, input(revE, `"apiKey":{"type":"string","x-mcp-header":"A"}`), input(revE, `"apiKeyName":{"type":"string","x-mcp-header":"A"}`)},
		{"cursor-loop", "same page", server, of(page("a"), page("a")), of(page("a"), page("b"))},
		{"tool-order", "shuffled", server, of(ab(), ba(), ab()), of(ab(), ba(), ba())},
		{"list-change-unannounced", "new tool", server, session(changing(), listed(revD, tool("a")), listed(revD, tool("b"))),
			session(changing(), listed(revD, tool("a")), notify(revD, server, "tools/list_changed", ""), listed(revD, tool("b")))},
	}
}

func lifecycleCases() []ruleCase {
	roots := func() step { return ask(revD, "roots/list", "", `"roots":[]`) }
	agree := func(asked, given string) transcript {
		return of(call(record.Revision(given), "initialize", `"protocolVersion":"`+asked+`"`, `"protocolVersion":"`+given+`"`))
	}
	prompts := func() step { return call(revD, "prompts/list", "", `"prompts":[{"name":"p"}]`) }
	noDiscover := func() step { return refuse(revE, "server/discover", "", -32601, "Method not found") }
	future := `"_meta":{"io.modelcontextprotocol/protocolVersion":"2099-01-01"}`
	logged := func(level, asked string) transcript {
		return of(discovered(), notify(revE, server, "message", `"level":"`+level+`","data":1`).under(record.Parent{Method: "tools/call", LogLevel: asked}))
	}
	needsURL := func(capabilities string) transcript {
		return of(call(revE, "tools/call", `"name":"t",`+meta(capabilities), `"resultType":"input_required","inputRequests":{"q":{"method":"elicitation/create","params":{"mode":"url"}}}`))
	}
	return []ruleCase{
		{"handshake-order", "server too early", server, session(opening(), roots(), initialized()), session(opening(), initialized(), roots())},
		{"handshake-order", "never initialized", client, session(opening(), listed(revD)), session(noDiscover(), opening(), ping(), initialized(), listed(revD))},
		{"version-negotiation", "echoes anything", server, agree("1999-01-01", "1999-01-01"), agree("1999-01-01", "2025-06-18")},
		{"ping-reply", "refused", server, of(refuse(revD, "ping", "", -32601, "m")), of(refuse(revE, "ping", "", -32601, "m"))},
		{"ping-reply", "not empty", server, of(call(revD, "ping", "", `"pong":true`)), of(call(revD, "ping", "", `"_meta":{}`))},
		{"feature-not-declared", "prompts", server, session(opening(), prompts()), session(opening(), call(revD, "prompts/list", "", `"prompts":[]`))},
		{"feature-not-declared", "asked for anyway", client, session(opening(), refuse(revD, "prompts/list", "", -32601, "m")), session(prompts())},
		{"feature-not-declared", "completions by revision", server,
			session(handshake(revB, "{}", "{}"), call(revB, "completion/complete", "", `"completion":{"values":["a"]}`)),
			session(handshake(revA, "{}", "{}"), call(revA, "completion/complete", "", `"completion":{"values":["a"]}`))},
		{"feature-not-implemented", "tools", server, session(opening(), refuse(revD, "tools/list", "", -32601, "m")), session(opening(), refuse(revD, "prompts/list", "", -32601, "m"))},
		{"client-capability-missing", "roots", server, session(opening(), roots()), session(handshake(revD, `{"roots":{}}`, "{}"), roots())},
		{"client-capability-missing", "URL mode", server, needsURL(`{"elicitation":{}}`), needsURL(`{"elicitation":{"url":{}}}`)},
		{"wrong-error-code", "unknown prompt", server, of(refuse(revD, "prompts/get", `"name":"p"`, -32603, "Unknown prompt: p")),
			of(refuse(revD, "prompts/get", `"name":"p"`, -32603, "User not found"))},
		{"wrong-error-code", "resource by revision", server, of(refuse(revD, "resources/read", `"uri":"a:b"`, -32602, "Resource not found")),
			of(discovered(), refuse(revE, "resources/read", `"uri":"a:b"`, -32602, "Resource not found"))},
		{"wrong-error-code", "unknown method", server, of(refuse(revD, "x/y", "", -32603, "Unknown method")), of(refuse(revD, "x/y", "", -32602, "x is required"))},
		{"reserved-error-code", "banned", server, of(discovered(), refuse(revE, "resources/read", `"uri":"a:b"`, -32002, "m")), of(refuse(revE, "tools/list", "", -32002, "not initialized"))},
		{"required-meta", "served", server, of(discovered(), call(revE, "tools/list", `"_meta":{`+versionMeta+`}`, cached)), of(discovered(), listed(revE))},
		{"peer-info-missing", "server", server, of(called(revE, `"resultType":"complete","content":[]`)), of(called(revE, done+`,"content":[]`))},
		{"discover-missing", "again and again", server, of(noDiscover(), listed(revE), noDiscover()), of(noDiscover(), noDiscover(), listed(revE))},
		{"version-refusal", "served", server, of(discovered(), call("2099-01-01", "tools/list", future, cached)),
			of(discovered(), refuse("2099-01-01", "tools/list", future, -32022, "m"))},
		{"version-refusal", "unnamed", server, of(discovered(), refuse("", "initialize", `"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"c","version":"1"}`, -32601, "no")),
			of(discovered(), refuse("", "initialize", `"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"c","version":"1"}`, -32601, "only 2026-07-28"))},
		{"result-type", "missing", server, of(discovered(), called(revE, `"content":[]`)), of(noDiscover(), called(revE, `"content":[]`))},
		{"result-type", "unknown", server, of(called(revE, `"resultType":"done"`)), of(call(revE, "tools/call", meta(`{"extensions":{"a.b/c":{}}}`), `"resultType":"done"`))},
		{"wrong-direction", "stateless request", server, of(discovered(), ask(revE, "roots/list", "", "")), of(discovered(), roots())},
		{"cache-hints", "missing", server, of(call(revE, "tools/list", "", done+`,"tools":[]`)), of(call(revE, "server/discover", "", `"supportedVersions":["2025-11-25"]`))},
		{"cache-hints", "pages", server,
			of(call(revE, "tools/list", "", cached+`,"nextCursor":"2"`), call(revE, "tools/list", `"cursor":"2"`, done+`,"ttlMs":0,"cacheScope":"public"`)),
			of(call(revE, "tools/list", "", cached+`,"nextCursor":"2"`), call(revE, "tools/list", `"cursor":"2"`, cached))},
		{"log-not-requested", "too low", server, logged("debug", "error"), logged("error", "error")},
		{"log-not-requested", "unasked", server, logged("error", ""), of(notify(revD, server, "message", `"level":"debug","data":1`))},
	}
}

func httpCases() []ruleCase {
	issued := func(ids ...string) (t transcript) {
		for _, id := range ids {
			t = append(t, opening().http(200, "< Mcp-Session-Id: "+id))
		}
		return t
	}
	event := func(id string) step {
		return ping().stream(record.Stream{}).with(func(ex *record.Exchange) { ex.Response.EventID = id })
	}
	cut := func(facts record.Stream) transcript {
		return of(exchange(revD, "ping", "", "").stream(facts).outcome(record.OutcomeTransportError))
	}
	challenged := func(status int, challenge string) transcript {
		return of(exchange(revD, "ping", "", "").http(status, "< WWW-Authenticate: Bearer "+challenge).outcome(record.OutcomeHTTPError))
	}
	at := func(path string) transcript {
		return of(ping().http(200).with(func(ex *record.Exchange) { ex.HTTP.Path = path }))
	}
	zoned := func(header string) transcript {
		return of(listed(revE, withInput(`{"type":"object","properties":{"z":{"type":"string","x-mcp-header":"Zone"}}}`)),
			call(revE, "tools/call", `"name":"t","arguments":{"z":"Köln"}`, done).http(200, "> Mcp-Param-Zone: "+header))
	}
	return []ruleCase{
		{"accept-header", "JSON only", client, of(ping().http(200, "> Accept: application/json")), of(ping().http(200, "> Accept: Text/Event-Stream;q=0.9,application/json"))},
		{"notification-status", "200", server, of(initialized().http(200)), of(initialized().http(202), initialized().http(400))},
		{"content-type", "text", server, of(ping().http(200, "< Content-Type: text/plain")), of(ping().http(200, "< Content-Type: application/json; charset=utf-8"))},
		{"get-reply", "a page", server, of(bare("GET", 200, "< Content-Type: text/html")), of(bare("GET", 405), bare("GET", 200, "> Accept: text/html", "< Content-Type: text/html"))},
		{"error-status", "unknown method", server, of(discovered(), refuse(revE, "x/y", "", -32601, "m").http(200)), of(refuse(revE, "server/discover", "", -32601, "m").http(200))},
		{"token-in-query", "access_token", client, at("/mcp?access_token=***"), at("/mcp?no_access_token=***")},
		{"bearer-challenge", "status", server, challenged(403, `error="invalid_token"`), challenged(401, `error="invalid_token"`)},
		{"bearer-challenge", "scope", server, challenged(403, `error="insufficient_scope"`), challenged(403, `error="insufficient_scope", scope="a"`)},
		{"stream-without-response", "ended", server, cut(record.Stream{Ended: true}), append(cut(record.Stream{Ended: true, HadID: true, Retry: true}), cut(record.Stream{})...)},
		{"event-id-reused", "twice", server, session(event("1"), event("1")), session(event("a1"), event("b1"))},
		{"stream-not-primed", "resumable", server, of(ping().stream(record.Stream{HadID: true})), of(ping().stream(record.Stream{HadID: true, Primed: true}), ping().stream(record.Stream{}))},
		{"stream-buffering", "missing", server, of(listed(revE).stream(record.Stream{})), of(listed(revE).stream(record.Stream{}, "< X-Accel-Buffering: no"))},
		{"session-id", "counter", server, issued("session-41", "session-42"), issued("0b1e5a3c-77d2-4f19", "9c40e6fa-12ab-4d03")},
		{"session-id", "clock", server, issued("s-1798188290123", "s-1798188297456"), issued("k3Jx9QpL", "Zt71mmWa")},
		{"session-handling", "after DELETE", server, session(bare("DELETE", 200), ping().http(400)), session(bare("DELETE", 405), ping().http(200))},
		{"session-handling", "after 404", client, session(ping().http(404), ping().http(404).began(time.Minute, 0)), session(ping().http(404), ping().http(404))},
		{"version-header", "missing", client, of(ping().http(200, "> Mcp-Protocol-Version:")), of(call(revB, "ping", "", "").http(200, "> Mcp-Protocol-Version:"))},
		{"version-header", "unchecked", server, of(ping().http(200, "> Mcp-Protocol-Version: 1999-01-01")), of(ping().http(200))},
		{"header-mismatch", "served", server, of(called(revE, done).http(200, "> Mcp-Name: other")), of(called(revE, done).http(200, "> Mcp-Name: =?base64?dA==?="))},
		{"header-mismatch", "argument", client, zoned("Koln"), zoned("=?base64?S8O2bG4=?=")},
	}
}

func conversationCases() []ruleCase {
	progress := func(value string, position int) step {
		return notify(revD, server, "progress", `"progressToken":0,"progress":`+value).under(record.Parent{ID: "1", ProgressToken: "0", Position: position})
	}
	unknown := func() step { return notify(revD, server, "progress", `"progressToken":9,"progress":1`) }
	cancel := func(method string) step {
		return notify(revD, client, "cancelled", `"requestId":0`).under(record.Parent{Method: method, ID: "0"})
	}
	late := func(at time.Duration) step {
		return raw(revD, "", rpc(`"id":0,"result":{}`)).outcome(record.OutcomeCancelled).under(record.Parent{ID: "0"}).began(at, 0)
	}
	round := func(state string) transcript {
		linked := func(ex *record.Exchange) { ex.Operation = "op" }
		return of(called(revE, `"resultType":"input_required","requestState":"s1"`).with(linked), call(revE, "tools/call", `"name":"t","requestState":"`+state+`"`, done).with(linked))
	}
	heard := func(method, tag string, position int) step {
		return notify(revE, server, method, `"notifications":{},"_meta":{"io.modelcontextprotocol/subscriptionId":`+tag+`}`).
			under(record.Parent{Method: "subscriptions/listen", ID: "7", Subscribed: `{"toolsListChanged":true}`, Position: position})
	}
	form := func(fields, content string) transcript {
		return of(ask(revD, "elicitation/create", `"message":"m","requestedSchema":{"type":"object","properties":{`+fields+`}}`, `"action":"accept","content":{`+content+`}`))
	}
	visit := func(address string) transcript {
		return of(ask(revD, "elicitation/create", `"mode":"url","url":"`+address+`"`, ""))
	}
	sample := func(after string) transcript {
		return of(ask(revD, "sampling/createMessage", `"messages":[{"content":{"type":"tool_use","id":"u"}},{"content":[`+after+`]}]`, ""))
	}
	root := func(uri string) transcript { return of(ask(revD, "roots/list", "", `"roots":[{"uri":"`+uri+`"}]`)) }
	task := func(status string) step {
		return call(revD, "tasks/get", `"taskId":"k"`, `"taskId":"k","status":"`+status+`","createdAt":"2026-01-01T00:00:00Z","lastUpdatedAt":"2026-01-01T00:00:00Z","ttl":null,"pollInterval":5000`)
	}
	tasked := func(params string) transcript {
		return of(listed(revD, tool("t", `"execution":{"taskSupport":"required"}`)), call(revD, "tools/call", `"name":"t"`+params, `"content":[]`))
	}
	return []ruleCase{
		{"progress", "falling", server, session(progress("2", 0), progress("2", 1)), session(progress("2", 0), progress("2.5", 1))},
		{"progress", "two callers with one id", server, of(progress("5", 0), progress("1", 1)), of(progress("1", 0), progress("5", 0), progress("2", 1))},
		{"progress", "unknown token", server, session(opening(), unknown()), session(ping(), unknown())},
		{"invalid-cancellation", "initialize", client, of(cancel("initialize")), of(cancel("tools/call"))},
		{"cancellation-ignored", "long after", server, session(cancel("tools/call"), late(time.Minute)), session(cancel("tools/call"), late(time.Second))},
		{"input-required", "empty", server, of(called(revE, `"resultType":"input_required"`)), round("s1")},
		{"input-required", "on a list", server, of(call(revE, "tools/list", "", `"resultType":"input_required","requestState":"s"`)), round("s1")},
		{"invalid-retry", "state", client, round("s2"), round("s1")},
		{"subscription", "unasked", server, of(heard("prompts/list_changed", "7", 1)), of(heard("tools/list_changed", "7", 1))},
		{"subscription", "unacknowledged", server, of(heard("tools/list_changed", "7", 0)), of(heard("subscriptions/acknowledged", "7", 0))},
		{"subscription", "mistagged", server, of(heard("tools/list_changed", `"7"`, 1)), of(notify(revD, server, "tools/list_changed", ""))},
		{"secret-by-form", "key", server, form(`"openaiApiKey":{"type":"string"}`, ""), form(`"max_tokens":{"type":"string"},"reset_password":{"type":"boolean"}`, "")},
		{"form-answer", "mistyped", client, form(`"age":{"type":"integer"}`, `"age":"ten"`), form(`"age":{"type":"integer"}`, `"age":10`)},
		{"elicitation-url", "plain", server, visit("http://example.com/a"), visit("http://localhost:1/a?state=b")},
		{"elicitation-url", "credentials", server, visit("https://example.com/?access_token=a"), visit("https://example.com/?elicitationId=a")},
		{"sampling-tool-use", "mixed", server, sample(`{"type":"tool_result","toolUseId":"u"},{"type":"text"}`), sample(`{"type":"tool_result","toolUseId":"u"}`)},
		{"root-uri", "a path", client, root("/a"), root("file:///a")},
		{"task-support", "required", client, tasked(""), tasked(`,"task":{}`)},
		{"task-state", "revived", server, of(task("completed"), task("working")), of(task("working"), task("completed"), task("completed"))},
		{"poll-interval", "eager", client, of(task("working"), task("working"), task("working"), task("working")), of(task("working"), task("working"), task("working").began(time.Minute, 0))},
	}
}
