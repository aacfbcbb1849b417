package serve

import (
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ibtally/ibtally/engine"
)

func TestAnOfferIsBuiltBetweenJobsAndServedCompressed(t *testing.T) {
	var isRunning atomic.Bool
	answer := make(chan io.Reader)
	var b *bench
	b = newBench(Job{"watch", func(_ context.Context, o engine.Options) engine.Result {
		isRunning.Store(true)
		defer isRunning.Store(false)
		o.Offer(func() (io.WriterTo, error) {
			if isRunning.Load() {
				t.Error("the page is built during a job")
			}
			return strings.NewReader("all is well"), nil
		})
		go func() { answer <- b.request(http.MethodGet, "/report", "gzip").Body }()
		return engine.Result{}
	}})
	b.expect(t, "/report", 503, "no report yet")

	_ = b.run(func(round int) bool {
		page, err := gzip.NewReader(<-answer)
		if err != nil {
			t.Fatal(err)
		}
		if text, _ := io.ReadAll(page); string(text) != "all is well" {
			t.Errorf("the page is %q", text)
		}
		b.expect(t, "/report", 200, "all is well")
		return round < 20
	})
}
