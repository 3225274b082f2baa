package metrics

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const scope = "github.com/mcpvigil/mcpvigil"

// operations describes exchanges by OpenTelemetry's conventions for MCP. A
// relay receives each request as a server does, and sends it on as a client.
type operations struct {
	received, sent metric.Float64Histogram
	tracer         trace.Tracer
}

func newOperations(meters metric.MeterProvider, tracers trace.TracerProvider) (*operations, error) {
	histogram := func(name, description string) (metric.Float64Histogram, error) {
		return meters.Meter(scope).Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(description),
			metric.WithExplicitBucketBoundaries(0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300))
	}
	received, receivedErr := histogram("mcp.server.operation.duration", "Time from a message's arrival to its answer.")
	sent, sentErr := histogram("mcp.client.operation.duration", "The same for the messages that were passed on, rather than blocked.")
	return &operations{received, sent, tracers.Tracer(scope)}, errors.Join(receivedErr, sentErr)
}

// observe takes its names from the bounded labels, never from the exchange's own text.
func (o *operations) observe(ex *record.Exchange, target string, labels seriesKey) {
	if ex.Request == nil || ex.Standing {
		return
	}
	transport := "tcp"
	if ex.Transport == record.TransportStdio {
		transport = "pipe"
	}
	attributes := []attribute.KeyValue{
		attribute.String("mcpvigil.target", target), attribute.String("mcp.method.name", labels.method), attribute.String("network.transport", transport),
	}
	if labels.tool != "" {
		attributes = append(attributes, attribute.String("gen_ai.tool.name", labels.tool))
	}
	if ex.Revision.Known() {
		attributes = append(attributes, attribute.String("mcp.protocol.version", string(ex.Revision)))
	}
	failure := errorType(ex)
	if failure != "" {
		attributes = append(attributes, attribute.String("error.type", failure))
	}

	ctx, span := o.tracer.Start(parentOf(ex), strings.TrimSpace(labels.method+" "+labels.tool),
		trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(ex.Time), trace.WithAttributes(attributes...))
	if failure != "" {
		span.SetStatus(codes.Error, failure)
	}
	span.End(trace.WithTimestamp(ex.Time.Add(ex.Duration)))

	set := metric.WithAttributeSet(attribute.NewSet(attributes...))
	o.received.Record(ctx, ex.Duration.Seconds(), set)
	if ex.Outcome != record.OutcomeBlocked {
		o.sent.Record(ctx, ex.Duration.Seconds(), set)
	}
}

func errorType(ex *record.Exchange) string {
	if ex.Outcome == record.OutcomeOK || ex.Outcome == record.OutcomeInputRequired {
		return ""
	}
	if ex.Outcome == record.OutcomeRPCError && ex.Response != nil {
		root, _ := wire.Parse(ex.Response.Raw) // an omitted body has no code
		// Only the codes that JSON-RPC reserves are few enough to be an attribute.
		if code, _ := root.Get("error").Get("code").Int(); code >= -32768 && code <= -32000 {
			return strconv.FormatInt(code, 10)
		}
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
