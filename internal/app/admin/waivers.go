package admin

import (
	"net/http"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/base/span"
	"github.com/mcpvigil/mcpvigil/record"
)

// WaiverRequest asks for a waiver. By default it covers the instances that the finding lists.
type WaiverRequest struct {
	// Owner is who answers for it. The default is a named token's name, or the SSO user's.
	Owner  string `json:"owner"`
	Reason string `json:"reason"`
	// Expires is a time, a date, or a span from now such as 7d.
	Expires string `json:"expires"`
	// Instances limits it to these.
	Instances []string `json:"instances,omitempty"`
	// AllInstances widens it to those that are yet to be seen.
	AllInstances bool `json:"all_instances,omitempty"`
	// Seen are the instances that the owner was shown. It is refused if there is another.
	Seen []string `json:"seen,omitempty"`
	// Replace lets it take the place of another owner's waiver.
	Replace bool `json:"replace,omitempty"`
}

func (a api) waive(r *http.Request) (any, error) {
	var asked WaiverRequest
	if err := readBody(r, &asked); err != nil {
		return nil, err
	}
	expires, err := span.Moment(asked.Expires, time.Now(), 1)
	if err != nil {
		return nil, invalid("expires: %v", err)
	}
	if user := userOf(r); user.verified() && (asked.Owner == "" || asked.Owner == claimedActor(r)) {
		asked.Owner = user.Name
	}
	return a.Monitor.Waive(actorOf(r), r.PathValue("id"), monitor.Waiving{
		Waiver:    &record.Waiver{Owner: asked.Owner, Reason: asked.Reason, Expires: expires, AllInstances: asked.AllInstances},
		Instances: asked.Instances, Seen: asked.Seen, Replace: asked.Replace,
	})
}

func (a api) liftWaiver(r *http.Request) (any, error) {
	p := paramsOf(r)
	instances := strings.FieldsFunc(p.text("instances"), func(c rune) bool { return c == ',' })
	if err := p.check(); err != nil {
		return nil, err
	}
	return a.Monitor.Waive(actorOf(r), r.PathValue("id"), monitor.Waiving{Instances: instances})
}
