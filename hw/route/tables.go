// Package route says which way traffic takes: by the switches' forwarding tables, and by all shortest paths, any of which
// adaptive routing may use.
//
// A result named failure means that some table is not known. A result named err means that the context has ended or the
// transport has failed.
package route

import (
	"context"
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

const (
	// TableAttribute is LinearForwardingTable. Its modifier is the number of a block.
	TableAttribute = 0x0019
	// BlockSize is how many LIDs one block has the exit ports of.
	BlockSize = 64
	// NoRoute is the exit port of a LID that a switch does not forward.
	NoRoute = 255

	// attempts is how often tables that have changed are read again.
	attempts = 3
)

// ErrChanging is the failure of tables that would not stay the same.
var ErrChanging = errors.New("the forwarding tables kept changing while they were read: try again when the subnet manager has settled")

var tableTop = attr.SwitchInfo.Field("LinearFdbTop")

// Use runs some work on an open client.
type Use func(ctx context.Context, work func(*mad.Client) error) error

// Routes answers questions about one topology. It keeps the blocks that it has read, so it is meant for one moment.
type Routes struct {
	Fabric *fabric.Fabric
	// ManagerLID is where the SA is, if not at the local port's subnet manager.
	ManagerLID uint16

	use       Use // nil if nothing can be read
	hasStored bool
	tables    map[*fabric.Node]*table
	graph     *graph
	onBlock   func() // if not nil, is told of each block that arrives

	// These belong to the question that is being answered.
	wanted  []*table
	unsized []*table
	trouble error
}

type block [BlockSize]byte

// table is what has been read of one switch's.
type table struct {
	node        *fabric.Node
	top         uint16
	blocks      []*block // nil until the top is known
	pending     []int    // the numbers of the blocks to read next
	unconfirmed []int    // those that have been read only once
	err         error
}

// asked stands in for a block that is about to be read.
var asked = new(block)

// Live gives routes whose tables are read when they are needed.
func Live(f *fabric.Fabric, use Use) *Routes {
	return &Routes{Fabric: f, use: use, tables: map[*fabric.Node]*table{}}
}

// Stored gives the routes of the tables that a file has put in its nodes, or else only shortest paths.
func Stored(f *fabric.Fabric) *Routes {
	r := &Routes{Fabric: f}
	for _, n := range f.Nodes {
		r.hasStored = r.hasStored || n.Forwarding != nil
	}
	return r
}

// HasTables is false if only shortest paths are known.
func (r *Routes) HasTables() bool { return r.use != nil || r.hasStored }

func (r *Routes) tableOf(n *fabric.Node) *table {
	t := r.tables[n]
	if t == nil {
		t = &table{node: n}
		switch {
		case !n.Ports[0].Routed, !r.Fabric.Saved && n.SwitchInfo == [64]byte{}:
			t.err = errors.New("the switch could not be reached")
		case r.Fabric.Saved:
			r.unsized = append(r.unsized, t) // a file has an old top, or none
		default:
			t.setSize(n.SwitchInfo[:])
		}
		r.tables[n] = t
	}
	return t
}

func (t *table) setSize(switchInfo []byte) {
	t.top = min(uint16(tableTop.Get(switchInfo)), mad.MaxUnicastLID)
	t.blocks = make([]*block, t.top/BlockSize+1)
}

// exit gives the port by which a switch forwards a LID. If that is not known yet, it notes which block to read.
func (r *Routes) exit(n *fabric.Node, lid uint16) (port uint8, known bool) {
	if r.use == nil {
		return r.storedExit(n, lid)
	}
	t, number := r.tableOf(n), int(lid/BlockSize)
	switch {
	case t.err != nil:
		r.trouble = fmt.Errorf("the forwarding table of %v could not be read: %w", n, t.err)
		return 0, false
	case t.blocks == nil:
		return 0, false
	case lid > t.top:
		return NoRoute, true
	case t.blocks[number] == nil:
		if len(t.pending) == 0 {
			r.wanted = append(r.wanted, t)
		}
		t.blocks[number], t.pending = asked, append(t.pending, number)
	}
	return t.blocks[number][lid%BlockSize], t.blocks[number] != asked
}

func (r *Routes) storedExit(n *fabric.Node, lid uint16) (port uint8, known bool) {
	switch {
	case n.Forwarding == nil:
		r.trouble = fmt.Errorf("the file has no forwarding table of %v", n)
		return 0, false
	case int(lid) >= len(n.Forwarding):
		return NoRoute, true
	}
	return n.Forwarding[lid], true
}

// answer runs a question until it has all the blocks that it needs, and a second reading of them shows no change.
func (r *Routes) answer(ctx context.Context, question func()) (failure, err error) {
	for range attempts {
		if err := r.supply(ctx, question); err != nil {
			return nil, err
		}
		changed, err := r.confirm(ctx)
		if err != nil {
			return nil, err
		}
		if !changed {
			return r.trouble, nil
		}
	}
	return ErrChanging, nil
}

func (r *Routes) supply(ctx context.Context, question func()) error {
	for {
		r.wanted, r.unsized, r.trouble = nil, nil, nil
		question()
		if len(r.wanted) == 0 && len(r.unsized) == 0 {
			return nil
		}
		if err := r.measure(ctx, r.unsized); err != nil {
			clear(r.tables) // some are only half asked for
			return err
		}
		for _, t := range r.wanted {
			t.unconfirmed = append(t.unconfirmed, t.pending...)
		}
		if _, err := r.read(ctx, r.wanted); err != nil {
			return err
		}
	}
}

// confirm reads the new blocks again. They count as confirmed only if none has changed.
func (r *Routes) confirm(ctx context.Context) (changed bool, err error) {
	var tables []*table
	for _, n := range r.Fabric.Nodes {
		if t := r.tables[n]; t != nil && t.err == nil && len(t.unconfirmed) > 0 {
			t.pending = t.unconfirmed
			tables = append(tables, t)
		}
	}
	if len(tables) == 0 {
		return false, nil
	}
	if changed, err = r.read(ctx, tables); changed || err != nil {
		return changed, err
	}
	for _, t := range tables {
		t.unconfirmed = nil
	}
	return false, nil
}

// read fetches the pending blocks, one at a time from each switch, so that a silent one costs one timeout.
func (r *Routes) read(ctx context.Context, tables []*table) (changed bool, err error) {
	err = r.use(ctx, func(client *mad.Client) error {
		for _, t := range tables {
			request := new(mad.Request)
			askNext := func() {
				client.Submit(request.Directed(t.node.Ports[0].Route, TableAttribute, uint32(t.pending[0])))
			}
			request.Done = func(reply *mad.Packet, err error) {
				if err != nil {
					t.err, t.pending, changed = err, nil, true
					return
				}
				changed = t.store(block(reply.Message.Data())) || changed
				if r.onBlock != nil {
					r.onBlock()
				}
				if len(t.pending) > 0 {
					askNext()
				}
			}
			askNext()
		}
		return client.Run(ctx)
	})
	if err != nil {
		clear(r.tables) // some blocks are only half asked for
	}
	return changed, err
}

// store keeps the first pending block, and reports whether it differs from what was read before.
func (t *table) store(data block) (changed bool) {
	number := t.pending[0]
	t.pending = t.pending[1:]
	if before := t.blocks[number]; before != asked && *before == data {
		return false
	}
	t.blocks[number] = &data
	return true
}

// Tables gives the whole tables of some switches, as the exit port for each LID from 0 on. A switch whose table is not
// known is left out. Unless they are confirmed, they are read only once, and may have been changing.
func (r *Routes) Tables(ctx context.Context, switches []*fabric.Node, confirmed bool) (tables map[*fabric.Node][]byte, failure, err error) {
	question := func() {
		tables = map[*fabric.Node][]byte{}
		for _, n := range switches {
			if whole := r.wholeTable(n); whole != nil {
				tables[n] = whole
			}
		}
	}
	if !confirmed {
		err = r.supply(ctx, question)
		return tables, r.trouble, err
	}
	if failure, err = r.answer(ctx, question); errors.Is(failure, ErrChanging) {
		tables = nil
	}
	return tables, failure, err
}

func (r *Routes) wholeTable(n *fabric.Node) []byte {
	if r.use == nil {
		r.storedExit(n, 0)
		return n.Forwarding
	}
	t := r.tableOf(n)
	_, isWhole := r.exit(n, 0)
	for number := range t.blocks {
		_, known := r.exit(n, uint16(number*BlockSize))
		isWhole = isWhole && known
	}
	if !isWhole {
		return nil
	}
	whole := make([]byte, 0, len(t.blocks)*BlockSize)
	for _, b := range t.blocks {
		whole = append(whole, b[:]...)
	}
	return whole[:int(t.top)+1]
}
