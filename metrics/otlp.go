package metrics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/time/rate"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/version"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
)

// Export also sends each observed exchange to an OpenTelemetry collector, if
// the config or the OTEL_EXPORTER_OTLP_ENDPOINT variables name one. It never
// waits for the collector: what cannot be sent is dropped. It replaces
// OpenTelemetry's global error handler. Call stop to send what is left.
func (m *Metrics) Export(config configs.OTLP, logger *slog.Logger) (stop func(context.Context) error, err error) {
	sendMetrics, sendSpans := wanted(config, "METRICS"), wanted(config, "TRACES")
	if !sendMetrics && !sendSpans {
		return func(context.Context) error { return nil }, nil
	}
	if protocol := os.Getenv("OTEL_EXPORTER_OTLP_PROTOCOL"); protocol == "grpc" {
		logger.Warn("OTLP goes over HTTP, whatever OTEL_EXPORTER_OTLP_PROTOCOL says; name the collector's HTTP port, usually 4318")
	}
	seldom := &rate.Sometimes{Interval: 10 * time.Minute}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		seldom.Do(func() { logger.Warn("cannot export by OTLP", "error", redact.Mask(err.Error())) })
	}))

	ctx := context.Background()
	service, err := resource.New(ctx, resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "mcpvigil"), attribute.String("service.version", version.String())),
		resource.WithFromEnv())
	if err != nil {
		logger.Warn("OTEL_RESOURCE_ATTRIBUTES is only partly understood", "error", err)
	}
	meterOptions := []sdkmetric.Option{sdkmetric.WithResource(service)}
	tracerOptions := []sdktrace.TracerProviderOption{sdktrace.WithResource(service)}
	if sendSpans {
		exporter, err := otlptracehttp.New(ctx, options(config, "traces", otlptracehttp.WithEndpointURL, otlptracehttp.WithHeaders)...)
		if err != nil {
			return nil, fmt.Errorf("otlp: %w", err)
		}
		tracerOptions = append(tracerOptions, sdktrace.WithBatcher(exporter))
	}
	if sendMetrics {
		exporter, err := otlpmetrichttp.New(ctx, options(config, "metrics", otlpmetrichttp.WithEndpointURL, otlpmetrichttp.WithHeaders)...)
		if err != nil {
			return nil, fmt.Errorf("otlp: %w", err)
		}
		meterOptions = append(meterOptions, sdkmetric.WithReader(sdkmetric.NewPeriodicReader(exporter, sdkmetric.WithInterval(config.Interval))))
	}
	meters, tracers := sdkmetric.NewMeterProvider(meterOptions...), sdktrace.NewTracerProvider(tracerOptions...)
	stop = func(ctx context.Context) error { return errors.Join(tracers.Shutdown(ctx), meters.Shutdown(ctx)) }
	started, err := newOperations(meters, tracers)
	if err != nil {
		return nil, errors.Join(err, stop(ctx))
	}
	m.operations.Store(started)
	return stop, nil
}

func wanted(config configs.OTLP, signal string) bool {
	endpoint := cmp.Or(config.Endpoint, os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT"), os.Getenv("OTEL_EXPORTER_OTLP_"+signal+"_ENDPOINT"))
	return endpoint != "" && os.Getenv("OTEL_"+signal+"_EXPORTER") != "none" && !strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true")
}

func options[Option any](config configs.OTLP, signal string, endpoint func(string) Option, headers func(map[string]string) Option) (all []Option) {
	if config.Endpoint != "" {
		all = append(all, endpoint(strings.TrimSuffix(config.Endpoint, "/")+"/v1/"+signal))
	}
	if len(config.Headers) > 0 {
		all = append(all, headers(config.Headers))
	}
	return all
}
