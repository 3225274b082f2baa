package configs

import (
	"net/url"
	"time"
)

// OTLP exports metrics and spans to an OpenTelemetry collector, over HTTP.
// What is not set here is taken from the standard OTEL_ variables.
type OTLP struct {
	// Endpoint is the collector's base URL, such as http://127.0.0.1:4318.
	Endpoint string            `yaml:"endpoint"`
	Headers  map[string]string `yaml:"headers"`
	// Interval is the time between exports of the metrics.
	Interval time.Duration `yaml:"interval"`
}

func (p *problems) otlp(otlp OTLP) {
	address, err := url.Parse(otlp.Endpoint)
	if otlp.Endpoint != "" && (err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https")) {
		p.add("otlp.endpoint", "this is not a collector's URL; write one like http://127.0.0.1:4318")
	}
	p.headers("otlp.headers", otlp.Headers)
}
