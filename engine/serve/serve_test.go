package serve

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ibtally/ibtally/engine"
)

// rounds is a virtual clock that calls a function after each round, and ends the schedule when that gives false.
type rounds struct {
	*engine.VirtualClock
	done  int
	after func(round int) bool
	stop  context.CancelFunc
}

func (r *rounds) Sleep(ctx context.Context, d time.Duration) error {
	if r.done++; !r.after(r.done) {
		r.stop()
	}
	return r.VirtualClock.Sleep(ctx, d)
}

type bench struct {
	*Server
	clock *rounds
	log   strings.Builder
}

func newBench(jobs ...Job) *bench {
	b := &bench{clock: &rounds{VirtualClock: engine.NewVirtualClock(time.Unix(1000, 0))}}
	b.Server = New(Config{Jobs: jobs, Options: engine.Options{Clock: b.clock}, Interval: 10 * time.Second, StaleAfter: 25 * time.Second,
		Log: slog.New(slog.NewTextHandler(&b.log, nil))})
	return b
}

func (b *bench) run(after func(round int) bool) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	b.clock.after, b.clock.stop = after, stop
	return b.Run(ctx)
}

func (b *bench) request(method, path, encoding string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, path, nil)
	r.Header.Set("Accept-Encoding", encoding)
	b.Handler().ServeHTTP(w, r)
	return w
}

// expect looks for each text in an answer, or for its absence if it starts with !.
func (b *bench) expect(t *testing.T, path string, status int, texts ...string) {
	t.Helper()
	w := b.request(http.MethodGet, path, "")
	for _, text := range texts {
		if text, absent := strings.CutPrefix(text, "!"); strings.Contains(w.Body.String(), text) == absent {
			t.Errorf("round %d: %q present: %v, in\n%s", b.clock.done, text, absent, w.Body)
		}
	}
	if w.Code != status {
		t.Errorf("round %d: %s gave %d, want %d", b.clock.done, path, w.Code, status)
	}
}

// emitting makes a job that sets one series to the number of its run, and then ends as end says.
func emitting(name, metric string, end func(run int) engine.Result) Job {
	runs := 0
	return Job{name, func(_ context.Context, o engine.Options) engine.Result {
		runs++
		labels, _ := o.Metrics.Labels(nil)
		if err := o.Metrics.Set(metric, "", labels, float64(runs)); err != nil || end == nil {
			return engine.Result{Err: err}
		}
		return end(runs)
	}}
}

func failingIn(runs ...int) func(int) engine.Result {
	return func(run int) engine.Result {
		if slices.Contains(runs, run) {
			return engine.Result{Status: engine.StatusWrong, Err: errors.New("boom")}
		}
		return engine.Result{Status: engine.StatusFindings}
	}
}

func TestLastCompleteResultIsServedUntilStale(t *testing.T) {
	b := newBench(emitting("shaky", "a_total", failingIn(2, 3, 4)), emitting("steady", "b", nil))
	b.expect(t, "/healthz", 503, "shaky: no run has ended yet")
	b.expect(t, "/metrics", 200, `script_success{script="shaky"} 0`, "!data_age")
	err := b.run(func(round int) bool {
		switch b.expect(t, "/metrics", 200, fmt.Sprintf("\nb %d\n", round)); round {
		case 1:
			b.expect(t, "/healthz", 200, "shaky: ok\nsteady: ok\n")
		case 3:
			b.expect(t, "/metrics", 200, "\na_total 1 1000000\n", `data_age_seconds{script="shaky"} 20`, `script_success{script="shaky"} 0`)
			b.expect(t, "/healthz", 503, "shaky: failed: boom\nsteady: ok\n")
		case 4:
			b.expect(t, "/metrics", 200, "!a_total", `data_fresh{script="shaky"} 0`, `data_age_seconds{script="shaky"} 30`, `script_failures_total{script="shaky"} 3`)
		case 5:
			b.expect(t, "/metrics", 200, "\na_total 5 1040000\n", `script_success{script="shaky"} 1`)
			b.expect(t, "/healthz", 200)
		}
		return round < 5
	})
	if err != nil || strings.Count(b.log.String(), "error=boom") != 1 {
		t.Errorf("got %v, and a log that should name the failure once:\n%s", err, &b.log)
	}
}

func TestDataGoesStaleWhileAScriptHangs(t *testing.T) {
	var b *bench
	b = newBench(emitting("quick", "a", nil), emitting("slow", "b", func(int) engine.Result {
		b.expect(t, "/metrics", 200, "\na 1\n", "!\nb 1\n")
		_ = b.clock.VirtualClock.Sleep(t.Context(), time.Minute)
		b.expect(t, "/metrics", 200, "!\na 1\n")
		b.expect(t, "/healthz", 503, "quick: stale: the last run ended 1m0s ago")
		return engine.Result{}
	}))
	_ = b.run(func(int) bool { return false })
	b.expect(t, "/metrics", 200, "\nb 1\n", `script_duration_seconds{script="slow"} 60`)
}

