package product

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
)

// Broker is a nats-server with JetStream. It keeps its address and data across restarts.
type Broker struct {
	*Process
	t                  testing.TB
	Name, Address, URL string
	// Dir holds its data, in the folder jetstream.
	Dir string
}

// NewBroker starts a broker with these further lines in its config.
func NewBroker(t testing.TB, config ...string) *Broker {
	t.Helper()
	b := &Broker{t: t, Address: FreeAddress(t), Dir: t.TempDir()}
	b.Name, b.URL = "node"+filepath.Base(b.Dir), "nats://"+b.Address
	config = append(config, fmt.Sprintf("listen: %q\nserver_name: %s\n", b.Address, b.Name))
	if err := os.WriteFile(filepath.Join(b.Dir, "nats.conf"), []byte(strings.Join(config, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	b.Restart()
	return b
}

// Restart starts a broker that has ended.
func (b *Broker) Restart() {
	b.t.Helper()
	b.Process = Start(b.t, exec.Command(mcptest.Program(b.t, "nats-server"), "-js", "-sd", b.Dir, "-c", filepath.Join(b.Dir, "nats.conf")))
	b.Await("the broker is ready", func() bool { return strings.Contains(b.Output(), "Server is ready") })
}

// NewCluster starts three brokers, and returns them with a URL that names them all.
func NewCluster(t testing.TB) (brokers []*Broker, url string) {
	t.Helper()
	routes := []string{FreeAddress(t), FreeAddress(t), FreeAddress(t)}
	var urls []string
	for _, route := range routes {
		broker := NewBroker(t, fmt.Sprintf(`cluster {name: test, listen: %q, routes: ["nats://%s"]}`, route, strings.Join(routes, `", "nats://`)))
		brokers, urls = append(brokers, broker), append(urls, broker.URL)
	}
	return brokers, strings.Join(urls, ",")
}
