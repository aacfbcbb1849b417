package mad

// destinationKey identifies an agent: by route for a directed SMP, otherwise by LID.
type destinationKey struct {
	route Route
	lid   uint16
}

// destination holds the requests that wait for one agent.
type destination struct {
	key         destinationKey
	lane        *lane
	first, last *Request
	inFlight    int
	listed      bool // in its lane's ready queue
}

// lane is one window of requests, shared round robin among destinations.
type lane struct {
	window, perDestination int
	inFlight, retrying     int
	destinations           map[destinationKey]*destination
	ready                  queue[*destination]
	retries                queue[*Request]
	spare                  []*destination
}

func newLane(window, perDestination int) *lane {
	return &lane{window: window, perDestination: perDestination, destinations: map[destinationKey]*destination{}}
}

func (l *lane) add(key destinationKey, r *Request) {
	d := l.destinations[key]
	if d == nil {
		if n := len(l.spare); n > 0 {
			d, l.spare = l.spare[n-1], l.spare[:n-1]
		} else {
			d = &destination{lane: l}
		}
		d.key = key
		l.destinations[key] = d
	}
	r.to, r.next = d, nil
	if d.first == nil {
		d.first = r
	} else {
		d.last.next = r
	}
	d.last = r
	l.list(d)
}

func (l *lane) list(d *destination) {
	if !d.listed && d.first != nil && d.inFlight < l.perDestination {
		d.listed = true
		l.ready.push(d)
	}
}

// take gives the next request that the window has room for. Requests that have already gone unanswered
// get at most half of the window while others wait, so that a silent node cannot stall the rest.
func (l *lane) take() *Request {
	if l.inFlight >= l.window {
		return nil
	}
	if l.retries.len() > 0 && (l.retrying < (l.window+1)/2 || l.ready.len() == 0) {
		r := l.retries.pop()
		l.inFlight++
		if r.failures > 0 {
			l.retrying++
		}
		return r
	}
	if l.ready.len() == 0 {
		return nil
	}
	d := l.ready.pop()
	r := d.first
	d.first, d.listed = r.next, false
	d.inFlight++
	l.inFlight++
	l.list(d)
	return r
}

// landed frees r's place in the window. It keeps its place at its destination until release.
func (l *lane) landed(r *Request) {
	l.inFlight--
	if r.failures > 0 {
		l.retrying--
	}
}

func (l *lane) release(d *destination) {
	d.inFlight--
	if d.inFlight == 0 && d.first == nil {
		delete(l.destinations, d.key)
		d.last = nil // or it would keep a whole sweep in memory
		l.spare = append(l.spare, d)
	}
	l.list(d)
}

// queue is first in, first out.
type queue[T comparable] struct {
	items []T
	head  int
}

func (q *queue[T]) len() int { return len(q.items) - q.head }

func (q *queue[T]) push(item T) {
	if q.head > len(q.items)/2 && len(q.items) == cap(q.items) {
		q.items = q.items[:copy(q.items, q.items[q.head:])]
		q.head = 0
	}
	q.items = append(q.items, item)
}

func (q *queue[T]) pop() T {
	var zero T
	item := q.items[q.head]
	q.items[q.head] = zero
	q.head++
	return item
}
