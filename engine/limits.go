package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// ErrMemory is wrapped by the error of a script that went over Options.MaxMemory.
var ErrMemory = errors.New("it uses more memory than --max-memory allows")

const memoryCheckEvery = 10 * time.Millisecond

func withLimits(ctx context.Context, o Options) (limited context.Context, release func()) {
	ctx, stop := context.WithCancelCause(ctx)
	if o.MaxTime > 0 {
		timer := time.AfterFunc(o.MaxTime, func() {
			stop(fmt.Errorf("the script was stopped: it ran longer than --max-time allows (%v)", o.MaxTime))
		})
		context.AfterFunc(ctx, func() { timer.Stop() })
	}
	if o.MaxMemory > 0 {
		// The collector then works harder near the limit, so the live heap is measured in time.
		debug.SetMemoryLimit(int64(o.MaxMemory + o.MaxMemory/4))
		go watchMemory(ctx, o.MaxMemory, stop)
	}
	return ctx, func() { stop(nil) }
}

// watchMemory goes by the live heap, so that garbage does not count.
func watchMemory(ctx context.Context, limit uint64, stop context.CancelCauseFunc) {
	ticker := time.NewTicker(memoryCheckEvery)
	defer ticker.Stop()
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	over := func() bool {
		metrics.Read(sample)
		return sample[0].Value.Uint64() > limit
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if !over() {
			continue
		}
		// The figure may be left over from an earlier script.
		if debug.FreeOSMemory(); over() {
			stop(fmt.Errorf("the script was stopped: %w (%d MiB)", ErrMemory, limit>>20))
			return
		}
	}
}
