package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// heapFloor is the size below which the daemon's heap is not worth collecting.
// With only a few megabytes alive, Go's default collects every few hundred calls.
const heapFloor = 48 << 20

// setHeapFloor adjusts the GC percentage after each cycle, unless the user has tuned the GC.
func setHeapFloor() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	scanned := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(scanned)
	debug.SetGCPercent(gcPercent(scanned[0].Value.Uint64() + scanned[1].Value.Uint64() + scanned[2].Value.Uint64()))
	runtime.AddCleanup(new(*byte), func(struct{}) { setHeapFloor() }, struct{}{})
}

func gcPercent(live uint64) int {
	const usual, minGoal = 100, 4 << 20 // Go scales its minimum heap goal by the percentage too
	return min(max(usual, int(100*heapFloor/max(live, 1))-100), 100*heapFloor/minGoal)
}
