package sqlite

import (
	"strconv"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/bindings/internal/sweeps"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ncruces/go-sqlite3"
	lua "github.com/yuin/gopher-lua"
)

// portWriter runs one statement for many ports.
type portWriter struct {
	statement *sqlite3.Stmt
	extra     []lua.LValue // bound before each port's own values
	counters  []string
	written   int
}

func (d *database) addPorts(c engine.Call) bind.Results {
	sweep := bind.Object[*sweeps.Sweep](c.Arg(3))
	w := portWriter{counters: engine.Strings(c.Arg(4)), extra: argumentsFrom(c, 5)}
	for _, name := range w.counters {
		if !sweep.Asked(name) {
			samples.CheckName(c, name)
		}
	}
	return d.answer(c, func() (_ lua.LValue, err error) {
		if w.statement, err = d.prepare(c.Text(2)); err != nil {
			return nil, err
		}
		err = d.atomically(func() error { return w.writeAll(sweep.Entries) })
		return bind.Number(w.written), err
	})
}

func (w *portWriter) writeAll(entries []reading.Entry) error {
	const keyAndSeconds = 2
	if err := needValues(w.statement, len(w.extra)+keyAndSeconds+len(w.counters)); err != nil {
		return err
	}
	if err := bindFirst(w.statement, w.extra); err != nil {
		return err
	}
	for i := range entries {
		entry := &entries[i]
		if entry.Err != nil || entry.Port.Peer == nil {
			continue
		}
		if err := w.write(entry); err != nil {
			return err
		}
		w.written++
	}
	return nil
}

func (w *portWriter) write(entry *reading.Entry) error {
	sample := &entry.Sample
	place := len(w.extra) + 1
	key := bind.GUID(entry.Port.Node.GUID) + "/" + strconv.Itoa(int(entry.Port.Number))
	if err := w.statement.BindText(place, key); err != nil {
		return err
	}

	place++
	if err := w.bindSeconds(place, sample); err != nil {
		return err
	}
	for _, name := range w.counters {
		place++
		if err := w.bindCounter(place, sample, name); err != nil {
			return err
		}
	}
	return w.statement.Exec()
}

func (w *portWriter) bindSeconds(place int, sample *counter.Sample) error {
	if sample.Kind == counter.Total {
		return w.statement.BindNull(place)
	}
	return w.statement.BindFloat(place, sample.Span.Seconds())
}

func (w *portWriter) bindCounter(place int, sample *counter.Sample, name string) error {
	i := sample.Layout.Index(name)
	if sample.State(i) != counter.OK || sample.Layout.Fields[i].Text {
		return w.statement.BindNull(place)
	}
	return w.statement.BindFloat(place, sample.Float(i))
}
