package investigate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/caller"
	"github.com/mcpvigil/mcpvigil/internal/store/database"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
	"github.com/mcpvigil/mcpvigil/record"
)

// Timeline is a page of one caller's exchanges with every target, newest first.
type Timeline struct {
	// Caller is the value by which the user filter finds this caller. It is empty if nothing matched.
	Caller string `json:"caller"`
	User   string `json:"user,omitempty"`
	Calls  []Call `json:"calls"`
	Paging
}

// Call is an exchange with its progress, nested requests and later rounds, oldest first.
// A step whose call is on another page is a Call of its own.
type Call struct {
	Row
	Steps []Row `json:"steps"`
}

// TimelineOf returns the timeline of the filter's user, or if around is not 0, of that exchange's caller.
func TimelineOf(ctx context.Context, db *database.DB, filter traffic.Filter, around uint64) (Timeline, error) {
	if around != 0 {
		anchor, err := Exchange(ctx, db, around)
		if err != nil {
			return Timeline{}, err
		}
		filter.User = caller.Selector{caller.Of(anchor).String()}
	}
	exchanges, paging, err := page(ctx, db, filter, around)
	slices.SortFunc(exchanges, byStart)
	timeline, rows := Timeline{Calls: []Call{}, Paging: paging}, rowsOf(db, exchanges)
	var open calls
	for i, ex := range exchanges {
		timeline.Caller, timeline.User = rows[i].Caller, cmp.Or(ex.User, timeline.User)
		// One subject under two issuers is two callers, and has to find both again.
		if ex.Subject != "" && slices.Contains(filter.User, ex.Subject) {
			timeline.Caller = ex.Subject
		}
		at, isStep := open.owner(ex)
		if isStep {
			timeline.Calls[at].Steps = append(timeline.Calls[at].Steps, rows[i])
		} else {
			at, timeline.Calls = len(timeline.Calls), append(timeline.Calls, Call{rows[i], []Row{}})
		}
		open.add(ex, at)
	}
	slices.Reverse(timeline.Calls)
	return timeline, err
}

// byStart puts a call before a step that a coarse clock gave the same time.
func byStart(a, b *record.Exchange) int {
	return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(b.Duration, a.Duration), cmp.Compare(a.ID, b.ID))
}

// calls finds, for exchanges that come in the order in which they began, the call that each belongs to.
type calls map[callKey]int

type callKey struct {
	target, replica, session, method, requestID, operation string
}

func (c *calls) add(ex *record.Exchange, at int) {
	if *c == nil {
		*c = calls{}
	}
	if ex.RequestID != "" && !ex.Standing {
		(*c)[callKey{target: ex.Target, replica: ex.Replica, session: ex.Session, method: ex.Method, requestID: ex.RequestID}] = at
	}
	if ex.Operation != "" {
		(*c)[callKey{target: ex.Target, operation: ex.Operation}] = at
	}
}

func (c *calls) owner(ex *record.Exchange) (at int, found bool) {
	if ex.Parent != nil {
		at, found = (*c)[callKey{target: ex.Target, replica: ex.Replica, session: ex.Session, method: ex.Parent.Method, requestID: strings.Trim(ex.Parent.ID, `"`)}]
	}
	if !found && ex.Operation != "" {
		at, found = (*c)[callKey{target: ex.Target, operation: ex.Operation}]
	}
	return at, found
}
