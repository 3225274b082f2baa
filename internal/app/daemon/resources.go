package daemon

import (
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/memory"
	"github.com/mcpvigil/mcpvigil/internal/base/openfiles"
	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/internal/base/resources"
	"github.com/mcpvigil/mcpvigil/metrics"
)

// withinBudget lowers the queues' size to their part of the memory budget.
func withinBudget(config configs.Config) configs.Config {
	config.Limits.Queue = configs.Bytes(memory.QueueLimit(int64(config.Limits.Queue)))
	return config
}

// limitAdmin keeps idle connections to the admin listener from taking the relay's files.
func limitAdmin(logger *slog.Logger) func(net.Conn, http.ConnState) {
	room, logged := openfiles.Divide(openfiles.Limit()).Admin, rate.Sometimes{Interval: time.Minute}
	limiter := &openfiles.Limiter{Room: func() int { return room }, Full: func() {
		logged.Do(func() { logger.Warn("closed a connection, as the admin listener has too many", "limit", room) })
	}}
	return limiter.ConnState
}

func (d *Daemon) resourceSamples() []metrics.Sample {
	relay := private.Get[func() resources.Relay](d.proxy)()
	samples := []metrics.Sample{
		{Name: "mcpvigil_memory_budget_bytes", Help: "The process's memory budget; 0 if there is none.", Value: float64(memory.Budget())},
		{Name: "mcpvigil_in_flight_bytes", Help: "Messages that the relay holds while they pass.", Value: float64(memory.InFlight())},
		{Name: "mcpvigil_open_requests", Help: "Requests and streams being relayed.", Value: float64(relay.Requests)},
		{Name: "mcpvigil_open_requests_limit", Help: "limits.connections, or less where the limit on open files is low.", Value: float64(relay.RequestLimit)},
		{Name: "mcpvigil_requests_refused_total", Help: "Requests that got 503 because mcpvigil had no room for them.", Value: float64(relay.Refused)},
		{Name: "mcpvigil_connections_evicted_total", Help: "Agents' connections closed to stay within the limit on open files.", Value: float64(relay.Closed)},
	}
	return append(samples, certificateSamples(slices.Concat(relay.Certificates, d.certificate.Load().Statuses(""), d.brokerTLS.Statuses("")))...)
}
