package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// gcPercent lets the heap grow by half, but by no less than 32 MiB, and by no more than 64 MiB or an eighth. Go's fixed
// pace collects too often beside a small heap, and doubles a large one.
func gcPercent(liveBytes uint64) int {
	const least, most, smallestHeap = 32 << 20, 64 << 20, 4 << 20
	live := max(liveBytes, smallestHeap)
	headroom := max(min(live/2, most), least, live/8)
	return int(100 * headroom / live)
}

// softLimit is the size from which Go gives free memory back to the system at once, and not in its own time.
func softLimit(liveBytes uint64) int64 {
	const spare = 136 << 20
	return int64(liveBytes + max(spare, liveBytes/5))
}

// paceCollector sets the pace now, and again after each collection.
func paceCollector(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softLimit(live[0].Value.Uint64()))
	}
	runtime.AddCleanup(new(*byte), paceCollector, struct{}{})
}
