package monitor

import (
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
)

const (
	// The audit log keeps only its newest entries, so each actor's refusals are
	// rationed: a viewer's script must not push the operators' decisions out.
	refusalBurst = 200
	refusalEvery = 10 * time.Minute
	// maxRefusedActors bounds the names that are counted apart. Further ones share a ration.
	maxRefusedActors = 1000
)

// Refusals audits the requests that viewers may not make.
type Refusals struct {
	Monitor *Monitor

	mu      sync.Mutex
	byActor map[string]*refusalCount
}

type refusalCount struct {
	limiter *rate.Limiter
	skipped int
}

// admit reports whether a refusal is audited, and how many before it were not.
func (r *Refusals) admit(actor string, now time.Time) (skipped int, admitted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byActor == nil {
		r.byActor = map[string]*refusalCount{}
	}
	if r.byActor[actor] == nil && len(r.byActor) >= maxRefusedActors {
		actor = ""
	}
	count := r.byActor[actor]
	if count == nil {
		count = &refusalCount{limiter: rate.NewLimiter(rate.Every(refusalEvery), refusalBurst)}
		r.byActor[actor] = count
	}
	if !count.limiter.AllowN(now, 1) {
		count.skipped++
		return 0, false
	}
	skipped, count.skipped = count.skipped, 0
	return skipped, true
}

// Note audits one. The target may be empty.
func (r *Refusals) Note(actor, target, request string) {
	m := r.Monitor
	entry := state.AuditEntry{Actor: actor, Action: "request refused", Subject: redact.Mask(request), Detail: "a viewer may not do this"}
	skipped, admitted := r.admit(actor, time.Now())
	if !admitted {
		m.logger.Info(entry.Action, "actor", actor, "subject", entry.Subject)
		return
	}
	if target != "" && m.CheckTarget(target) == nil {
		entry.Target = target
	}
	if skipped > 0 {
		entry.Detail += fmt.Sprintf("; %d earlier refusals are only in the daemon's log", skipped)
	}
	m.audit(entry)
}
