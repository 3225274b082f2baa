package e2e

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
)

func TestFleetTakesAnyLegalTargetName(t *testing.T) {
	t.Parallel()
	broker, stub := product.NewBroker(t), product.NewStub(t)
	collector := newCollector(t, broker.URL).start()
	names := []string{"bücher", "書店.v2", "shop"}
	config := "targets:\n"
	for _, name := range names {
		config += "  " + name + ": {url: " + stub.Endpoint + "}\n"
	}
	replica := &member{folder: product.NewFolder(t), args: []string{"--nats", broker.URL, "--role=replica", "--enforce"}}
	replica.withConfig(config).start().awaitHealthy()
	for _, name := range names {
		mustContain(t, product.Send(t, replica.URL(name), "tools/list"), `"echo"`)
		collector.Await("the baseline and the listing of "+name, func() bool {
			return collector.folder.Run("baseline", "diff", name).Status == 0 && len(collector.folder.Traffic("--target", name)) > 0
		})
	}
	mustEqual(t, "an invalid key in the log", strings.Contains(replica.Output(), "invalid key"), false)
}

func TestEnforcementOutlastsItsDataFolder(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("open files cannot be deleted")
	}
	t.Parallel()
	m := &member{folder: product.NewFolder(t), stub: product.NewStub(t)}
	m.args = []string{"--upstream", m.stub.Endpoint, "--enforce"}
	mustEqual(t, "offered at first", m.start().offersEcho(t), true)
	m.awaitBaseline(firstWording)
	product.Eventually(t, "the folder is gone", func() bool { return os.RemoveAll(m.folder.Dir) == nil })

	mustEqual(t, "offered while it is unchanged", m.offersEcho(t), true)
	m.stub.Describe(nextWording)
	m.Await("both alerts' gauges are up", func() bool {
		mustEqual(t, "offered after a change", m.offersEcho(t), false)
		return m.Metric("mcpvigil_baseline_failing") == 1 && m.Metric("mcpvigil_store_failing") == 1
	})
}
