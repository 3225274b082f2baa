package upstream

import (
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/outbound"
)

func TestABusyConnectionIsRetiredSoThatDNSIsAskedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pool
		defer p.close()
		socket, _ := net.Pipe()
		start := time.Now()
		for c := (&conn{socket: socket, retires: start.Add(outbound.MaxAge)}); c != nil && time.Since(start) < time.Hour; c = p.take() {
			p.put(c, outbound.DefaultIdle)
			time.Sleep(outbound.DefaultIdle / 2)
		}
		if used := time.Since(start); used != outbound.MaxAge {
			t.Errorf("it was used for %s", used)
		}
	})
}
