package admin

import (
	"net/http"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/store/database"
)

// TargetList is every target.
type TargetList struct {
	Targets []monitor.Target `json:"targets"`
}

func (a api) targets(r *http.Request) (any, error) {
	a.Monitor.Settle(r.Context())
	return TargetList{a.Monitor.Targets()}, nil
}

func (a api) target(r *http.Request) (any, error) {
	a.Monitor.Settle(r.Context())
	return a.Monitor.Target(r.PathValue("name"))
}

type series struct {
	Points []database.Point `json:"points"`
}

func (a api) series(r *http.Request) (any, error) {
	p := paramsOf(r)
	since, step := p.moment("since", time.Now().Add(-time.Hour)), p.span("step", time.Minute)
	if err := p.check(); err != nil {
		return nil, err
	}
	if err := a.Monitor.CheckTarget(r.PathValue("name")); err != nil {
		return nil, err
	}
	points, err := a.Monitor.Store().Series(r.PathValue("name"), since, step)
	return series{orEmpty(points)}, err
}

func (a api) baseline(r *http.Request) (any, error) {
	a.Monitor.Settle(r.Context())
	approved, err := a.Monitor.Baseline(r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	return file("baseline.json", "application/json", approved.Encode()), nil
}
