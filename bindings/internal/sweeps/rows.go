package sweeps

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
	lua "github.com/yuin/gopher-lua"
)

// Owner is what a row belongs to, as a script holds it: a Node, a HostLink, or a Fabric for the subnet.
type Owner interface {
	engine.Object
	RowOwner() reading.Owner
}

// OfLinks hands a script a sweep of some hosts' links.
func OfLinks(links []Owner, sweep *reading.Sweep) *Sweep {
	w := &Sweep{Sweep: sweep, owners: map[reading.Owner]Owner{}}
	for _, link := range links {
		w.owners[link.RowOwner()] = link
	}
	return w
}

// addOwners notes the objects of the subnet and of some of its nodes.
func (w *Sweep) addOwners(f *subnet.Fabric, nodes ...*fabric.Node) {
	if w.owners == nil {
		w.owners = map[reading.Owner]Owner{f.RowOwner(): f}
	}
	for _, node := range nodes {
		w.owners[reading.Owner{Node: node}] = f.Node(node)
	}
}

// ownersWith gives the objects of two sweeps' owners.
func (w *Sweep) ownersWith(other *Sweep) map[reading.Owner]Owner {
	both := map[reading.Owner]Owner{}
	maps.Copy(both, other.owners)
	maps.Copy(both, w.owners)
	return both
}

// RowSample gives the sample of row i, which must have been read.
func (w *Sweep) RowSample(i int) *samples.Sample {
	row := &w.Rows[i]
	sample := &samples.Sample{Sample: &row.Sample, Owner: identityOf(row)}
	if row.Owner != (reading.Owner{}) {
		sample.Subject = w.owners[row.Owner]
	}
	if w.Kind == counter.Rate {
		sample.Sample = new(row.Sample.PerSecond())
	}
	return sample
}

// identityOf names a link's rows as the functions of rdma name their samples, so that the two can be subtracted.
func identityOf(row *reading.Row) *samples.Identity {
	switch node, link := row.Owner.Node, row.Owner.Link; {
	case link != nil:
		name := cmp.Or(row.Part, link.Name())
		return &samples.Identity{Sort: "link", Key: name, Name: name}
	case node != nil:
		return &samples.Identity{Sort: "node", Key: bind.GUID(node.GUID) + row.Part, Name: strings.TrimSpace(node.Name + " " + row.Part)}
	}
	return &samples.Identity{Sort: "subnet", Key: row.Part, Name: cmp.Or(row.Part, "the subnet")}
}

// rowSet reads the name of a set of rows. Nil gives "", which stands for all.
func (w *Sweep) rowSet(c engine.Call, v lua.LValue) string {
	if v == lua.LNil {
		return ""
	}
	name := c.ToString(v)
	if slices.ContainsFunc(w.Rows, func(row reading.Row) bool { return row.Set == name }) {
		return name // a file may hold a later release's set
	}
	if findSet(c, v).Of == reading.Ports {
		c.Raise("the set %s belongs to ports, and has no rows: use Sweep:each or Sweep:get(port)", name)
	}
	if !w.AskedSet(name) {
		c.Raise("this sweep did not read the set %s: see its option sets", name)
	}
	return name
}

// iterateRows yields the owner of each row of a set that is wanted, what describe makes of it, its set and its part.
func (w *Sweep) iterateRows(c engine.Call, column string, wanted func(*reading.Row) bool, describe func(i int) engine.Object) lua.LValue {
	set, next := w.rowSet(c, c.Arg(2)), 0
	return c.RowIterator([]string{"owner", column, "set", "part"}, func(c engine.Call) bind.Results {
		for next < len(w.Rows) {
			i, row := next, &w.Rows[next]
			next++
			if wanted(row) && (set == "" || row.Set == set) {
				return engine.Return(c.Wrap(w.owners[row.Owner]), c.Wrap(describe(i)), bind.String(row.Set), bind.Optional(row.Part))
			}
		}
		return nil
	})
}

func eachRow(c engine.Call, w *Sweep) lua.LValue {
	isRead := func(row *reading.Row) bool { return row.Err == nil }
	return w.iterateRows(c, record.CountersField, isRead, func(i int) engine.Object { return w.RowSample(i) })
}

func eachRowFailure(c engine.Call, w *Sweep) lua.LValue {
	hasFailed := func(row *reading.Row) bool { return row.Err != nil }
	return w.iterateRows(c, "error", hasFailed, func(i int) engine.Object { return settled(w.Rows[i].Err) })
}

func (w *Sweep) getRow(c engine.Call, owner Owner) lua.LValue {
	set, part := w.rowSet(c, c.Arg(3)), c.Text(4)
	places := slices.DeleteFunc(slices.Clone(w.RowsOf(owner.RowOwner())), func(i int) bool {
		return set != "" && w.Rows[i].Set != set || part != "" && w.Rows[i].Part != part
	})
	if len(places) > 1 {
		c.Raise("%v has %d such rows: name the set and the part, or use Sweep:rows", owner, len(places))
	}
	if len(places) == 0 || w.Rows[places[0]].Err != nil {
		return lua.LNil
	}
	return c.Wrap(w.RowSample(places[0]))
}

func sweepLinks(c engine.Call, w *Sweep) lua.LValue {
	return engine.List(c, w.Links, func(link *reading.HostLink) lua.LValue { return c.Wrap(w.owners[reading.Owner{Link: link}]) })
}

// countOwners counts the owners that have a row which was read, and fits.
func (w *Sweep) countOwners(fits func(*reading.Row) bool) int {
	owners := map[reading.Owner]bool{}
	for i := range w.Rows {
		if row := &w.Rows[i]; row.Err == nil && fits(row) {
			owners[row.Owner] = true
		}
	}
	return len(owners)
}

// reportRows emits an unchecked record for each owner and cause, listing the rows that this has cost.
func (w *Sweep) reportRows(c engine.Call) {
	type cause struct {
		owner         reading.Owner
		kind, message string
	}
	var causes []cause
	lost := map[cause][]string{}
	for i := range w.Rows {
		row := &w.Rows[i]
		if row.Err == nil {
			continue
		}
		why := cause{row.Owner, reading.KindOf(row.Err), row.Err.Error()}
		if lost[why] == nil {
			causes = append(causes, why)
		}
		lost[why] = append(lost[why], strings.TrimSpace(row.Set+" "+row.Part))
	}

	for _, why := range causes {
		fields := bind.Table(c, bind.Named("kind", bind.String(why.kind)))
		switch {
		case why.owner.Node != nil:
			fields.RawSetString("node", c.Wrap(w.owners[why.owner]))
		case why.owner.Link != nil:
			fields.RawSetString("link", c.Wrap(w.owners[why.owner]))
		}
		fields.RawSetString("message", bind.String(fmt.Sprintf("%s: %s", bind.Some(lost[why]), why.message)))
		c.Emit(record.Unchecked, fields)
	}
}
