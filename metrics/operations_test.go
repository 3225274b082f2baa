package metrics

import (
	"strings"
	"testing"

	"go.opentelemetry.io/otel/metric/noop"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/mcpvigil/mcpvigil/record"
)

func TestSpansHaveWhatTheConventionsRequire(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	exported, err := newOperations(noop.NewMeterProvider(), sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)))
	if err != nil {
		t.Fatal(err)
	}
	m := New(Options{})
	m.operations.Store(exported)
	for _, c := range []struct{ method, name, id, code, span, want string }{
		{"prompts/get", "review", `"a\u0031"`, "", "prompts/get review", "gen_ai.prompt.name=review jsonrpc.request.id=a1 rpc.response.status_code= gen_ai.operation.name="},
		{"prompts/get", "made-up", `0`, "-32602", "prompts/get other", "gen_ai.prompt.name=made-up jsonrpc.request.id=0 rpc.response.status_code=-32602 error.type=-32602"},
		{"tools/call", "unlisted", `9007199254740993`, "1042", "tools/call other",
			"gen_ai.tool.name=unlisted jsonrpc.request.id=9007199254740993 rpc.response.status_code=1042 error.type=1042 gen_ai.operation.name=execute_tool"},
		{"resources/read", "file:///a", `null`, "", "resources/read", "mcp.resource.uri=file:///a jsonrpc.request.id= mcp.session.id=s1"},
	} {
		ex := &record.Exchange{Target: "t", Method: c.method, Name: c.name, Session: "s1", Outcome: record.OutcomeOK, Request: &record.Message{Raw: []byte(`{"id":` + c.id + `}`)}}
		if c.code != "" {
			ex.Outcome, ex.Response = record.OutcomeRPCError, &record.Message{Raw: []byte(`{"error":{"code":` + c.code + `}}`)}
		}
		spans.Reset()
		m.Observe(ex)
		span, got := spans.Ended()[0], map[string]string{}
		for _, attribute := range span.Attributes() {
			got[string(attribute.Key)] = attribute.Value.AsString()
		}
		for pair := range strings.FieldsSeq(c.want) {
			if key, want, _ := strings.Cut(pair, "="); got[key] != want || span.Name() != c.span {
				t.Errorf("the span %q has %s=%q; want %q with %q", span.Name(), key, got[key], c.span, want)
			}
		}
	}
}
