package proxy

import (
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/private"
)

// withWaiting carries a function that is told, at intervals that run from
// before to now, of each tool call that has shown no sign of life since a
// moment. A call that never ends is never observed, so this is its only trace.
type withWaiting = private.Field[func(target, tool string, since, before, now time.Time)] //nolint:unused // Options embeds it

func (p *Proxy) reportWaiting(before, now time.Time) {
	report := private.Get(&p.options)
	if report == nil {
		return
	}
	for _, route := range p.routing.Load().routes {
		calls := route.table.SilentCalls()
		for _, stream := range route.legacy.Range {
			calls = append(calls, stream.(*inflight).legacy.Load().SilentCalls()...)
		}
		for _, call := range calls {
			report(route.name, call.Tool, call.Since, before, now)
		}
	}
}
