package snapshot

import (
	"errors"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
)

// The owners that a row line can name.
const (
	ofNode   = "node"
	ofSubnet = "subnet"
)

// rows writes the rows of the subnet, and of the nodes that the file has.
func (w *writer) rows(sweep *reading.Sweep, nodes []*fabric.Node) {
	if len(sweep.Rows) == 0 {
		return
	}
	for _, i := range sweep.RowsOf(reading.Owner{}) {
		w.row(&line{Of: ofSubnet}, &sweep.Rows[i])
	}
	for index, node := range nodes {
		for _, i := range sweep.RowsOf(reading.Owner{Node: node}) {
			w.row(&line{Of: ofNode, Node: &index, Name: node.Name, NodeGUID: guid(node.GUID)}, &sweep.Rows[i])
		}
	}
}

// row completes a line that names the row's owner.
func (w *writer) row(l *line, row *reading.Row) {
	l.Type, l.Set, l.Part = "row", row.Set, row.Part
	if row.Err != nil {
		l.Error = failureOf(row.Err)
	} else {
		w.addSample(l, &row.Sample)
	}
	w.write(l)
}

func (r *reader) takeRow(l *line) (err error) {
	row := reading.Row{Set: l.Set, Part: l.Part}
	switch {
	case l.Of == "" || l.Set == "" || inCounters(l.Set):
		return errors.New("a row without its owner or its set")
	case l.Of == ofSubnet:
	case l.Of != ofNode:
		return nil // a later release's
	case l.Node == nil || *l.Node < 0 || *l.Node >= len(r.Fabric.Nodes):
		return errors.New("a row of a node that the file lacks")
	default:
		row.Owner.Node = r.Fabric.Nodes[*l.Node]
	}

	if l.Error != nil {
		row.Err = l.Error
	} else {
		row.Sample, err = r.sample(l)
		row.Sample.Time = l.Time
	}
	r.Sweep.Rows = append(r.Sweep.Rows, row)
	r.cells += 64 + len(row.Sample.Values)
	return err
}
