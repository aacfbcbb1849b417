// Package serve runs scripts on a schedule, and offers the last complete result of each to Prometheus.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
)

// Job is one script with its arguments.
type Job struct {
	Name string
	// Run runs one round of the script, with these options. Its streams are the same in every round.
	Run func(context.Context, engine.Options) engine.Result
}

// Config sets up a Server.
type Config struct {
	Jobs []Job // where two emit the same series, the earlier one keeps it
	// Options are those of every run, apart from the streams and resets. Clock is also the schedule's.
	Options    engine.Options
	Interval   time.Duration
	StaleAfter time.Duration
	Info       []record.Field // the labels of ibtally_serve_info
	Log        *slog.Logger
}

// Server holds the results. Its jobs run one at a time, and a request starts no round.
type Server struct {
	config Config
	mutex  sync.Mutex // held while the next page is made
	page   atomic.Pointer[page]
	report atomic.Pointer[report]
	offer  atomic.Pointer[offer]
	floor  chan struct{} // full while a script runs, be it for a round or to build a page
	round  int
	wake   chan struct{}
}

// outcome is what is known about one job.
type outcome struct {
	metrics        *record.Metrics // nil before the first complete run, and once withdrawn
	faults         *record.Metrics // the part that is served in their place; nil until the script has reported
	completed      time.Time
	unchecked      int
	failure        string // why the last run is not served
	duration       time.Duration
	runs, failures int
}

// faultPrefix starts the series of "fault" records. They are never withdrawn, since that would resolve their alerts.
const faultPrefix = "ibtally_fault_"

// served gives the job's series that are on the page, or nil.
func (o *outcome) served() *record.Metrics { return cmp.Or(o.metrics, o.faults) }

func (o *outcome) fail(why string) { o.failure, o.failures = why, o.failures+1 }

// New makes a server that has no results yet.
func New(config Config) *Server {
	s := &Server{config: config, wake: make(chan struct{}, 1), floor: make(chan struct{}, 1)}
	s.page.Store(&page{outcomes: make([]outcome, len(config.Jobs))})
	return s
}

// turn is the schedule's own state of one job.
type turn struct {
	streams transcript
	said    string // what was last logged, so that a lasting fault is logged once
	// A stuck run leaves a thread behind, so each makes the job sit out twice as many rounds.
	penalty, rest int
}

// Run repeats the jobs until the context ends, and then gives nil. Only the memory limit ends it sooner.
func (s *Server) Run(parent context.Context) error {
	// Scripts get the end of the context and none of its values, so that none can intercept the server's signals.
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	defer context.AfterFunc(parent, func() { stop(context.Cause(parent)) })()
	clock, turns := s.config.Options.Clock, make([]turn, len(s.config.Jobs))
	for start := clock.Now(); parent.Err() == nil; {
		s.round++
		for i := range turns {
			if turns[i].rest > 0 {
				turns[i].rest--
			} else if err := s.runJob(ctx, i, &turns[i]); err != nil || ctx.Err() != nil {
				return err
			}
		}
		s.current() // stale results are let go even if nothing scrapes
		// A slow round skips the beats that it has missed.
		s.sleep(ctx, s.config.Interval-clock.Now().Sub(start)%s.config.Interval)
	}
	return nil
}

// Wake starts the next round without waiting for its time. Each round reads the scripts' rules anew.
func (s *Server) Wake() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Server) sleep(parent context.Context, d time.Duration) {
	ctx, stop := context.WithCancel(parent)
	listened := make(chan struct{})
	go func() {
		defer close(listened)
		select {
		case <-s.wake:
			stop()
		case <-ctx.Done():
		}
	}()
	_ = s.config.Options.Clock.Sleep(ctx, d) // the caller's loop sees why it ended
	stop()
	<-listened
}

