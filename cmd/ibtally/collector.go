package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// gcPercent lets the heap grow by 32 MiB or by half, whichever is more. Go's fixed pace collects too often beside a
// small heap, and doubles a large one.
func gcPercent(liveBytes uint64) int {
	const headroom, smallestHeap = 32 << 20, 4 << 20
	return int(max(100*headroom/max(liveBytes, smallestHeap), 50))
}

// paceCollector sets the pace now, and again after each collection.
func paceCollector(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), paceCollector, struct{}{})
}
