package mad

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// A silent agent holds a place in the window for all its attempts, so hundreds of them would hold up every round of a
// watcher for minutes. While many are silent they take turns to be asked, and the rest fail as they did before.
// That can only make a node look silent for too long. It never makes one look well.
const (
	// fewSilent is how many agents of one window can be silent, and still each get all its attempts in each round.
	fewSilent = 16
	// smpTurns is how many windows of silent SMP agents are asked in a round. The other window is far wider, and gets one.
	smpTurns = 4
	// spareLosses is how many more may go unanswered in a round in which one has come back, since others may have too.
	spareLosses = 64
	// In an outage, an SMP waits for a part of the timeout, or for a multiple of the round's slowest reply if that is longer.
	hastyPart, hastyMultiple = 10, 4
	// longestRound ends the sparing for a script that has stopped beginning rounds.
	longestRound = 5 * time.Minute
)

// Callee says whom a request is for, whichever route or LID leads there.
type Callee struct {
	GUID uint64
	Port uint8
	// Beyond means whatever is cabled to that port.
	Beyond bool
}

type silenceKey struct {
	Callee
	class uint8
}

// silence is what is known of one agent that does not answer.
type silence struct {
	since  int           // the round in which it fell silent
	wanted int           // the last round with a request for it
	turn   int           // its place in the queue of those to ask again
	waited time.Duration // the longest timeout that it has let pass since its turn came
}

// silentAgents are those of one window.
type silentAgents struct {
	agents      map[silenceKey]*silence
	hasReturned bool // one has answered in this round
	losses      int  // since then
}

// Silences remembers who did not answer, over a series of readings. It outlives the clients that it is used with.
// It does nothing until a round has begun, and only for requests that name their Callee.
type Silences struct {
	smps, general silentAgents
	round, turns  int
	began         time.Time
	slowest       time.Duration // of this round's replies to SMPs
}

// Remember makes the client note silent agents in s, and spare them.
func (c *Client) Remember(s *Silences) { c.silences = s }

// BeginRound gives a turn to the silent agents that have waited longest for one.
func (s *Silences) BeginRound(now time.Time, config Config) {
	config = config.withDefaults()
	s.giveTurns(&s.smps, smpTurns*config.SMPWindow)
	s.giveTurns(&s.general, config.PMAWindow)
	s.round++
	s.began, s.slowest = now, 0
}

func (s *Silences) giveTurns(group *silentAgents, count int) {
	if group.agents == nil {
		group.agents = map[silenceKey]*silence{}
	}
	group.hasReturned, group.losses = false, 0
	maps.DeleteFunc(group.agents, func(_ silenceKey, known *silence) bool { return known.wanted < s.round })

	queue := slices.SortedFunc(maps.Values(group.agents), func(a, b *silence) int { return cmp.Compare(a.turn, b.turn) })
	for _, known := range queue[:min(count, len(queue))] {
		known.turn, known.waited = s.nextTurn(), 0
	}
}

func (s *Silences) nextTurn() int {
	s.turns++
	return s.turns
}

// LinkChanged has whatever is beyond a port asked again at once.
func (s *Silences) LinkChanged(guid uint64, port uint8) {
	delete(s.smps.agents, silenceKey{Callee{guid, port, true}, ClassDirected})
}

func (s *Silences) isActive(now time.Time) bool {
	return s != nil && s.round > 0 && now.Sub(s.began) < longestRound
}

func (s *Silences) concerns(r *Request, now time.Time) bool {
	return r.Callee != Callee{} && s.isActive(now)
}

func (g *silentAgents) areMany() bool { return len(g.agents) > fewSilent }

func (s *Silences) groupOf(r *Request) *silentAgents {
	if r.Message.IsSMP() {
		return &s.smps
	}
	return &s.general
}

func keyOf(r *Request) silenceKey { return silenceKey{r.Callee, r.Message.Class()} }

// allow gives the time to wait for the reply to a request, in place of the usual. It is 0 if that is not to be sent.
func (s *Silences) allow(r *Request, usual time.Duration, now time.Time) time.Duration {
	if !s.concerns(r, now) {
		return usual
	}
	group := s.groupOf(r)
	known := group.agents[keyOf(r)]
	if known != nil {
		known.wanted = s.round
	}

	switch {
	case !group.areMany():
		return usual
	case r.Dispensable:
		return 0
	case known == nil && r.Message.IsSMP():
		return min(usual, max(usual/hastyPart, hastyMultiple*s.slowest))
	case known == nil || known.waited < usual:
		return usual
	case known.since < s.round && group.hasReturned && group.losses < spareLosses:
		return usual
	}
	return 0
}

// isHopeless reports whether one attempt is enough for a request.
func (s *Silences) isHopeless(r *Request, now time.Time) bool {
	if !s.concerns(r, now) {
		return false
	}
	group := s.groupOf(r)
	known := group.agents[keyOf(r)]
	return known != nil && known.since < s.round && group.areMany()
}

// noteLoss takes a request whose last attempt has gone unanswered.
func (s *Silences) noteLoss(r *Request, usual time.Duration, now time.Time) {
	if !s.concerns(r, now) {
		return
	}
	group := s.groupOf(r)
	known := group.agents[keyOf(r)]
	if known == nil {
		known = &silence{since: s.round, wanted: s.round, turn: s.nextTurn()}
		group.agents[keyOf(r)] = known
	}
	known.waited = max(known.waited, usual)
	if group.hasReturned {
		group.losses++
	}
}

// noteReply takes a request that has been answered, in whatever way.
func (s *Silences) noteReply(r *Request, now time.Time) {
	if !s.concerns(r, now) {
		return
	}
	if r.Message.IsSMP() {
		sent := r.due.Add(-r.Timeout - grace)
		s.slowest = max(s.slowest, now.Sub(sent))
	}
	if group := s.groupOf(r); group.agents[keyOf(r)] != nil {
		delete(group.agents, keyOf(r))
		group.hasReturned = true
	}
}