func TestEarlierScriptKeepsAContestedSeries(t *testing.T) {
	b := newBench(emitting("first", "a", failingIn(1)), emitting("second", "a", nil), emitting("third", "ibtally_serve_info", nil))
	_ = b.run(func(round int) bool { return round < 3 })
	b.expect(t, "/metrics", 200, "# TYPE a gauge\na 3\n#", `data_fresh{script="first"} 1`, `data_fresh{script="second"} 0`, "!ibtally_serve_info 3")
	b.expect(t, "/healthz", 503, "first: ok", "second: failed: the series a also comes from the script first", "third: failed: the metric ibtally_serve_info is refused")
}

func TestOnlyTheMemoryLimitEndsTheSchedule(t *testing.T) {
	var stuckIn []int
	var b *bench
	b = newBench(emitting("stuck", "a", func(int) engine.Result {
		stuckIn = append(stuckIn, b.clock.done+1)
		return engine.Result{Status: engine.StatusWrong, Err: errors.New("too slow"), Stuck: true}
	}), emitting("greedy", "b", func(run int) engine.Result {
		if run == 20 {
			return engine.Result{Status: engine.StatusWrong, Err: engine.ErrMemory}
		}
		return engine.Result{Status: 7}
	}))
	err := b.run(func(round int) bool { return round < 30 })
	if !errors.Is(err, engine.ErrMemory) || !slices.Equal(stuckIn, []int{1, 3, 7, 15}) {
		t.Errorf("got %v, and the stuck script ran in rounds %v", err, stuckIn)
	}
	b.expect(t, "/healthz", 503, "stuck: failed: too slow", "greedy: failed: it exited with status 7")
}

func TestScrapesAreWholeWhileScriptsRun(t *testing.T) {
	b := newBench(emitting("s", "a", nil))
	_ = b.run(func(int) bool { return false })
	var scrapers sync.WaitGroup
	for range 4 {
		scrapers.Go(func() {
			for range 10 {
				body := b.request(http.MethodGet, "/metrics", "deflate, gzip;q=0.5").Body
				r, err := gzip.NewReader(body)
				if err != nil {
					t.Error(err)
					return
				}
				r.Multistream(false)
				if text, err := io.ReadAll(r); err != nil || body.Len() > 0 || !strings.HasPrefix(string(text), "# HELP a ") || !strings.Contains(string(text), "\nprocess_open_fds ") {
					t.Errorf("%v, with %d bytes left after\n%s", err, body.Len(), text)
				}
			}
		})
	}
	_ = b.run(func(round int) bool { return round < 40 })
	scrapers.Wait()
	b.expect(t, "/metrics", 200, `script_runs_total{script="s"} 40`)
}

func TestRequestsOnlyRead(t *testing.T) {
	b := newBench()
	if got := b.request(http.MethodPost, "/metrics", "").Code; got != http.StatusMethodNotAllowed {
		t.Errorf("POST gave %d", got)
	}
	if got := b.request(http.MethodGet, "/metrics", "gzip;q=0").Header().Get("Content-Encoding"); got != "" {
		t.Errorf("a client that refuses gzip got %s", got)
	}
	b.expect(t, "/debug/pprof/", 404)
}

func TestOpenFaultsAndTheReportOutlastFailedRounds(t *testing.T) {
	b := newBench(emitting("watch", "ibtally_fault_open", func(run int) engine.Result {
		switch run {
		case 1:
			return engine.Result{}
		case 12:
			return engine.Result{Err: errors.New("no device"), Concluded: true}
		}
		return engine.Result{Err: errors.New("out of time")}
	}))
	b.takePage([]byte(`<html><body class="a"><p>all is well`))
	_ = b.run(func(round int) bool {
		switch round {
		case 2:
			b.expect(t, "/report", 200, "!stale")
		case 11:
			b.expect(t, "/metrics", 200, "\nibtally_fault_open 1\n", `data_fresh{script="watch"} 0`)
			b.expect(t, "/healthz", 503, "out of time")
			b.expect(t, "/report", 200, `<body class="a"><h1`, "stale: it was made 1m40s ago", "all is well")
		case 12:
			b.expect(t, "/metrics", 200, "\nibtally_fault_open 12\n", `data_fresh{script="watch"} 0`)
		}
		return round < 12
	})
}

func TestKeptFaultsNeverDoubleASeries(t *testing.T) {
	b := newBench(emitting("first", "ibtally_fault_open", failingIn(2, 3, 4, 5)), emitting("second", "ibtally_fault_open", nil))
	_ = b.run(func(round int) bool {
		page := b.request(http.MethodGet, "/metrics", "").Body.String()
		if count := strings.Count(page, "\nibtally_fault_open "); count != 1 {
			t.Errorf("round %d: the series is there %d times", round, count)
		}
		return round < 7
	})
}
