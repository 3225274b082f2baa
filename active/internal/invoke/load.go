package invoke

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	loadRounds = 3
	slowMean   = 2 * time.Second
	slowTail   = 5 * time.Second
)

var (
	slowUnderLoad = record.Rule{
		ID: "ops/slow-under-load", Title: "The server is slow under a light load", Severity: record.SeverityLow,
		Meaning:     "Under a few simultaneous listings the mean time was above 2 s, or the 99th percentile above 5 s.",
		Example:     "tools/list is rebuilt from an upstream API on every request.",
		Remediation: "Cache the listing, and do not serialise unrelated requests.",
	}
	errorsUnderLoad = record.Rule{
		ID: "ops/errors-under-load", Title: "Requests fail under a light load", Severity: record.SeverityMedium,
		Meaning:     "More than 5% of a few simultaneous listings failed. Throttling with HTTP 429 is no failure.",
		Example:     "Every fifth request gives HTTP 502.",
		Remediation: "Check the limits on workers and connections, and answer 429 with Retry-After when overloaded.",
	}
)

// Load measures a bounded load. It calls no tool.
var Load = probe.Family{
	Name: "load", Summary: "measures latency and errors under a bounded load of listings", Stress: true,
	Modules: []string{"performance"}, Rules: []record.Rule{slowUnderLoad, errorsUnderLoad}, Run: load,
}

func load(ctx context.Context, s *probe.Scan) {
	request := s.Shared().Ping("load")
	if len(s.Listing.Tools.Items) > 0 {
		request.Method = "tools/list"
	}
	// While the server throttles, the round is repeated at half the concurrency.
	measured := record.Load{Method: request.Method, Concurrency: s.Limits.Concurrency}
	var times []time.Duration
	for round := 1; ; round++ {
		before := s.Throttles()
		times = loadRound(ctx, s, request, &measured)
		throttled := s.Throttles() - before
		if measured.Throttled += throttled; throttled == 0 || round == loadRounds || measured.Concurrency == 1 {
			break
		}
		measured.Concurrency /= 2
	}
	if measured.Requests == 0 {
		return
	}
	s.Load = &measured
	s.Pass(errorsUnderLoad, probe.Server)
	if measured.Errors*20 > measured.Requests {
		s.Fail(errorsUnderLoad, probe.Server, probe.Problem{
			Message:  fmt.Sprintf("%d of %d requests failed", measured.Errors, measured.Requests),
			Evidence: fmt.Sprintf("%s, %d at once", measured.Method, measured.Concurrency),
		})
	}
	if len(times) > 0 {
		judgeTimes(s, times)
	}
}

// loadRound returns the times of the requests that succeeded.
func loadRound(ctx context.Context, s *probe.Scan, request *client.Request, measured *record.Load) (times []time.Duration) {
	var workers sync.WaitGroup
	var mu sync.Mutex
	measured.Requests, measured.Errors = 0, 0
	began, each := time.Now(), max(5, (40+measured.Concurrency-1)/measured.Concurrency)
	for range measured.Concurrency {
		workers.Go(func() {
			for range each {
				reply := s.Send(ctx, request)
				mu.Lock()
				if reply.OK() {
					times = append(times, reply.Took)
				} else if !probe.Untested(reply) {
					measured.Errors++
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	measured.Requests = len(times) + measured.Errors
	measured.PerSecond = math.Round(float64(len(times))/max(time.Since(began).Seconds(), 0.001)*10) / 10
	return times
}

func judgeTimes(s *probe.Scan, times []time.Duration) {
	slices.Sort(times)
	var sum time.Duration
	for _, took := range times {
		sum += took
	}
	percentile := func(percent int) time.Duration { return times[(len(times)*percent+99)/100-1] }
	ms := func(took time.Duration) float64 { return float64(took.Microseconds()) / 1000 }
	mean, load := sum/time.Duration(len(times)), s.Load
	load.Mean, load.Median, load.P95, load.P99 = ms(mean), ms(percentile(50)), ms(percentile(95)), ms(percentile(99))
	if s.Pass(slowUnderLoad, probe.Server); mean > slowMean || percentile(99) > slowTail {
		s.Fail(slowUnderLoad, probe.Server, probe.Problem{
			Message:  fmt.Sprintf("%s takes %.0f ms on average", load.Method, load.Mean),
			Evidence: fmt.Sprintf("median %.0f ms, p95 %.0f ms, p99 %.0f ms, %d at once", load.Median, load.P95, load.P99, load.Concurrency),
		})
	}
}
