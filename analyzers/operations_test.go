package analyzers

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestATasksResultIsJudgedAsItsTools(t *testing.T) {
	const wrong, right = `{"content":[],"structuredContent":{"b":1}}`, `{"content":[],"structuredContent":{"a":1}}`
	for _, c := range []struct {
		method, result string
		mismatch       bool
	}{
		{"tasks/result", wrong, true},
		{"tasks/result", right, false},
		{"tasks/result", `{"content":[],"isError":true}`, false},
		{"tasks/get", `{"status":"working"}`, false},
		{"tasks/get", `{"status":"completed","result":` + wrong + `}`, true},
		{"tasks/get", `{"status":"completed","result":{"content":[],"isError":true}}`, false},
	} {
		engine := engineWith(t, Options{})
		engine.Analyze(listed(`{"name":"find","inputSchema":{"type":"object"},"outputSchema":{"type":"object","required":["a"]}}`))
		call, outcome := answered("tools/call", `{"name":"find","task":{}}`, `{"task":{"taskId":"t"}}`), answered(c.method, `{"taskId":"t"}`, c.result)
		call.Operation, outcome.Operation, outcome.Name = "op", "op", "t"
		engine.Analyze(call)
		found := slices.ContainsFunc(engine.Analyze(outcome).Findings, func(f record.Finding) bool {
			return f.Rule == "protocol/output-schema-mismatch" && f.Subject == "find"
		})
		if found != c.mismatch {
			t.Errorf("%s %s: a mismatch is %v", c.method, c.result, found)
		}
	}
}

func TestARequestStateIsStoredAsAHashThatStillMatches(t *testing.T) {
	engine := engineWith(t, Options{})
	asked := answered("tools/call", `{"name":"find"}`, `{"resultType":"input_required", "requestState" : "se\u0061led","x":1}`)
	retry := answered("tools/call", `{"requestState":"sealed","name":"find"}`, `{"content":[]}`)
	engine.Analyze(asked)
	engine.Analyze(retry)
	given, givenErr := wire.Parse(asked.Response.Raw)
	returned, returnedErr := wire.Parse(retry.Request.Raw)
	state := given.Get("result").Get("requestState").Text()
	if givenErr != nil || returnedErr != nil || state == "" || strings.Contains(state, "sealed") || !returned.Get("params").Get("requestState").Is(state) {
		t.Errorf("stored %s and %s", asked.Response.Raw, retry.Request.Raw)
	}
}
