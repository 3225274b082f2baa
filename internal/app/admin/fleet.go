package admin

import (
	"net/http"

	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
)

func (a api) fleet(*http.Request) (any, error) { return a.Monitor.Fleet() }

// onReplica leaves a replica the routes that are about itself.
func (r route) onReplica() route {
	if r.path != "fleet" && r.path != "reload" && r.path != "audit" && r.path != "rules" {
		r.handle = func(*http.Request) (any, error) { return nil, monitor.ErrReplica }
	}
	return r
}
