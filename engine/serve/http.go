package serve

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibtally/ibtally/engine/record"
	"github.com/prometheus/exporter-toolkit/web"
)

// ownPrefixes start the names of the server's own metrics.
var ownPrefixes = []string{"ibtally_serve_", "process_", "go_"}

// CheckWebConfig reads an exporter-toolkit file of TLS and authentication settings. "" means none.
func CheckWebConfig(file string) error { return web.Validate(file) }

// Serve runs the jobs and answers requests until the context ends or the memory limit is passed.
func (s *Server) Serve(ctx context.Context, listener net.Listener, webConfig string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	server := &http.Server{Handler: s.Handler(), ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second,
		WriteTimeout: 2 * time.Minute, IdleTimeout: 5 * time.Minute, MaxHeaderBytes: 64 << 10}
	ended := make(chan error, 1)
	go func() {
		defer stop()
		ended <- web.Serve(listener, server, &web.FlagConfig{WebConfigFile: &webConfig}, s.config.Log)
	}()
	err := s.Run(ctx)
	grace, release := context.WithTimeout(context.Background(), 3*time.Second)
	defer release()
	if server.Shutdown(grace) != nil {
		server.Close()
	}
	if failure := <-ended; !errors.Is(failure, http.ErrServerClosed) {
		return errors.Join(err, failure)
	}
	return err
}

// Handler answers GET and HEAD for /metrics, /healthz and /report.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", s.scrape)
	mux.HandleFunc("GET /healthz", s.health)
	mux.HandleFunc("GET /report", s.showReport)
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "ibtally serves /metrics, /healthz and /report")
	})
	return mux
}

func acceptsGzip(r *http.Request) bool {
	for choice := range strings.SplitSeq(strings.Join(r.Header.Values("Accept-Encoding"), ","), ",") {
		name, weight, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(choice, " ", "")), ";q=")
		if q, err := strconv.ParseFloat(weight, 64); name == "gzip" {
			return err != nil || q > 0
		}
	}
	return false
}

func (s *Server) scrape(w http.ResponseWriter, r *http.Request) {
	p := s.current()
	var tail bytes.Buffer
	if err := s.writeOwn(&tail, p.outcomes); err != nil {
		s.config.Log.Warn("some of the server's own metrics are missing", "error", err)
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	w.Header().Set("Vary", "Accept-Encoding")
	write := p.writePlain
	if acceptsGzip(r) {
		w.Header().Set("Content-Encoding", "gzip")
		write = p.writeGzip
	}
	if err := write(w, tail.Bytes()); err != nil {
		s.config.Log.Warn("a scrape was cut short: raise its scrape_timeout, or use --shard", "client", r.RemoteAddr, "error", err)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (s *Server) writeOwn(to io.Writer, outcomes []outcome) (err error) {
	own := record.Metrics{Common: s.config.Options.Labels}
	set := func(name, help string, value float64, labels ...record.Field) {
		id, failure := own.Labels(labels)
		err = errors.Join(err, failure, own.Set("ibtally_serve_"+name, help, id, value))
	}
	set("info", "What this server is, and what it reads.", 1, slices.Clone(s.config.Info)...)
	set("interval_seconds", "The time from one round of scripts to the next.", s.config.Interval.Seconds())
	for i, o := range outcomes {
		script := record.Text("script", s.config.Jobs[i].Name)
		set("script_success", "1 if the script's last run was complete.", oneIf(o.runs > 0 && o.failure == ""), script)
		set("script_runs_total", "Runs that have ended.", float64(o.runs), script)
		set("script_failures_total", "Runs that failed, or whose series were refused.", float64(o.failures), script)
		set("data_fresh", "1 while the script's series are served, and 0 while there are none or all but its open faults are withdrawn.", oneIf(o.metrics != nil), script)
		if o.runs > 0 {
			set("script_duration_seconds", "How long the last run took.", o.duration.Seconds(), script)
		}
		if !o.completed.IsZero() {
			set("data_age_seconds", "The time since the last complete run ended.", s.config.Options.Clock.Now().Sub(o.completed).Seconds(), script)
		}
	}
	return errors.Join(err, addProcess(&own), own.Write(to))
}

// health is 200 only while every script's last run was complete and is being served.
func (s *Server) health(w http.ResponseWriter, _ *http.Request) {
	status, lines := http.StatusOK, ""
	for i, o := range s.current().outcomes {
		state := "ok"
		switch {
		case o.failure != "":
			state = "failed: " + strings.ReplaceAll(o.failure, "\n", "\n  ")
		case o.runs == 0:
			state = "no run has ended yet"
		case o.metrics == nil:
			state = fmt.Sprintf("stale: the last run ended %v ago", s.config.Options.Clock.Now().Sub(o.completed).Round(time.Second))
		case o.unchecked > 0:
			state = fmt.Sprintf("running, with %d unchecked: %s", o.unchecked, strings.Join(o.metrics.Reasons(), "; "))
		}
		if lines += s.config.Jobs[i].Name + ": " + state + "\n"; o.failure != "" || o.metrics == nil {
			status = http.StatusServiceUnavailable
		}
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	fmt.Fprint(w, lines)
}