func (s *Server) runJob(ctx context.Context, i int, t *turn) error {
	job, options, streams := s.config.Jobs[i], s.config.Options, &t.streams
	options.Stdin, options.Stdout, options.Stderr = strings.NewReader(""), streams, streams
	options.Metrics, options.Output, options.DenyResets, options.Program = new(record.Metrics), "", true, job.Name
	options.Round, options.Publish, options.Offer = s.round, s.takePage, s.takeOffer
	s.floor <- struct{}{}
	began := options.Clock.Now()
	result := job.Run(ctx, options)
	ended := options.Clock.Now()
	<-s.floor
	if ctx.Err() != nil {
		return nil //nolint:nilerr // a run cut short by the shutdown is no failure
	} else if errors.Is(result.Err, engine.ErrMemory) {
		return fmt.Errorf("%s: %w", job.Name, result.Err)
	}
	var reasons []string
	if result.Stuck {
		t.penalty = 2*t.penalty + 1
		t.rest = t.penalty
	} else {
		reasons = options.Metrics.Reasons()
	}
	printed := streams.take()
	failure := failureOf(result, reasons)
	s.update(func(outcomes []outcome) {
		o := &outcomes[i]
		if o.runs, o.duration = o.runs+1, ended.Sub(began); failure == "" {
			failure = s.admit(outcomes, i, options.Metrics)
		}
		if failure == "" || result.Concluded {
			keepFaults(outcomes, i, options.Metrics.Only(faultPrefix))
		}
		if failure != "" {
			o.fail(failure)
			return
		}
		options.Metrics.Stamp(ended)
		options.Metrics.Seal()
		o.metrics, o.completed, o.unchecked, o.failure = options.Metrics, ended, result.Unchecked, ""
	})
	s.log(t, job.Name, failure, printed, reasons)
	return nil
}

// keepFaults notes the faults that job i has open, unless another job serves one of their series.
func keepFaults(outcomes []outcome, i int, faults *record.Metrics) {
	for j := range outcomes {
		if j == i {
			continue
		}
		if clashes(faults, outcomes[j].metrics) || clashes(faults, outcomes[j].faults) {
			return
		}
	}
	outcomes[i].faults = faults
}

func clashes(own, other *record.Metrics) bool {
	if other == nil {
		return false
	}
	_, found := own.Clash(other)
	return found
}

// failureOf says why a run is not complete, or gives "". Anybody may read that, so it holds nothing that was printed:
// a child process may print a secret, such as a webhook's URL.
func failureOf(result engine.Result, reasons []string) string {
	switch {
	case result.Err == nil && slices.Contains([]int{engine.StatusClean, engine.StatusFindings, engine.StatusUnchecked}, result.Status):
		return ""
	case result.Err == nil:
		return fmt.Sprintf("it exited with status %d", result.Status)
	case result.Status != engine.StatusWrong && len(reasons) > 0:
		return strings.Join(reasons, "\n")
	}
	return record.Printable(cmp.Or(result.Why, result.Err.Error()), false)
}

// admit says why job i's series would spoil the page, or makes room for them and gives "".
func (s *Server) admit(outcomes []outcome, i int, metrics *record.Metrics) string {
	if err := metrics.CheckParts(); err != nil {
		return err.Error()
	}
	for _, name := range metrics.Names() {
		if slices.ContainsFunc(ownPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return fmt.Sprintf("the metric %s is refused: choose a name that starts with none of the server's own %s", name, strings.Join(ownPrefixes, ", "))
		}
	}
	const clash = "the series %s also comes from the script %s: give one of them another name or label"
	for j := range outcomes {
		other := &outcomes[j]
		if j == i || other.metrics == nil {
			continue
		}
		if series, found := metrics.Clash(other.metrics); found && j < i {
			return fmt.Sprintf(clash, series, s.config.Jobs[j].Name)
		} else if found {
			other.metrics = nil
			other.fail(fmt.Sprintf(clash, series, s.config.Jobs[i].Name))
		}
	}
	// A series that this job now gives need not be kept for another.
	for j := range outcomes {
		if j != i && clashes(metrics, outcomes[j].faults) {
			outcomes[j].faults = outcomes[j].faults.Without(metrics)
		}
	}
	return ""
}

func (s *Server) log(t *turn, script, failure, printed string, reasons []string) {
	level, message, details := slog.LevelInfo, "script complete", []slog.Attr{slog.String("script", script)}
	if failure != "" {
		level, message, details = slog.LevelError, "script failed", append(details, slog.String("error", failure))
	} else if len(reasons) > 0 {
		level, details = slog.LevelWarn, append(details, slog.String("not_checked", strings.Join(reasons, "; ")))
	}
	if printed != "" {
		details = append(details, slog.String("printed", printed))
	}
	if said := fmt.Sprint(details); said != t.said {
		t.said = said
		s.config.Log.LogAttrs(context.Background(), level, message, details...)
	}
}

// transcript keeps the end of what a script and its children print, for the log.
type transcript struct {
	mutex sync.Mutex // a stuck script may write later
	text  []byte
}

func (t *transcript) Write(data []byte) (int, error) {
	const kept = 4 << 10
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.text = append(t.text, data[max(len(data)-kept, 0):]...)
	t.text = t.text[max(len(t.text)-kept, 0):]
	return len(data), nil
}

// take gives what has been printed since it was last called.
func (t *transcript) take() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	text := string(t.text)
	t.text = nil
	return strings.TrimSpace(record.Printable(text, false))
}
