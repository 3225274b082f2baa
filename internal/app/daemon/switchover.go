package daemon

import (
	"reflect"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/proxy"
)

// switchover makes a reload one step for the targets that it adds or changes.
// Their routes must come first, since only the proxy can still refuse the
// config, so their requests wait until the gates and lanes have followed.
type switchover struct {
	targets map[string]bool
	done    chan struct{}
}

// holdChanged holds the requests of the targets that differ in config, until release.
func (d *Daemon) holdChanged(config configs.Config) (release func()) {
	running, next := d.monitor.Config(), &switchover{map[string]bool{}, make(chan struct{})}
	for name, target := range config.Targets {
		old, known := running.Targets[name]
		next.targets[name] = !known || !reflect.DeepEqual(old, target)
	}
	d.switchover.Store(next)
	return func() { close(next.done) }
}

// gateFor is asked after a request is routed, and before it is sent or recorded.
func (d *Daemon) gateFor(target string) proxy.Gate {
	if latest := d.switchover.Load(); latest != nil && latest.targets[target] {
		<-latest.done
	}
	gate, blocklist := d.gates.For(target), d.monitor.Blocklist()
	if gate == nil && !blocklist.Covers(target) {
		return nil
	}
	return blocklist.Gate(target, gate)
}
