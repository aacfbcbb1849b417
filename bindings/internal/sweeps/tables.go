package sweeps

import (
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/reading"
	lua "github.com/yuin/gopher-lua"
)

// Tables gives a list of the ports, and one of the rows of each other set.
func (w *Sweep) Tables(c engine.Call) (lists []*lua.LTable) {
	if len(w.Entries) > 0 || len(w.Rows) == 0 {
		lists = append(lists, w.portRecords(c))
	}
	ofSet := map[string]*lua.LTable{}
	for i := range w.Rows {
		row := &w.Rows[i]
		if ofSet[row.Set] == nil {
			ofSet[row.Set] = c.L.NewTable()
			lists = append(lists, ofSet[row.Set])
		}
		ofSet[row.Set].Append(w.rowRecord(c, i))
	}
	return lists
}

func (w *Sweep) portRecords(c engine.Call) *lua.LTable {
	list, hasFailures := c.L.CreateTable(len(w.Entries), 0), w.Count() < len(w.Entries)
	for i := range w.Entries {
		err := w.Entries[i].Err
		fields := bind.Table(c, bind.Named("port", c.Wrap(w.Ports[i])))
		if hasFailures {
			fields.RawSetString(failureField, failureKind(err))
		}
		if err == nil {
			fields.RawSetString(record.CountersField, c.Wrap(w.Sample(i)))
		}
		list.Append(fields)
	}
	return list
}

func (w *Sweep) rowRecord(c engine.Call, i int) *lua.LTable {
	row, fields := &w.Rows[i], c.L.CreateTable(0, 4)
	switch owner := w.owners[row.Owner]; {
	case row.Owner.Node != nil:
		fields.RawSetString("node", c.Wrap(owner))
	case row.Owner.Link != nil:
		fields.RawSetString("link", c.Wrap(owner))
	}
	fields.RawSetString("set", bind.String(strings.TrimSpace(row.Set+" "+row.Part)))
	if row.Err != nil {
		fields.RawSetString(failureField, failureKind(row.Err))
	} else {
		fields.RawSetString(record.CountersField, c.Wrap(w.RowSample(i)))
	}
	return fields
}

const failureField = "not_read"

func failureKind(err error) lua.LValue {
	if err == nil {
		return bind.String("")
	}
	return bind.String(reading.KindOf(err))
}
