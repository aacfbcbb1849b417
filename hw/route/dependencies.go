package route

import (
	"slices"

	"github.com/ibtally/ibtally/hw/fabric"
)

// Channel is a switch's exit port, and one of its virtual lanes.
type Channel struct {
	Port *fabric.Port
	Lane uint8
}

// CreditLoop is a ring of channels, of which each can wait for the next.
type CreditLoop []Channel

// flow is the traffic from one adapter's port to a LID.
type flow struct {
	from *fabric.Port
	to   uint16
}

// dependencies says which channel's packets go on by which other. Channels go by number.
type dependencies struct {
	number   map[Channel]int32
	channels []Channel
	next     [][]int32
	cause    map[[2]int32]flow // one flow that makes each dependency
}

func newDependencies() *dependencies {
	return &dependencies{number: map[Channel]int32{}, cause: map[[2]int32]flow{}}
}

func (d *dependencies) numberOf(c Channel) int32 {
	number, isKnown := d.number[c]
	if !isKnown {
		number = int32(len(d.channels))
		d.number[c] = number
		d.channels, d.next = append(d.channels, c), append(d.next, nil)
	}
	return number
}

func (d *dependencies) add(from, to Channel, cause flow) {
	edge := [2]int32{d.numberOf(from), d.numberOf(to)}
	if _, isKnown := d.cause[edge]; !isKnown {
		d.cause[edge] = cause
		d.next[edge[0]] = append(d.next[edge[0]], edge[1])
	}
}

// causesOf lists a flow for each step of a loop.
func (d *dependencies) causesOf(loop CreditLoop) (flows []flow) {
	for i, c := range loop {
		flows = append(flows, d.cause[[2]int32{d.number[c], d.number[loop[(i+1)%len(loop)]]}])
	}
	return flows
}

// tangles numbers from 1 the groups of channels that can all wait for each other, and gives 0 to a channel that is in
// no loop. It is Tarjan's search for strongly connected components.
func (d *dependencies) tangles() (tangleOf []int32) {
	count := len(d.channels)
	tangleOf = make([]int32, count)
	order, lowest, isOpen := make([]int32, count), make([]int32, count), make([]bool, count)
	var open []int32
	var visited, found int32

	var visit func(here int32)
	visit = func(here int32) {
		visited++
		order[here], lowest[here], isOpen[here] = visited, visited, true
		start := len(open)
		open = append(open, here)
		for _, next := range d.next[here] {
			if order[next] == 0 {
				visit(next)
			}
			if isOpen[next] {
				lowest[here] = min(lowest[here], lowest[next])
			}
		}
		if lowest[here] != order[here] {
			return
		}

		members := open[start:]
		open = open[:start]
		if len(members) > 1 {
			found++
		}
		for _, member := range members {
			isOpen[member] = false
			if len(members) > 1 {
				tangleOf[member] = found
			}
		}
	}
	for channel := range int32(count) {
		if order[channel] == 0 {
			visit(channel)
		}
	}
	return tangleOf
}

// loops gives one loop of each tangle.
func (d *dependencies) loops() (loops []CreditLoop) {
	tangleOf := d.tangles()
	isShown := map[int32]bool{}
	for channel, tangle := range tangleOf {
		if tangle != 0 && !isShown[tangle] {
			isShown[tangle] = true
			loops = append(loops, d.shortestLoop(int32(channel), tangleOf))
		}
	}
	return loops
}

func (d *dependencies) shortestLoop(start int32, tangleOf []int32) (loop CreditLoop) {
	cameFrom := map[int32]int32{}
	for queue := []int32{start}; len(queue) > 0; queue = queue[1:] {
		for _, next := range d.next[queue[0]] {
			if _, isReached := cameFrom[next]; !isReached && tangleOf[next] == tangleOf[start] {
				cameFrom[next], queue = queue[0], append(queue, next)
			}
		}
	}
	for here := cameFrom[start]; here != start; here = cameFrom[here] {
		loop = append(loop, d.channels[here])
	}
	loop = append(loop, d.channels[start])
	slices.Reverse(loop)
	return loop
}
