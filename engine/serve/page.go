package serve

import (
	"compress/gzip"
	"io"
	"slices"
	"time"

	"github.com/ibtally/ibtally/engine/record"
)

// page is the scripts' series at one moment. It never changes, so any number of scrapes can read it.
// It keeps no text, which would be far larger than the series: each scrape streams its own.
type page struct {
	outcomes []outcome
}

// writePlain writes the scripts' series, and then the tail, which holds the server's own.
func (p *page) writePlain(to io.Writer, tail []byte) error {
	var served []*record.Metrics
	for _, o := range p.outcomes {
		if metrics := o.served(); metrics != nil {
			served = append(served, metrics)
		}
	}
	if err := record.WriteMetrics(to, served...); err != nil {
		return err
	}
	_, err := to.Write(tail)
	return err
}

// writeGzip writes a single gzip member, since some clients stop after the first.
func (p *page) writeGzip(to io.Writer, tail []byte) error {
	compressor, err := gzip.NewWriterLevel(to, gzip.BestSpeed)
	if err != nil {
		return err
	}
	if err := p.writePlain(compressor, tail); err != nil {
		return err
	}
	return compressor.Close()
}

func (s *Server) isStale(o outcome, now time.Time) bool {
	return o.metrics != nil && now.Sub(o.completed) > s.config.StaleAfter
}

// update applies a change, withdraws the stale results, and publishes the page that follows.
func (s *Server) update(change func([]outcome)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	now := s.config.Options.Clock.Now()
	outcomes := slices.Clone(s.page.Load().outcomes)
	change(outcomes)
	for i, o := range outcomes {
		if s.isStale(o, now) {
			outcomes[i].metrics = nil
			age := now.Sub(o.completed).Round(time.Second)
			s.config.Log.Warn("stale data withdrawn", "script", s.config.Jobs[i].Name, "age", age)
		}
	}
	s.page.Store(&page{outcomes: outcomes})
}

// current gives a page with nothing stale on it, even while a script holds up the schedule.
func (s *Server) current() *page {
	now := s.config.Options.Clock.Now()
	if slices.ContainsFunc(s.page.Load().outcomes, func(o outcome) bool { return s.isStale(o, now) }) {
		s.update(func([]outcome) {})
	}
	return s.page.Load()
}
