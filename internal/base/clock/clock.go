// Package clock waits in a way that a context can interrupt.
package clock

import (
	"context"
	"time"
)

// Sleep waits for a duration or until ctx ends, and returns ctx.Err().
func Sleep(ctx context.Context, duration time.Duration) error {
	if duration > 0 {
		select {
		case <-time.After(duration):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
