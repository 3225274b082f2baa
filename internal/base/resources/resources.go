// Package resources carries the relay's own state to the daemon's metrics,
// without adding to the public API of either.
package resources

import "github.com/mcpvigil/mcpvigil/internal/base/certwatch"

// Relay is what the relay holds, and what it has had to turn away.
type Relay struct {
	Certificates []certwatch.Status
	// Requests counts the open requests and streams.
	Requests, RequestLimit int
	// Refused counts the requests that got 503 because we had no room for them.
	Refused int64
	// Closed counts the connections that were closed to stay within the limit on open files.
	Closed int64
}
