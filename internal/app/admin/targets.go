package admin

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/base/span"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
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

func (a api) drift(r *http.Request) (any, error) {
	a.Monitor.Settle(r.Context())
	pending, err := a.Monitor.Review(r.PathValue("name"))
	pending.Items = orEmpty(pending.Items)
	return pending, err
}

// ApprovalRequest says what to approve. An empty one accepts the latest changes.
type ApprovalRequest struct {
	// Version names the changes that were reviewed. If there are others by now, nothing is approved.
	Version string `json:"version,omitempty"`
	// Baseline is approved ahead of a deploy. The old one is accepted too, for Window.
	Baseline json.RawMessage `json:"baseline,omitempty"`
	Window   string          `json:"window,omitempty"`
}

const defaultRolloutWindow = time.Hour

func (a api) approve(r *http.Request) (any, error) {
	var asked ApprovalRequest
	err := readBody(r, &asked)
	if err != nil {
		return nil, err
	}
	approval := baseline.Approval{Target: r.PathValue("name"), Version: asked.Version}
	if asked.Baseline != nil {
		approval.Window = defaultRolloutWindow
		if approval.Ahead, err = baseline.Decode("baseline", asked.Baseline); err != nil {
			return nil, invalid("%v", err)
		}
	}
	if asked.Window != "" {
		if approval.Window, err = span.Parse(asked.Window); err != nil {
			return nil, invalid("window: %v", err)
		}
	}
	approved, err := a.Monitor.Approve(r.Context(), actorOf(r), approval)
	approved.Items = orEmpty(approved.Items)
	return approved, err
}
