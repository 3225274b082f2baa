package protocol_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/record"
)

func TestLegalBehaviourBreaksNoMust(t *testing.T) {
	onStream := func(method, params string, position int) step {
		return notify(revD, server, method, params).under(record.Parent{ID: "1", ProgressToken: "0", Position: position})
	}
	progress := func(value string, position int) step {
		return onStream("progress", `"progressToken":0,"progress":`+value, position)
	}
	const task = `"task":{"taskId":"a","status":"working","createdAt":"2026-01-01T00:00:00Z","lastUpdatedAt":"2026-01-01T00:00:00Z","ttl":null}`
	for name, c := range map[string]struct {
		steps  transcript
		advice string // part of a finding's message, or "" for no finding
	}{
		"a code of its own that a later revision reserves": {steps: of(refuse(revD, "tools/call", `"name":"t"`, -32022, "Quota used up").http(200))},
		"the same without a revision":                      {steps: of(refuse("", "tools/call", `"name":"t"`, -32022, "Quota used up").http(200))},
		"two callers with one id and token, of whom the second logs first": {
			steps: of(progress("5", 0), onStream("message", `"level":"info","data":"begun"`, 0), progress("1", 1)),
		},
		"progress of a task after the response that created it": {steps: session(opening(), initialized(),
			call(revD, "tools/call", `"name":"t","task":{},"_meta":{"progressToken":0}`, task),
			notify(revD, server, "progress", `"progressToken":0,"progress":1`).under(record.Parent{ID: "1", ProgressToken: "0", Answered: true}))},
		"a slash inside the name of a _meta key": {
			of(called(revD, `"content":[],"_meta":{"openai/toolInvocation/invoking":"Searching"}`)), "other characters",
		},
		"the same in a definition": {of(listed(revD, tool("t", `"_meta":{"openai/toolInvocation/invoking":"Searching"}`))), "other characters"},
		"an internal error for cancelling an unknown task": {
			of(discovered(), refuse(revE, "tasks/cancel", `"taskId":"a"`, -32603, "Task not found")), "instead of -32602",
		},
		"an unknown tool as an unknown method": {
			of(discovered(), refuse(revE, "tools/call", `"name":"serach"`, -32601, "Unknown tool: serach").http(200)), "unknown tool with error -32601 instead of -32602",
		},
	} {
		found := slices.DeleteFunc(judge(t, c.steps), func(f record.Finding) bool { return f.Fault == client })
		if slices.ContainsFunc(found, func(f record.Finding) bool { return f.Level == record.LevelMust }) ||
			(c.advice == "") != (len(found) == 0) || !strings.Contains(strings.Join(summaries(found), "\n"), c.advice) {
			t.Errorf("%s: %q", name, summaries(found))
		}
	}
}

func TestAnUnknownTaskIsAMustWhereItsClauseSaysSo(t *testing.T) {
	for _, steps := range []transcript{
		of(discovered(), refuse(revE, "tasks/get", `"taskId":"a"`, -32603, "Task not found")),
		of(refuse(revD, "tasks/cancel", `"taskId":"a"`, -32603, "Task not found")),
	} {
		found := judge(t, steps)
		if !slices.ContainsFunc(found, func(f record.Finding) bool {
			return f.Rule == "protocol/wrong-error-code" && f.Level == record.LevelMust
		}) {
			t.Errorf("%q", summaries(found))
		}
	}
}

func TestABreachIsAMustOnlyWhereItsClauseBinds(t *testing.T) {
	logged := func(asked string) transcript {
		return of(discovered(), notify(revE, server, "message", `"level":"debug","data":1`).under(record.Parent{Method: "tools/call", LogLevel: asked}))
	}
	unknownMethod := func(transport record.Transport) transcript {
		return of(discovered(), refuse(revE, "x/y", "", -32603, "Unknown method").with(func(ex *record.Exchange) { ex.Transport = transport }))
	}
	for name, c := range map[string]struct {
		message      string
		should, must transcript
	}{
		"a log below the level, or unasked": {"log message", logged("error"), logged("")},
		"an unknown method on stdio, or over HTTP": {
			"unknown method", unknownMethod(record.TransportStdio), unknownMethod(record.TransportHTTP),
		},
		"the type of a resource, or of an image": {
			"invalid MIME type", of(call(revD, "resources/read", `"uri":"file:///a"`, `"contents":[{"uri":"file:///a","blob":"AA==","mimeType":"png"}]`)),
			of(called(revD, `"content":[{"type":"image","data":"AA==","mimeType":"png"}]`)),
		},
	} {
		for level, steps := range map[record.Level]transcript{record.LevelShould: c.should, record.LevelMust: c.must} {
			found := slices.DeleteFunc(judge(t, steps), func(f record.Finding) bool { return !strings.Contains(f.Message, c.message) })
			if len(found) != 1 || found[0].Level != level {
				t.Errorf("%s: want one %s, got %+v", name, level, found)
			}
		}
	}
}
