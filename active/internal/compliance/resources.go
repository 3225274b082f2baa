package compliance

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/mcpvigil/mcpvigil/active/internal/link"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

// maxReads bounds a server that lists a whole file tree.
const maxReads = 100

// runResources reads what is listed, so that the passive rules see the contents.
func runResources(ctx context.Context, s *probe.Scan) {
	items := s.Surface.Resources.Items
	if len(items) > 0 && s.Consent.Calls == configs.CallsNone {
		s.NotReached(unreadable, probe.Server, "not read: no calls are allowed")
		return
	}
	if len(items) > maxReads {
		s.NotReached(unreadable, probe.Server, fmt.Sprintf("only the first %d of %d resources were read", maxReads, len(items)))
		items = items[:maxReads]
	}
	subscribed := !declared(s, "resources", "subscribe") || s.Shared().Revision().Stateless()
	for i, item := range items {
		uri := item.Get("uri").Text()
		params := object(`{"uri":%s}`, uri)
		if read(ctx, s, probe.About{Kind: record.KindResource, Name: uri}, params) && !subscribed {
			subscribed = true
			for _, method := range []string{"resources/subscribe", "resources/unsubscribe"} {
				s.Send(ctx, &link.Request{Probe: "resources", Method: method, Params: params})
			}
		}
		s.OnStep(float64(i) / float64(len(items)))
	}
}

func read(ctx context.Context, s *probe.Scan, about probe.About, params []byte) bool {
	request := &link.Request{Probe: "resources", Method: "resources/read", Params: params}
	reply := s.Send(ctx, request)
	problem := probe.Problem{Evidence: transcript(request, reply)}
	switch {
	case probe.Untested(reply), turnedAway(reply), reply.Status == http.StatusForbidden, reply.Outcome == record.OutcomeInputRequired:
		s.NotReached(unreadable, about, probe.Why(reply))
		return false
	case errors.Is(reply.Err, link.ErrTooLarge):
		problem.Message = "The resource is larger than 16 MiB, at which clients drop the connection."
	case !reply.OK():
		problem.Message = "The server lists the resource, but reading it fails: " + probe.Why(reply)
	case reply.Result.Get("contents").Len() == 0:
		problem.Message, problem.Severity = "The server lists the resource, but reading it gives no contents.", record.SeverityInfo
	default:
		s.Pass(unreadable, about)
		return true
	}
	s.Fail(unreadable, about, problem)
	return false
}
