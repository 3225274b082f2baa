package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestFleetStoresEachCallOnceAcrossKills(t *testing.T) {
	t.Parallel()
	broker := product.NewBroker(t)
	collector := newCollector(t, broker.URL).start()
	replicas := []*member{newReplica(t, broker.URL, "pod-0").start(), newReplica(t, broker.URL, "pod-1").start()}
	load := startAgents(t, replicas...)
	load.goOn()
	collector.Kill()
	load.goOn()
	broker.Kill()
	load.goOn()
	mustEqual(t, "connected", replicas[0].Metric("mcpvigil_fleet_connected"), 0)
	collector.start()
	broker.Restart()
	collector.awaitHealthy()
	load.goOn()
	load.mustBeStoredOnce(collector, replicas...)

	collector.awaitMetric(2, "mcpvigil_fleet_replica_up")
	mustContain(t, collector.folder.Must("fleet"), "pod-0", "pod-1")
	mustEqual(t, "the collector's traffic metrics", collector.Metric("mcpvigil_requests_total"), 0)
	mustEqual(t, "a clean stop", replicas[0].Stop(), 0)
	collector.Await("the replica has left", func() bool { return len(collector.Series("mcpvigil_fleet_replica_up")) == 1 })
}

func TestFleetOutlivesTheLeaderOfACluster(t *testing.T) {
	t.Parallel()
	brokers, url := product.NewCluster(t)
	collector := newCollector(t, url).start()
	replicas := []*member{newReplica(t, url, "pod-0").start(), newReplica(t, url, "pod-1").start()}
	load := startAgents(t, replicas...)
	collector.Await("calls are stored", func() bool { return collector.Metric("mcpvigil_fleet_exchanges_total") > 0 })
	stream, err := jetStreamAt(t, url).Stream(t.Context(), "MCPVIGIL")
	if err != nil {
		t.Fatal(err)
	}
	mustEqual(t, "copies", stream.CachedInfo().Config.Replicas, 3)
	brokers[slices.IndexFunc(brokers, func(b *product.Broker) bool { return b.Name == stream.CachedInfo().Cluster.Leader })].Kill()
	load.goOn()
	load.mustBeStoredOnce(collector, replicas...)
	replicas[0].offersEcho(t)
	replicas[1].awaitBaseline(firstWording)
}

// noise is words that hardly compress.
func noise(seed, size int) string {
	random, text := rand.New(rand.NewPCG(uint64(seed), 0)), make([]byte, size)
	for i := range text {
		text[i] = "abcdefghijklmnopqrstuvwxyz    "[random.IntN(30)]
	}
	return string(text)
}

func TestFleetCountsWhatAFullBrokerAndSpoolLose(t *testing.T) {
	t.Parallel()
	broker := product.NewBroker(t)
	replica := newReplica(t, broker.URL, "pod-0").withConfig("recording: {spool_size: 128KiB}\nfleet: {stream_size: 64KiB}").start().awaitHealthy()
	const calls = 40
	for i := range calls {
		mustContain(t, product.Echo(t, replica.URL("default"), noise(i, 15_000)), noise(i, 20))
		replica.Metric("mcpvigil_queue_bytes") // a scrape ends the batch
	}
	product.Echo(t, replica.URL("default"), mcptest.NewSecrets(1).GitHub()+" "+noise(0, 30_000))
	const recorded, dropped = "mcpvigil_exchanges_recorded_total", "mcpvigil_exchanges_dropped_total"
	replica.Await("every call is counted", func() bool { return replica.Metric(recorded)+replica.Metric(dropped, "spool_full") == calls+1 })
	lost := replica.awaitMetric(0, "mcpvigil_fleet_healthy").Metric(dropped)
	mustContain(t, replica.folder.Must("fleet"), "maximum bytes exceeded")
	if lost == 0 || replica.Metric("mcpvigil_fleet_spool_bytes") > 128<<10 {
		t.Fatalf("%v calls were lost, and the spool has %v bytes", lost, replica.Metric("mcpvigil_fleet_spool_bytes"))
	}

	collector := newCollector(t, broker.URL).start()
	awaitCollected(collector, replica)
	mustEqual(t, "stored calls", float64(len(collector.folder.Traffic())), calls+1-lost)
	collector.Await("the gap is stored", func() bool {
		_, status := collector.API("GET", "status", "")
		gaps := product.Decode[admin.Status](t, status).Gaps
		return len(gaps) == 1 && float64(gaps[0].Count) == lost
	})
	if len(collector.folder.Findings("--rule=leak/secret")) == 0 {
		t.Error("the finding was lost with its call")
	}
}

