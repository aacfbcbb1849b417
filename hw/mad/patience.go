package mad

import (
	"errors"
	"time"
)

// Patience tells a long series of requests to one agent when to give up, so that a dead agent costs one round of timeouts.
type Patience struct {
	client *Client
	heard  time.Time
}

// NewPatience starts a series.
func NewPatience(c *Client) *Patience { return &Patience{client: c, heard: c.Now()} }

// Keep takes the outcome of a request, and reports whether the next is worth sending.
func (p *Patience) Keep(outcome error) bool {
	if !errors.Is(outcome, ErrLost) && !errors.Is(outcome, ErrBusy) {
		p.heard = p.client.Now()
		return true
	}
	return p.client.Now().Sub(p.heard) < p.client.config.Timeout
}
