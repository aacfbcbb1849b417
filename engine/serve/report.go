package serve

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/ibtally/ibtally/engine"
)

// How long a request waits for a running script: briefly if an earlier page will do, and otherwise nearly as long as
// it may take.
const (
	shortPatience = 3 * time.Second
	longPatience  = 90 * time.Second
)

// offer is a page that a script will build if somebody asks for it.
type offer struct {
	build func() (io.WriterTo, error)
	made  time.Time
}

// report is the last page that was built.
type report struct {
	gzipped []byte
	made    time.Time
}

func (s *Server) takeOffer(build func() (io.WriterTo, error)) {
	s.offer.Store(&offer{build, s.config.Options.Clock.Now()})
}

func (s *Server) takePage(html []byte) {
	s.offer.Store(nil)
	_ = s.keepReport(bytes.NewReader(html), s.config.Options.Clock.Now()) // copying in memory does not fail
}

func (s *Server) keepReport(page io.WriterTo, made time.Time) error {
	var packed bytes.Buffer
	compressor, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	if err != nil {
		return err
	}
	if _, err := page.WriteTo(compressor); err != nil {
		return err
	}
	if err := compressor.Close(); err != nil {
		return err
	}
	s.report.Store(&report{bytes.Clone(packed.Bytes()), made})
	return nil
}

// staleFor gives the age of a page that is too old to pass for the present, and otherwise 0.
func (s *Server) staleFor(r *report) time.Duration {
	if age := s.config.Options.Clock.Now().Sub(r.made); age > s.config.StaleAfter+time.Minute {
		return age
	}
	return 0
}

// buildOffered builds the page that is on offer, as soon as no script is running.
func (s *Server) buildOffered(ctx context.Context) error {
	if s.offer.Load() == nil {
		return nil
	}
	patience := longPatience
	if earlier := s.report.Load(); earlier != nil && s.config.Options.Clock.Now().Sub(earlier.made) < time.Minute {
		patience = shortPatience
	}
	ctx, release := context.WithTimeout(ctx, patience)
	defer release()
	select {
	case s.floor <- struct{}{}:
		defer func() { <-s.floor }()
	case <-ctx.Done():
		return errors.New("a script is still running")
	}

	latest := s.offer.Swap(nil)
	if latest == nil {
		return nil // another request has had it built
	}
	page, err := latest.build()
	if err == nil {
		return s.keepReport(page, latest.made)
	}
	if !errors.Is(err, engine.ErrOfferGone) {
		s.config.Log.Error("the report could not be built", "error", err)
		err = errors.New("it could not be built, and the log says why")
	}
	return err
}

func (s *Server) showReport(w http.ResponseWriter, r *http.Request) {
	err := s.buildOffered(r.Context())
	latest := s.report.Load()
	if latest == nil {
		why := "It comes from watch or health on a fabric, after their second reading. /healthz says how they are doing."
		if err != nil {
			why = fmt.Sprintf("Try again after the next round: %v.", err)
		}
		http.Error(w, "There is no report yet. "+why, http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Vary", "Accept-Encoding")
	_ = s.writeReport(w, latest, acceptsGzip(r)) // a reader that has gone is no fault of the server's
}

func (s *Server) writeReport(w http.ResponseWriter, latest *report, mayCompress bool) error {
	age := s.staleFor(latest)
	if mayCompress && age == 0 {
		w.Header().Set("Content-Encoding", "gzip")
		_, err := w.Write(latest.gzipped)
		return err
	}

	page, err := gzip.NewReader(bytes.NewReader(latest.gzipped))
	if err != nil {
		return err
	}
	if age == 0 {
		_, err = io.Copy(w, page)
		return err
	}
	html, err := io.ReadAll(page)
	if err == nil {
		_, err = w.Write(markStale(html, age))
	}
	return err
}

const staleWarning = `<h1 role="alert" style="margin:0;padding:1em;background:#b00020;color:#fff">` +
	`This report is stale: it was made %v ago, and says nothing of the time since. /healthz says why.</h1>`

var bodyTag = regexp.MustCompile(`(?i)<body[^>]*>`)

// markStale puts a warning at the top of a page.
func markStale(html []byte, age time.Duration) []byte {
	top := 0
	if tag := bodyTag.FindIndex(html); tag != nil {
		top = tag[1]
	}
	warning := fmt.Appendf(nil, staleWarning, age.Round(time.Second))
	return slices.Concat(html[:top], warning, html[top:])
}