func TestFleetKeepsAReplicasSpoolForTheCollector(t *testing.T) {
	t.Parallel()
	broker := product.NewBroker(t)
	broker.Kill()
	replica := newReplica(t, broker.URL, "pod-0").start()
	product.Echo(t, replica.URL("default"), "before any broker")
	replica.awaitMetric(1, "mcpvigil_exchanges_recorded_total")
	mustContain(t, replica.folder.Run("findings").Stderr, "ask the collector")
	replica.Kill()
	mustContain(t, replica.folder.Run("traffic").Stderr, "ask the collector")

	broker.Restart()
	collector := newCollector(t, broker.URL).start()
	replica.start()
	collector.awaitMetric(1, "mcpvigil_fleet_exchanges_total")
	mustContain(t, collector.folder.Must("traffic", "--format=jsonl"), "before any broker")
}

func TestFleetCarriesWhatIsLargerThanAMessage(t *testing.T) {
	t.Parallel()
	broker := product.NewBroker(t, "max_payload: 16KB")
	collector, replica := newCollector(t, broker.URL).start(), newReplica(t, broker.URL, "pod-0").start()
	description, text := noise(1, 100_000), noise(2, 500_000)
	replica.stub.Describe(description)
	product.Send(t, replica.URL("default"), "tools/list")
	product.Echo(t, replica.URL("default"), text)
	awaitCollected(collector, replica)
	mustContain(t, string(collector.folder.Traffic("--tool=echo")[0].Response.Raw), text)
	collector.Await("the baseline arrives", func() bool {
		return strings.Contains(collector.folder.Run("baseline", "show", "default").Stdout, description)
	})
	collector.awaitMetric(0, "mcpvigil_fleet_stream_bytes")
}

func TestFleetSetsUnreadableBatchesAsideAndKeepsNewerOnes(t *testing.T) {
	t.Parallel()
	broker := product.NewBroker(t)
	collector, js := newCollector(t, broker.URL).start().awaitHealthy(), jetStreamAt(t, broker.URL)
	sound := codec.EncodeBatch(record.Batch{Writer: "w", Sequence: 1, Exchanges: []*record.Exchange{{Target: "default", Method: "ping"}}})
	newer := slices.Clone(sound[:len(sound)-4])
	newer[len(codec.BatchMagic)]++
	for _, message := range []nats.Msg{
		{Data: []byte("junk")}, {Data: codec.Seal(newer)}, {Data: sound[:len(sound)-1]},
		{Header: nats.Header{"Mcpvigil-Parts": {strings.Repeat("A", 26)}}}, {Data: sound}, {Data: sound},
	} {
		if _, err := js.PublishMsg(t.Context(), &nats.Msg{Subject: "mcpvigil.batches.default", Header: message.Header, Data: message.Data}); err != nil {
			t.Fatal(err)
		}
	}
	const batches = "mcpvigil_fleet_batches_total"
	collector.awaitMetric(1, batches, "repeated").awaitMetric(1, batches, "newer").awaitMetric(3, batches, "unreadable")
	mustEqual(t, "stored calls", len(collector.folder.Traffic()), 1)
	aside, _ := filepath.Glob(filepath.Join(collector.folder.Dir, "fleet", "unreadable", "*"))
	if first, _ := os.ReadFile(aside[0]); len(aside) != 3 || string(first) != "junk" {
		t.Errorf("set aside: %v", aside)
	}

	// The next collector is offered the newer batch, and no other.
	collector.awaitMetric(1, "mcpvigil_fleet_backlog_batches").Stop()
	collector.start().awaitMetric(1, batches, "newer")
	mustEqual(t, "batches after a restart", collector.Metric(batches), 1)
}

func TestFleetSharesTargetsAmongCollectors(t *testing.T) {
	t.Parallel()
	broker, stub := product.NewBroker(t), product.NewStub(t)
	replica := newReplica(t, broker.URL, "pod-0").withConfig(fmt.Sprintf("targets: {eu.billing: {url: %q}}", stub.Endpoint)).start()
	first := newCollector(t, broker.URL, "--collect=default", "--member-name=first").start().awaitHealthy()
	second := newCollector(t, broker.URL, "--collect=eu.billing").start().awaitHealthy()
	greedy := newCollector(t, broker.URL).start()
	greedy.Await("the overlap is named", func() bool { return strings.Contains(greedy.Output(), "already collects") })
	call := func() {
		product.Echo(t, replica.URL("default"), "for the first")
		product.Echo(t, replica.URL("eu.billing"), "for the second")
	}
	call()
	for target, collector := range map[string]*member{"default": first, "eu.billing": second} {
		collector.awaitMetric(1, "mcpvigil_fleet_exchanges_total")
		mustEqual(t, "the target", collector.folder.Traffic()[0].Target, target)
		collector.Stop()
	}
	call()
	greedy.awaitMetric(2, "mcpvigil_fleet_exchanges_total")
}
