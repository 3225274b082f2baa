package bridge

import (
	"context"
	"sync"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/memory"
)

const (
	// largeMessage is the size from which a message is worth making room for.
	largeMessage = 64 << 10
	// stallTime is how long a client may read nothing while memory is short.
	stallTime = time.Second
	roomPoll  = 10 * time.Millisecond
)

// unreadSet counts what a bridge's clients have not read against the memory budget.
type unreadSet struct {
	account memory.Account
	streams sync.Map // of *stream, those that have held a large amount
}

// charge follows a change of what the stream holds. s.mu must be held.
func (s *stream) charge() {
	due := int64(s.unread + s.frameSize)
	if due < largeMessage || s.ctx.Err() != nil {
		due = 0
	}
	if due == s.charged {
		return
	}
	if s.charged == 0 {
		s.lastRead = time.Now()
		if _, listed := s.unreadSet.streams.Swap(s, nil); !listed {
			context.AfterFunc(s.ctx, func() {
				s.update(s.charge)
				s.unreadSet.streams.Delete(s)
			})
		}
	}
	s.unreadSet.account.Add(due - s.charged)
	s.charged = due
}

// makeRoom holds the child's output back while a line does not fit, and cuts
// off clients that have stopped reading. Clients that do read are never cut,
// and are waited for only briefly.
func (u *unreadSet) makeRoom(size int64) {
	for start := time.Now(); u.account.Held() > 0 && !u.account.Fits(size); {
		if stalled := u.longestStalled(); stalled != nil {
			stalled.update(stalled.cutOff)
		} else if size < largeMessage || time.Since(start) > stallTime {
			return
		} else {
			time.Sleep(roomPoll)
		}
	}
}

func (u *unreadSet) longestStalled() (stalled *stream) {
	oldest := time.Now().Add(-stallTime)
	for key := range u.streams.Range {
		s, _ := key.(*stream)
		s.mu.Lock()
		if s.charged > 0 && s.lastRead.Before(oldest) {
			stalled, oldest = s, s.lastRead
		}
		s.mu.Unlock()
	}
	return stalled
}
