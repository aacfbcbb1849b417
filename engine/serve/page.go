package serve

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"
	"time"

	"github.com/ibtally/ibtally/engine/record"
)

// page is the scripts' series at one moment. It never changes, so any number of scrapes can read it.
type page struct {
	outcomes []outcome
	// The text is kept compressed, at a tenth of its size. The stream is left open for each scrape to finish with the
	// server's own series.
	deflated []byte
	size     int64
	checksum uint32
}

func served(outcomes []outcome) (sets []*record.Metrics) {
	for _, o := range outcomes {
		if o.metrics != nil {
			sets = append(sets, o.metrics)
		}
	}
	return sets
}

func compressor(to io.Writer) *flate.Writer {
	w, _ := flate.NewWriter(to, flate.BestSpeed) // the level is valid
	return w
}

// tally notes what gzip's trailer needs.
type tally struct{ *page }

func (t tally) Write(text []byte) (int, error) {
	t.size, t.checksum = t.size+int64(len(text)), crc32.Update(t.checksum, crc32.IEEETable, text)
	return len(text), nil
}

func newPage(outcomes []outcome) *page {
	p := &page{outcomes: outcomes}
	var stream bytes.Buffer
	w := compressor(&stream)
	// Writing to memory cannot fail.
	_ = record.WriteMetrics(io.MultiWriter(w, tally{p}), served(outcomes)...)
	_ = w.Flush()
	p.deflated = stream.Bytes()
	return p
}

func (p *page) writePlain(to io.Writer, tail []byte) error {
	_, err := io.CopyN(to, flate.NewReader(bytes.NewReader(p.deflated)), p.size)
	if err == nil {
		_, err = to.Write(tail)
	}
	return err
}

// writeGzip writes a single gzip member, since some clients stop after the first.
func (p *page) writeGzip(to io.Writer, tail []byte) error {
	const header = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
	var rest bytes.Buffer
	w := compressor(&rest)
	_, _ = w.Write(tail)
	_ = w.Close()
	end := binary.LittleEndian.AppendUint32(rest.Bytes(), crc32.Update(p.checksum, crc32.IEEETable, tail))
	end = binary.LittleEndian.AppendUint32(end, uint32(p.size+int64(len(tail))))
	for _, part := range [][]byte{[]byte(header), p.deflated, end} {
		if _, err := to.Write(part); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) isStale(o outcome, now time.Time) bool {
	return o.metrics != nil && now.Sub(o.completed) > s.config.StaleAfter
}

// update withdraws the stale results, applies a change, and publishes the page that follows.
func (s *Server) update(change func([]outcome)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	next, now := *s.page.Load(), s.config.Options.Clock.Now()
	before := served(next.outcomes)
	next.outcomes = slices.Clone(next.outcomes)
	change(next.outcomes)
	for i, o := range next.outcomes {
		if s.isStale(o, now) {
			next.outcomes[i].metrics = nil
			s.config.Log.Warn("stale data withdrawn", "script", s.config.Jobs[i].Name, "age", now.Sub(o.completed).Round(time.Second))
		}
	}
	if slices.Equal(before, served(next.outcomes)) {
		s.page.Store(&next)
	} else {
		s.page.Store(newPage(next.outcomes))
	}
}

// current gives a page with nothing stale on it, even while a script holds up the schedule.
func (s *Server) current() *page {
	now := s.config.Options.Clock.Now()
	if slices.ContainsFunc(s.page.Load().outcomes, func(o outcome) bool { return s.isStale(o, now) }) {
		s.update(func([]outcome) {})
	}
	return s.page.Load()
}
