package metrics

import (
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	collectmetrics "go.opentelemetry.io/proto/slim/otlp/collector/metrics/v1"
	collecttrace "go.opentelemetry.io/proto/slim/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	"google.golang.org/protobuf/proto"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

func pairs(attributes []*common.KeyValue) string {
	var all []string
	for _, attribute := range attributes {
		all = append(all, attribute.GetKey()+"="+attribute.GetValue().GetStringValue())
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func TestOTLPFollowsTheConventionsForMCP(t *testing.T) {
	var bodies sync.Map
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies.Store(r.Header.Get("X-Tenant")+r.URL.Path, body)
	}))
	defer collector.Close()
	m := New(Options{})
	m.Expect("t", "search")
	stop, err := m.Export(configs.OTLP{Endpoint: collector.URL, Headers: map[string]string{"X-Tenant": "ours"}}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	const traceID, parentID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	m.Observe(&record.Exchange{
		Target: "t", Method: "tools/call", Name: "search", Outcome: record.OutcomeToolError, Time: time.Now(), Duration: 250 * time.Millisecond,
		Revision: record.Revision20260728, Transport: record.TransportStdio, Response: &record.Message{},
		Request: &record.Message{Raw: []byte(`{"params":{"_meta":{"traceparent":"00-` + traceID + `-` + parentID + `-01"}}}`)},
	})
	m.Observe(&record.Exchange{Target: "t", Method: "subscriptions/listen", Standing: true, Request: &record.Message{}})
	m.Observe(&record.Exchange{Target: "t", Method: "tools/call", Origin: record.OriginScan, Request: &record.Message{}})
	if err := stop(t.Context()); err != nil {
		t.Fatal(err)
	}

	var traces collecttrace.ExportTraceServiceRequest
	var measures collectmetrics.ExportMetricsServiceRequest
	for path, into := range map[string]proto.Message{"ours/v1/traces": &traces, "ours/v1/metrics": &measures} {
		body, sent := bodies.Load(path)
		if !sent || proto.Unmarshal(body.([]byte), into) != nil {
			t.Fatalf("nothing readable came to %s", path)
		}
	}
	var got []string
	for _, span := range traces.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans() {
		got = append(got, fmt.Sprint(span.GetName(), " under ", hex.EncodeToString(span.GetTraceId()), "/", hex.EncodeToString(span.GetParentSpanId()), " ", pairs(span.GetAttributes())))
	}
	for _, metric := range measures.GetResourceMetrics()[0].GetScopeMetrics()[0].GetMetrics() {
		for _, point := range metric.GetHistogram().GetDataPoints() {
			got = append(got, fmt.Sprint(metric.GetName(), " ", point.GetSum(), metric.GetUnit(), " ", pairs(point.GetAttributes())))
		}
	}
	const attributes = "error.type=tool_error gen_ai.operation.name=execute_tool gen_ai.tool.name=search mcp.method.name=tools/call mcp.protocol.version=2026-07-28 mcpvigil.target=t network.transport=pipe"
	want := []string{
		"tools/call search under " + traceID + "/" + parentID + " " + attributes,
		"mcp.server.operation.duration 0.25s " + attributes, "mcp.client.operation.duration 0.25s " + attributes,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}
