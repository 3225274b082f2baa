// Package memory holds the process's one memory budget and divides it: a
// quarter for the analysis queues, a quarter for messages in flight, and the
// rest for rules, connections and the garbage collector.
package memory

import (
	"math"
	"os"
	"runtime/debug"
	"sync/atomic"
)

var budget atomic.Int64

// Configure sets the budget, before traffic flows: the configured bytes if
// not zero, else GOMEMLIMIT, else most of the container's limit. It makes that
// the garbage collector's limit too, and says where it came from.
func Configure(configured int64) (bytes int64, source string) {
	bytes, source = choose(configured, debug.SetMemoryLimit(-1), containerLimit(os.DirFS("/")))
	budget.Store(bytes)
	if bytes > 0 {
		debug.SetMemoryLimit(bytes)
	}
	return bytes, source
}

func choose(configured, runtimeLimit, container int64) (bytes int64, source string) {
	switch {
	case configured > 0:
		return configured, "limits.memory"
	case runtimeLimit > 0 && runtimeLimit < math.MaxInt64:
		return runtimeLimit, "GOMEMLIMIT"
	case container > 0:
		// The container is also charged for the program's code and its socket buffers.
		return container / 5 * 4, "the container's limit"
	}
	return 0, ""
}

// Budget returns the budget in bytes, or 0 if there is none.
func Budget() int64 { return budget.Load() }

// QueueLimit returns limits.queue, lowered to the queues' part of the budget.
func QueueLimit(configured int64) int64 {
	if total := Budget(); total > 0 {
		return min(configured, total/4)
	}
	return configured
}
