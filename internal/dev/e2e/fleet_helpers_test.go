package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
)

// member is a daemon of a fleet that can be started again.
type member struct {
	*product.Daemon
	folder *product.Folder
	stub   *product.Stub // a replica's own server
	args   []string
}

func (m *member) start() *member {
	m.Daemon = m.folder.Serve(m.args...)
	return m
}

func newCollector(t *testing.T, broker string, args ...string) *member {
	return &member{folder: product.NewFolder(t), args: append([]string{"--nats", broker, "--role=collector"}, args...)}
}

func newReplica(t *testing.T, broker, name string, args ...string) *member {
	m := &member{folder: product.NewFolder(t), stub: product.NewStub(t)}
	m.args = append([]string{"--nats", broker, "--role=replica", "--member-name", name, "--upstream", m.stub.Endpoint}, args...)
	return m
}

func (m *member) withConfig(config string) *member {
	m.args = append(m.args, "--config", m.folder.WriteFile("config.yaml", config))
	return m
}

func (m *member) awaitMetric(want float64, name string, labels ...string) *member {
	m.Await(fmt.Sprint(name, labels, " is ", want), func() bool { return m.Metric(name, labels...) == want })
	return m
}

func (m *member) awaitHealthy() *member { return m.awaitMetric(1, "mcpvigil_fleet_healthy") }

// awaitCollected waits until nothing is left in the spools or on the broker.
func awaitCollected(collector *member, replicas ...*member) {
	var recorded float64
	for _, replica := range replicas {
		replica.Await("the queue is empty", func() bool { return replica.Metric("mcpvigil_queue_bytes") == 0 })
		recorded += replica.awaitMetric(0, "mcpvigil_fleet_publish_lag_seconds").Metric("mcpvigil_exchanges_recorded_total")
	}
	collector.Await("the collector has all that was recorded", func() bool {
		_, status := collector.API(http.MethodGet, "status", "")
		var stored float64
		_, err := fmt.Sscan(regexp.MustCompile(`"exchanges":(\d+)`).FindStringSubmatch(status)[1], &stored)
		return err == nil && stored >= recorded
	})
	collector.awaitHealthy().awaitMetric(0, "mcpvigil_fleet_backlog_batches")
}

func jetStreamAt(t *testing.T, url string) jetstream.JetStream {
	conn, err := nats.Connect(url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	if err != nil {
		t.Fatal(err)
	}
	return js
}

// agents call each replica at a steady pace, with a new text each time.
type agents struct {
	t      *testing.T
	served atomic.Int64
	stop   func()
}

func startAgents(t *testing.T, replicas ...*member) *agents {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	a := &agents{t: t, stop: func() { cancel(); running.Wait() }}
	t.Cleanup(a.stop)
	for index, replica := range replicas {
		url := replica.URL("default")
		running.Go(func() {
			for i := 0; ctx.Err() == nil; i++ {
				text := fmt.Sprintf("call-%d-%d.", index, i)
				response, err := http.DefaultClient.Do(product.NewRequest(t, url, "tools/call", "echo", `{"text":"`+text+`"}`))
				if err != nil {
					t.Error(err)
					return
				}
				body, _ := io.ReadAll(response.Body)
				if response.Body.Close(); !strings.Contains(string(body), text) {
					t.Errorf("%s was answered with %s", text, body)
				}
				a.served.Add(1)
				time.Sleep(2 * time.Millisecond)
			}
		})
	}
	return a
}

// goOn returns after enough calls for a few batches.
func (a *agents) goOn() {
	goal := a.served.Load() + 400
	product.Eventually(a.t, "further calls", func() bool { return a.served.Load() >= goal })
}

func (a *agents) mustBeStoredOnce(collector *member, replicas ...*member) {
	a.stop()
	awaitCollected(collector, replicas...)
	exchanges, texts := collector.folder.Traffic(), map[string]bool{}
	marker := regexp.MustCompile(`call-(\d)-\d+\.`)
	for _, ex := range exchanges {
		text := marker.FindStringSubmatch(string(ex.Response.Raw))
		if texts[text[0]] = true; ex.Replica != "pod-"+text[1] {
			a.t.Fatalf("%s names the replica %q", text[0], ex.Replica)
		}
	}
	mustEqual(a.t, "stored exchanges", len(exchanges), int(a.served.Load()))
	mustEqual(a.t, "distinct exchanges", len(texts), int(a.served.Load()))
	a.t.Logf("%d calls; %v batches came twice", len(exchanges), collector.Metric("mcpvigil_fleet_batches_total", "repeated"))
}
