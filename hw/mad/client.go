package mad

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"time"
)

// Config sets how politely and how patiently a Client works. Zero fields take the defaults.
type Config struct {
	SMPWindow       int           // SMPs in flight: 8
	PMAWindow       int           // other requests in flight: 128
	PMAWindowPerLID int           // of those, to one LID: 2
	Timeout         time.Duration // for each attempt: 500 ms
	Attempts        int           // 3
	MKey            uint64
	PKeyIndex       uint16
	AllowSets       bool
	Deadline        time.Time         // if set, nothing is sent from then on, and requests fail with ErrOutOfTime
	Trace           func(line string) // if set, gets every MAD, decoded, without keys
}

func (config Config) withDefaults() Config {
	config.SMPWindow = cmp.Or(config.SMPWindow, 8)
	config.PMAWindow = cmp.Or(config.PMAWindow, 128)
	config.PMAWindowPerLID = cmp.Or(config.PMAWindowPerLID, 2)
	config.Timeout = cmp.Or(config.Timeout, 500*time.Millisecond)
	config.Attempts = cmp.Or(config.Attempts, 3)
	return config
}

const (
	smpsPerDestination = 2
	maxRedirects       = 4
	maxBusy            = 10
	firstBusyPause     = time.Millisecond
	// grace lets a transport that times requests out itself report that first.
	grace = 20 * time.Millisecond
	// longestWait bounds how late a cancellation is noticed.
	longestWait = 50 * time.Millisecond
)

// ErrOutOfTime is the failure of a request that was not sent, because of Config.Deadline.
var ErrOutOfTime = errors.New("the time limit has run out")

// Stats counts what a Client has done.
type Stats struct {
	Sent, Sets, Timeouts, Busy, Redirects, Dropped, Failed uint64
}

// Client runs many requests at once on one goroutine: Submit queues them, and Run works until none is left.
type Client struct {
	transport Transport
	clock     Clock
	config    Config
	stats     Stats
	silences  *Silences // may be nil
	keys      *PortKeys // likewise

	smps, general *lane
	flying        map[uint32]*Request
	paused        []*Request
	redirected    map[redirectKey]Address
	nextDue       time.Time
	pending       int
	tid           uint32
	reply         Packet
}

type redirectKey struct {
	lid   uint16
	class uint8
}

// NewClient takes over a transport.
func NewClient(transport Transport, clock Clock, config Config) *Client {
	c := &Client{transport: transport, clock: clock, tid: rand.Uint32()}
	c.Configure(config)
	return c
}

// Configure replaces the settings, and drops any queued request.
func (c *Client) Configure(config Config) {
	c.config = config.withDefaults()
	c.abandon()
}

func (c *Client) abandon() {
	c.smps = newLane(c.config.SMPWindow, smpsPerDestination)
	c.general = newLane(c.config.PMAWindow, c.config.PMAWindowPerLID)
	c.flying, c.paused, c.pending = map[uint32]*Request{}, nil, 0
	c.redirected = map[redirectKey]Address{}
}

// Config gives the settings in force.
func (c *Client) Config() Config { return c.config }

// Stats gives the counts so far.
func (c *Client) Stats() Stats { return c.stats }

// Local describes the port that the client sends from.
func (c *Client) Local() LocalPort { return c.transport.Local() }

// Now reads the client's clock.
func (c *Client) Now() time.Time { return c.clock.Now() }

// Close closes the transport.
func (c *Client) Close() error { return c.transport.Close() }

// ForgetRedirect drops what is remembered about a LID, which may have a new owner.
func (c *Client) ForgetRedirect(lid uint16) { delete(c.redirected, redirectKey{lid, ClassPMA}) }

// Submit queues a request. It may be called from a Done function.
func (c *Client) Submit(r *Request) {
	r.failures, r.busy, r.redirects = 0, 0, 0
	c.pending++
	key := destinationKey{r.route, r.Address.LID}
	if !r.Message.IsSMP() {
		r.Address.PKeyIndex = c.config.PKeyIndex
		if to, ok := c.redirected[redirectKey{key.lid, r.Message.Class()}]; ok {
			r.Address = to
		}
		c.general.add(key, r)
		return
	}
	binary.BigEndian.PutUint64(r.Message[24:], c.keyFor(r))
	c.smps.add(key, r)
}

// Do runs one request and gives a copy of its reply. Failure is the request's own error; err is as for Run.
func (c *Client) Do(ctx context.Context, r *Request) (reply Packet, failure, err error) {
	r.Done = func(p *Packet, err error) {
		if failure = err; err == nil {
			reply = *p
		}
	}
	c.Submit(r)
	err = c.Run(ctx)
	return reply, failure, err
}

// Run works until every request is done. If the context ends or the transport fails, it drops the rest and returns why.
func (c *Client) Run(ctx context.Context) error {
	defer func() {
		if c.pending > 0 {
			c.abandon()
		}
	}()
	pulse, _ := ctx.Value(pulseKey{}).(*pulse)
	for now := c.clock.Now(); c.pending > 0; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := errors.Join(c.fill(c.smps, now), c.fill(c.general, now)); err != nil || c.pending == 0 {
			return err
		}
		got, err := c.transport.Receive(&c.reply, min(max(c.nextDue.Sub(now), 0), longestWait))
		if err != nil {
			return err
		}
		// Replies that wait in the transport come first: the process may have been stopped, and they are not late.
		if now = c.clock.Now(); got {
			c.receive(&c.reply, now)
		}
		if pulse != nil {
			pulse.beat(now, got)
		}
		if !now.Before(c.nextDue) && (!got || now.Sub(c.nextDue) > c.config.Timeout) {
			c.expire(now)
		}
	}
	return nil
}

