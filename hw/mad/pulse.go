package mad

import (
	"context"
	"time"
)

const pulseEvery = 250 * time.Millisecond

// pulse tells now and then how far some long work has come.
type pulse struct {
	tell     func(answers int)
	answers  int
	lastTold time.Time
}

type pulseKey struct{}

// WithPulse gives a context under which a Client says, a few times each second, how many answers have come.
func WithPulse(ctx context.Context, tell func(answers int)) context.Context {
	return context.WithValue(ctx, pulseKey{}, &pulse{tell: tell})
}

func (p *pulse) beat(now time.Time, isAnswer bool) {
	if isAnswer {
		p.answers++
	}
	if p.lastTold.IsZero() {
		p.lastTold = now
	} else if now.Sub(p.lastTold) >= pulseEvery {
		p.lastTold = now
		p.tell(p.answers)
	}
}
