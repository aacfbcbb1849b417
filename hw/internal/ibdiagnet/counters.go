package ibdiagnet

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/collect/nvidia"
	"github.com/ibtally/ibtally/hw/reading"
)

// dumpSets are the sets that a dump can have values of.
var dumpSets = sync.OnceValue(func() *reading.SetList {
	details := func(name string) *reading.Set {
		return reading.SetOf(reading.Query{Attribute: attr.Find(attr.ClassPMA, name)})
	}
	return reading.MustChoose(
		reading.Errors, reading.Traffic, details("PortRcvErrorDetails"), details("PortXmitDiscardDetails"),
		nvidia.PHYErrors, nvidia.PHYLink, nvidia.PHYModule, nvidia.PHYUptime, nvidia.PHYNode,
	)
})

// columnOf names the column that holds a field. Letter case does not matter.
func columnOf(a *attr.Attribute, f *attr.Field) string {
	switch {
	case f.Name == "PortMalformedPktErrors":
		return "PortMalformedPacketErrors"
	case a != attr.Wide, strings.Contains(f.Name, "cast"):
		return f.Name
	case f.Needs.Has(attr.ExtendedErrors):
		return f.Name + "Ext"
	}
	return f.Name + "Extended"
}

// cell is one counter of a row.
type cell struct {
	value uint64
	state counter.State
}

// counterRow is a port's row of PM_INFO or PM_DELTA.
type counterRow struct {
	cells  []string
	places map[*attr.Field]int // shared by the rows of a section; -1 for a column that it lacks
}

func (r counterRow) cell(a *attr.Attribute, f *attr.Field) cell {
	place := r.places[f]
	if place < 0 || notAvailable(r.cells[place]) {
		if a == attr.Narrow && f.Needs == 0 && !isTraffic(f) {
			// Every port has these, so ibdiagnet's query failed or the column was lost.
			return cell{state: counter.Failed}
		}
		return cell{state: counter.Absent}
	}
	value, err := parseNumber(r.cells[place], f.Bits)
	if err != nil {
		return cell{state: counter.Failed}
	}
	return cell{value, counter.OK}
}

func isTraffic(f *attr.Field) bool { return !attr.Wide.Field(f.Name).Needs.Has(attr.ExtendedErrors) }

func (p *parser) readCounters(s *section) (map[*fabric.Port]counterRow, error) {
	rows := map[*fabric.Port]counterRow{}
	var places map[*attr.Field]int
	err := s.each([]string{"NodeGUID", "PortNumber"}, func(r *row) {
		if places == nil {
			places = placesOf(r)
		}
		port := p.port(r, "NodeGUID", "PortNumber")
		if _, twice := rows[port]; twice {
			r.fail("%s has a second row for %v: does the file hold two runs of ibdiagnet?", s.name, port)
		}
		rows[port] = counterRow{r.cells, places}
	})
	return rows, err
}

func placesOf(r *row) map[*attr.Field]int {
	places := map[*attr.Field]int{}
	for _, a := range attr.All {
		for _, f := range a.Fields {
			places[f] = r.column(columnOf(a, f))
		}
	}
	return places
}

// bracket gives a counter before and after the pause. The file does not say which of the two its total is. It is
// taken for the later, so that the totals shown are the file's, unless it is too small to be that.
func bracket(total, rise cell, most uint64) (before, after cell) {
	switch {
	case total.state != counter.OK:
		return total, total
	case rise.state != counter.OK:
		return cell{state: counter.Failed}, total
	case rise.value <= total.value:
		return cell{total.value - rise.value, counter.OK}, total
	case rise.value > most-total.value, rise.value > most/2 && most > 1<<32:
		// No counter rises so far. It fell, and the difference wrapped around.
		return cell{state: counter.Failed}, total
	}
	return total, cell{total.value + rise.value, counter.OK}
}

// missingRow is the failure of a linked port that a section does not list.
type missingRow string

func (m missingRow) Error() string { return fmt.Sprintf("ibdiagnet's %s has no row for it", string(m)) }

func (missingRow) Kind() string { return "not-in-dump" }

// sweeps turns the rows into the readings before and after the pause. Rises is nil if the dump has only one.
func (p *parser) sweeps(totals, rises map[*fabric.Port]counterRow, end time.Time, pause time.Duration) (before, after *reading.Sweep) {
	before, after = &reading.Sweep{File: "dump"}, &reading.Sweep{File: "dump"}
	for _, n := range p.fabric.Nodes {
		for _, port := range n.Ports {
			if port == nil {
				continue
			}
			total, hasTotal := totals[port]
			rise, hasRise := rises[port]
			earlier, later := reading.Entry{Port: port}, reading.Entry{Port: port}
			switch {
			case !hasTotal && port.Peer == nil:
				port.Uncounted = true
				continue
			case !hasTotal:
				earlier.Err, later.Err = missingRow("PM_INFO"), missingRow("PM_INFO")
			case !hasRise:
				earlier.Err = missingRow("PM_DELTA")
				fill(&later, total.cell, end)
			default:
				fillBoth(&earlier, &later, total, rise, end, pause)
			}
			before.Entries = append(before.Entries, earlier)
			after.Entries = append(after.Entries, later)
		}
	}
	return before, after
}

// sweepWithoutCounters gives each port an entry in which everything is absent, for the other sections to fill.
func (p *parser) sweepWithoutCounters(at time.Time) *reading.Sweep {
	sweep := &reading.Sweep{File: "dump"}
	for _, port := range p.fabric.CountedPorts() {
		entry := reading.Entry{Port: port}
		fill(&entry, func(*attr.Attribute, *attr.Field) cell { return cell{state: counter.Absent} }, at)
		sweep.Entries = append(sweep.Entries, entry)
	}
	return sweep
}

func fillBoth(earlier, later *reading.Entry, total, rise counterRow, end time.Time, pause time.Duration) {
	fill(earlier, func(a *attr.Attribute, f *attr.Field) cell {
		before, _ := bracket(total.cell(a, f), rise.cell(a, f), f.Max())
		return before
	}, end.Add(-pause))
	fill(later, func(a *attr.Attribute, f *attr.Field) cell {
		_, after := bracket(total.cell(a, f), rise.cell(a, f), f.Max())
		return after
	}, end)
}

// fill makes an entry's sample, with the capabilities of an agent that has those counters.
func fill(e *reading.Entry, read func(*attr.Attribute, *attr.Field) cell, at time.Time) {
	e.Sample = dumpSets().Assemble(func(a *attr.Attribute, f *attr.Field) (uint64, counter.State) {
		c := read(a, f)
		if c.state == counter.OK {
			e.Caps |= f.Needs
		}
		if c.state == counter.OK && a == attr.Wide {
			e.Caps |= attr.ExtendedData
		}
		return c.value, c.state
	})
	e.Sample.Time = at
}
