package serve

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/ibtally/ibtally/engine/record"
)

var started = time.Now()

// addProcess adds the usual series about the process. Linking client_golang for them would add a millisecond to the
// start of every command.
func addProcess(m *record.Metrics) error {
	none, err := m.Labels(nil)
	set := func(name, help string, value float64, failure error) {
		if failure == nil {
			failure = m.Set(name, help, none, value)
		}
		err = errors.Join(err, failure)
	}
	set("process_start_time_seconds", "When the process started.", float64(started.Unix()), nil)
	set("go_goroutines", "Goroutines that exist.", float64(runtime.NumGoroutine()), nil)

	var usage syscall.Rusage
	failure := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	set("process_cpu_seconds_total", "User and system CPU time.", float64(usage.Utime.Nano()+usage.Stime.Nano())/1e9, failure)

	descriptors, failure := os.ReadDir("/proc/self/fd")
	set("process_open_fds", "Open file descriptors.", float64(len(descriptors)), failure)

	var size, resident float64
	pages, failure := os.ReadFile("/proc/self/statm")
	if failure == nil {
		_, failure = fmt.Sscan(string(pages), &size, &resident)
	}
	set("process_resident_memory_bytes", "Resident memory.", resident*float64(os.Getpagesize()), failure)
	return err
}
