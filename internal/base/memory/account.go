package memory

import "sync/atomic"

// maxInFlight bounds messages in flight where the budget is larger, or unknown.
const maxInFlight = 768 << 20

// maxHeld bounds one account, however much is free.
const maxHeld = 256 << 20

// inFlight is the sum of all accounts.
var inFlight atomic.Int64

// Account counts the bytes of one kind of message that a target has in flight.
// It may hold twice what all accounts together leave free, so it never takes
// more than two thirds, and a quiet target finds room beside busy ones.
type Account struct{ held atomic.Int64 }

// Add counts bytes and reports whether they fit. Either way they must be released.
func (a *Account) Add(bytes int64) (fits bool) {
	return a.held.Add(bytes) <= min(maxHeld, 2*(inFlightLimit()-inFlight.Add(bytes)))
}

// Fits reports whether Add would.
func (a *Account) Fits(bytes int64) bool {
	return a.held.Load()+bytes <= min(maxHeld, 2*(inFlightLimit()-inFlight.Load()-bytes))
}

// Release gives back bytes that were added.
func (a *Account) Release(bytes int64) {
	a.held.Add(-bytes)
	inFlight.Add(-bytes)
}

// Held returns what has been added and not released.
func (a *Account) Held() int64 { return a.held.Load() }

// InFlight returns what all accounts hold.
func InFlight() int64 { return inFlight.Load() }

func inFlightLimit() int64 {
	if total := Budget(); total > 0 {
		return min(total/4, maxInFlight)
	}
	return maxInFlight
}
