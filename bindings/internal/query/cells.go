package query

import (
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	lua "github.com/yuin/gopher-lua"
)

// cells is a column that a query names. It is filled before SQLite runs, since Lua must not run inside that.
type cells struct {
	*column
	values []value
	// gaps says for each row why its value is not known. It is nil for a column of the items' own.
	gaps   []gap
	doubts map[int][]place // by row
	isUsed []bool          // by row: SQLite has looked at it

	byValue map[value][]int32 // once a comparison has asked for it
}

type gap uint8

const (
	noGap      gap = iota
	unread         // that has been reported
	irrelevant     // a port with no link has few values
	absent
	doubtful
)

func fillOwn(c engine.Call, col *column, items []lua.LValue) *cells {
	filled := &cells{column: col, values: make([]value, len(items))}
	for row, item := range items {
		filled.values[row] = valueOf(c, col.from(c, item), col.sqlType)
	}
	return filled
}

func fillFromSamples(col *column, held *contents, bothEnds bool) *cells {
	rows := len(held.items)
	filled := &cells{column: col, values: make([]value, rows), gaps: make([]gap, rows), isUsed: make([]bool, rows), doubts: map[int][]place{}}
	source := held.totals
	if col.needsWindow() || source == nil {
		source = held.delta
	}
	find := func(int, *fabric.Port) place { return place{} }
	if source != nil {
		find = source.field(col.field)
	}

	for row, item := range held.items {
		var port *fabric.Port
		if wrapped := portOf(item); wrapped != nil {
			port = wrapped.Port
		}
		filled.values[row], filled.gaps[row] = filled.read(row, find(row, port))
		if bothEnds && port != nil {
			filled.addFarEnd(row, find(row, port.Peer))
		}
		if filled.gaps[row] == absent && port != nil && port.Peer == nil {
			filled.gaps[row] = irrelevant
		}
	}
	return filled
}

// addFarEnd keeps the higher value. One end's says nothing about the cable if the other's is hidden.
func (f *cells) addFarEnd(row int, at place) {
	far, why := f.read(row, at)
	near := f.gaps[row]
	switch {
	case why == absent:
	case f.form == state:
		if f.values[row].text == counter.OK.String() || f.values[row].text == counter.Absent.String() {
			f.values[row] = far
		}
	case near == absent, near == noGap && why == noGap && compare(far, f.values[row]) > 0:
		f.values[row], f.gaps[row] = far, why
	case why != noGap:
		f.values[row], f.gaps[row] = value{}, max(near, why)
	}
}

func (f *cells) read(row int, at place) (value, gap) {
	if at.sample == nil && f.form == state {
		return text(counter.Failed.String()), noGap
	}
	if at.sample == nil {
		return value{}, unread
	}
	switch found := at.sample.State(at.index); {
	case f.form == state:
		return text(found.String()), noGap
	case found == counter.Absent:
		return value{}, absent
	case found != counter.OK:
		f.doubts[row] = append(f.doubts[row], at)
		return value{}, doubtful
	}
	return f.known(at.sample, at.index), noGap
}

func (f *cells) known(sample *counter.Sample, i int) value {
	field, factor := &sample.Layout.Fields[i], max(f.bytes, 1)
	switch {
	case field.Text:
		return text(sample.Text(i))
	case !field.Plain():
		return real(sample.Float(i))
	case f.form == rate:
		return real(float64(sample.Values[i]) * float64(factor) / sample.Span.Seconds())
	}
	return exact(sample.Values[i], factor)
}

// use gives a value to SQLite.
func (f *cells) use(row int) value {
	if f.isUsed != nil {
		f.isUsed[row] = true
	}
	return f.values[row]
}

// having lists the rows that may equal a value. Of a row whose value is not known, nobody can say.
func (f *cells) having(wanted value) []int32 {
	if f.byValue == nil {
		f.byValue = map[value][]int32{}
		for row := range f.values {
			key := f.use(row).loose()
			f.byValue[key] = append(f.byValue[key], int32(row))
		}
	}
	return f.byValue[wanted.loose()]
}

// report says what the query has used and was not known.
func (f *cells) report(c engine.Call, table string) {
	var met []gap
	for row, why := range f.gaps {
		if f.isUsed[row] && !slices.Contains(met, why) {
			met = append(met, why)
		}
		if f.isUsed[row] && why == doubtful {
			for _, at := range f.doubts[row] {
				at.whole(at.at).Doubt(c, at.index)
			}
		}
	}

	switch {
	case !slices.Contains(met, absent):
	case slices.Contains(met, noGap):
		samples.NoteLacking(c, f.field)
	default:
		message := fmt.Sprintf("the query uses %s, which the device or the file does not have for any of those %s", f.field, table)
		c.Emit(record.Unchecked, bind.Table(c,
			bind.Named("kind", bind.String(counter.Absent.String())),
			bind.Named("counter", bind.String(f.field)),
			bind.Named("message", bind.String(message))))
	}
}
