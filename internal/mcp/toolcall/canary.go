package toolcall

import (
	"context"
	"errors"
	"time"
)

// ErrNotTested is the error of a canary call that says nothing of the server.
var ErrNotTested = errors.New("not tested")

// Canary is one call that shows whether a tool works.
type Canary struct {
	Tool string
	// Took is set to how long the call took, if it was made.
	Took time.Duration
}

type canaryKey struct{}

// WithCanary makes active.Discover call the canary's tool instead, and return only why that failed.
func WithCanary(ctx context.Context, canary *Canary) context.Context {
	return context.WithValue(ctx, canaryKey{}, canary)
}

// CanaryFrom returns the Canary that WithCanary has set.
func CanaryFrom(ctx context.Context) (*Canary, bool) {
	canary, found := ctx.Value(canaryKey{}).(*Canary)
	return canary, found
}