func (c *Client) fill(l *lane, now time.Time) error {
	for r := l.take(); r != nil; r = l.take() {
		if deadline := c.config.Deadline; !deadline.IsZero() && !now.Before(deadline) {
			l.landed(r)
			c.finish(r, nil, ErrOutOfTime)
			continue
		}
		timeout := c.silences.allow(r, c.usualTimeout(r), now)
		if timeout == 0 {
			l.landed(r)
			c.finish(r, nil, ErrLost)
			continue
		}
		if r.Message.Method() == Set {
			if !c.config.AllowSets {
				l.landed(r)
				c.finish(r, nil, errReadOnly)
				continue
			}
			c.stats.Sets++
		}
		// Each attempt has its own TID: the kernel refuses one that it still waits on.
		c.tid++
		binary.BigEndian.PutUint32(r.Message[12:], c.tid)
		r.Timeout = timeout
		c.setDue(r, now.Add(r.Timeout+grace))
		c.flying[c.tid] = r
		c.stats.Sent++
		c.trace(">", &r.Packet)
		if err := c.transport.Send(&r.Packet); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) usualTimeout(r *Request) time.Duration { return cmp.Or(r.Patience, c.config.Timeout) }

func (c *Client) setDue(r *Request, due time.Time) {
	if len(c.flying)+len(c.paused) == 0 || due.Before(c.nextDue) {
		c.nextDue = due
	}
	r.due = due
}

func (c *Client) receive(p *Packet, now time.Time) {
	p.Message.blankKeys()
	c.trace("<", p)
	r := c.flying[p.Message.TID()]
	if r == nil || p.Length < 16 || p.Err == nil && !r.answeredBy(p) {
		c.stats.Dropped++
		return
	}
	delete(c.flying, p.Message.TID())
	r.to.lane.landed(r)
	if p.Err == nil {
		c.silences.noteReply(r, now)
	}
	switch status := p.Message.Status(); {
	case errors.Is(p.Err, ErrLost):
		c.lost(r, now)
	case p.Err != nil:
		c.finish(r, nil, p.Err)
	case status&StatusBusy != 0:
		c.stats.Busy++
		if r.busy++; r.busy > maxBusy {
			c.finish(r, nil, ErrBusy)
			return
		}
		c.setDue(r, now.Add(min(firstBusyPause<<(r.busy-1), r.Timeout/4)))
		c.paused = append(c.paused, r)
	case status == StatusRedirect && !r.Message.IsSMP():
		c.stats.Redirects++
		if r.redirects++; r.redirects > maxRedirects {
			c.finish(r, nil, ErrRedirects)
			return
		}
		r.Address = redirection(p.Message.Data(), r.Address)
		r.to.lane.retries.push(r)
	case status != 0:
		c.finish(r, nil, status)
	default:
		if r.redirects > 0 {
			c.redirected[redirectKey{r.to.key.lid, r.Message.Class()}] = r.Address
		}
		if p.Time.IsZero() {
			p.Time = now
		}
		c.finish(r, p, nil)
	}
}

func (c *Client) lost(r *Request, now time.Time) {
	c.stats.Timeouts++
	r.failures++
	if r.failures < cmp.Or(r.Attempts, c.config.Attempts) && !c.silences.isHopeless(r, now) {
		r.to.lane.retries.push(r)
		return
	}
	c.silences.noteLoss(r, c.usualTimeout(r), now)
	delete(c.redirected, redirectKey{r.to.key.lid, r.Message.Class()})
	c.finish(r, nil, ErrLost)
}

func (c *Client) finish(r *Request, reply *Packet, err error) {
	if err != nil {
		c.stats.Failed++
	}
	r.to.lane.release(r.to)
	r.Done(reply, err)
	c.pending--
}

// expire handles the deadlines and pauses that have ended.
func (c *Client) expire(now time.Time) {
	c.nextDue = now.Add(longestWait)
	ended := func(r *Request) bool {
		if r.due.After(now) && r.due.Before(c.nextDue) {
			c.nextDue = r.due
		}
		return !r.due.After(now)
	}
	c.paused = slices.DeleteFunc(c.paused, func(r *Request) bool {
		if ended(r) {
			r.to.lane.retries.push(r)
			return true
		}
		return false
	})
	var late []*Request
	for tid, r := range c.flying {
		if ended(r) {
			delete(c.flying, tid)
			late = append(late, r)
		}
	}
	// In the order sent, so that a seeded simulation repeats itself.
	slices.SortFunc(late, func(a, b *Request) int { return int(int32(a.Message.TID() - b.Message.TID())) })
	for _, r := range late {
		c.trace("!", &r.Packet)
		r.to.lane.landed(r)
		c.lost(r, now)
	}
}
