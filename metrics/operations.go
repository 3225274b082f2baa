package metrics

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	scope        = "github.com/mcpvigil/mcpvigil"
	maxAttribute = 512
	maxPrompts   = 200
)

// operations describes exchanges by OpenTelemetry's conventions for MCP. A
// relay receives each request as a server does, and sends it on as a client.
type operations struct {
	received, sent metric.Float64Histogram
	tracer         trace.Tracer
	prompts        map[string]bool // guarded by Metrics.mu
}

func newOperations(meters metric.MeterProvider, tracers trace.TracerProvider) (*operations, error) {
	histogram := func(name, description string) (metric.Float64Histogram, error) {
		return meters.Meter(scope).Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(description),
			metric.WithExplicitBucketBoundaries(0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300))
	}
	received, receivedErr := histogram("mcp.server.operation.duration", "Time from a message's arrival to its answer.")
	sent, sentErr := histogram("mcp.client.operation.duration", "The same for the messages that were passed on, rather than blocked.")
	return &operations{received, sent, tracers.Tracer(scope), map[string]bool{}}, errors.Join(receivedErr, sentErr)
}

// observe gives the histograms only attributes with few values. A span also gets the exchange's own, which are redacted.
func (o *operations) observe(ex *record.Exchange, target string, labels seriesKey) {
	if ex.Request == nil || ex.Standing {
		return
	}
	code, hasCode := errorCode(ex)
	failure := errorType(ex, code, hasCode)
	attributes := commonAttributes(ex, target, labels, failure)
	prompt := ""
	if ex.Method == "prompts/get" {
		prompt = o.promptLabel(ex)
		attributes = append(attributes, attribute.String("gen_ai.prompt.name", prompt))
	}
	if hasCode && isReserved(code) {
		attributes = append(attributes, attribute.String("rpc.response.status_code", failure))
	}
	set := metric.WithAttributeSet(attribute.NewSet(attributes...))

	ctx, span := o.tracer.Start(parentOf(ex), strings.TrimSpace(labels.method+" "+labels.tool+prompt),
		trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(ex.Time), trace.WithAttributes(attributes...))
	if span.IsRecording() {
		span.SetAttributes(spanAttributes(ex)...)
		if hasCode {
			failure = strconv.FormatInt(code, 10)
			span.SetAttributes(attribute.String("rpc.response.status_code", failure), attribute.String("error.type", failure))
		}
	}
	if failure != "" {
		span.SetStatus(codes.Error, failure)
	}
	span.End(trace.WithTimestamp(ex.Time.Add(ex.Duration)))

	o.received.Record(ctx, ex.Duration.Seconds(), set)
	if ex.Outcome != record.OutcomeBlocked {
		o.sent.Record(ctx, ex.Duration.Seconds(), set)
	}
}

func commonAttributes(ex *record.Exchange, target string, labels seriesKey, failure string) []attribute.KeyValue {
	attributes := []attribute.KeyValue{attribute.String("mcpvigil.target", target), attribute.String("mcp.method.name", labels.method)}
	if ex.Transport == record.TransportStdio {
		attributes = append(attributes, attribute.String("network.transport", "pipe"))
	} else {
		attributes = append(attributes, attribute.String("network.transport", "tcp"), attribute.String("network.protocol.name", "http"))
	}
	if labels.tool != "" {
		attributes = append(attributes, attribute.String("gen_ai.tool.name", labels.tool))
	}
	if ex.Method == "tools/call" {
		attributes = append(attributes, attribute.String("gen_ai.operation.name", "execute_tool"))
	}
	if ex.Revision.Known() {
		attributes = append(attributes, attribute.String("mcp.protocol.version", string(ex.Revision)))
	}
	if failure != "" {
		attributes = append(attributes, attribute.String("error.type", failure))
	}
	return attributes
}

// nameAttributes says what an exchange's Name is, by its method.
var nameAttributes = map[string]string{
	"tools/call": "gen_ai.tool.name", "prompts/get": "gen_ai.prompt.name",
	"resources/read": "mcp.resource.uri", "resources/subscribe": "mcp.resource.uri", "resources/unsubscribe": "mcp.resource.uri",
	"notifications/resources/updated": "mcp.resource.uri",
}

func spanAttributes(ex *record.Exchange) (attributes []attribute.KeyValue) {
	add := func(key, value string) {
		if key != "" && value != "" {
			// One string that is not UTF-8 would fail a whole batch of spans.
			attributes = append(attributes, attribute.String(key, strings.ToValidUTF8(value[:min(len(value), maxAttribute)], "")))
		}
	}
	root, _ := wire.Parse(ex.Request.Raw) // an omitted body has no id
	if id := root.Get("id"); string(id.Raw()) != "null" {
		add("jsonrpc.request.id", cmp.Or(id.Text(), strings.Trim(string(id.Raw()), `"`)))
	}
	if key := nameAttributes[ex.Method]; key == "mcp.resource.uri" {
		add(key, cmp.Or(ex.Name, root.Get("params").Get("uri").Text()))
	} else {
		add(key, ex.Name)
	}
	add("mcp.session.id", ex.Session)
	return attributes
}

// promptLabel admits the first prompts that a server has answered, so that an agent cannot make names up.
func (o *operations) promptLabel(ex *record.Exchange) string {
	if ex.Outcome == record.OutcomeOK && len(o.prompts) < maxPrompts && ex.Name != "" && len(ex.Name) <= maxAttribute && utf8.ValidString(ex.Name) {
		o.prompts[strings.Clone(ex.Name)] = true
	}
	if o.prompts[ex.Name] {
		return ex.Name
	}
	return other
}

func errorCode(ex *record.Exchange) (code int64, found bool) {
	if ex.Response == nil || ex.Outcome != record.OutcomeRPCError {
		return 0, false
	}
	root, _ := wire.Parse(ex.Response.Raw) // an omitted body has no code
	return root.Get("error").Get("code").Int()
}

// isReserved reports whether JSON-RPC reserves a code. Only those are few enough for a histogram.
func isReserved(code int64) bool { return code >= -32768 && code <= -32000 }

func errorType(ex *record.Exchange, code int64, hasCode bool) string {
	switch {
	case ex.Outcome == record.OutcomeOK || ex.Outcome == record.OutcomeInputRequired:
		return ""
	case hasCode && isReserved(code):
		return strconv.FormatInt(code, 10)
	}
	return string(ex.Outcome)
}

func parentOf(ex *record.Exchange) context.Context {
	ctx := context.Background()
	if !bytes.Contains(ex.Request.Raw, []byte("traceparent")) {
		return ctx
	}
	root, _ := wire.Parse(ex.Request.Raw) // a broken request has no parent
	meta := root.Get("params").Get("_meta")
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{
		"traceparent": meta.Get("traceparent").Text(), "tracestate": meta.Get("tracestate").Text(),
	})
}
