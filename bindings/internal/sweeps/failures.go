package sweeps

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/sim"
)

// failures gathers the ports of each agent that failed in the same way, so that they make one record.
type failures struct {
	groups []*failureGroup
	byKey  map[failureKey]*failureGroup
}

type failureKey struct {
	agent   *fabric.Port
	set     string // "" if nothing was read
	message string
}

type failureGroup struct {
	failureKey
	kind    string
	first   *subnet.Port
	numbers []int
}

func (f *failures) add(port *subnet.Port, set string, err error) {
	key := failureKey{port.Agent(), set, err.Error()}
	group := f.byKey[key]
	if group == nil {
		group = &failureGroup{failureKey: key, kind: reading.KindOf(err), first: port}
		if f.byKey == nil {
			f.byKey = map[failureKey]*failureGroup{}
		}
		f.byKey[key] = group
		f.groups = append(f.groups, group)
	}
	// A delta lists what either of its readings missed.
	if last := len(group.numbers) - 1; last < 0 || group.numbers[last] != int(port.Number) {
		group.numbers = append(group.numbers, int(port.Number))
	}
}

func (f *failures) report(c engine.Call) {
	for _, group := range f.groups {
		group.report(c)
	}
}

func (g *failureGroup) report(c engine.Call) {
	message := g.message
	if g.set != "" {
		message = fmt.Sprintf("the set %s was not read: %s", g.set, message)
	}
	subject := bind.Named("port", c.Wrap(g.first))
	if len(g.numbers) > 1 {
		subject = bind.Named("node", c.Wrap(g.first.Owner.Node(g.first.Node)))
		message = fmt.Sprintf("ports %s: %s", ranges(g.numbers), message)
	}
	c.Emit(record.Unchecked, bind.Table(c,
		bind.Named("kind", bind.String(g.kind)),
		subject,
		bind.Named("ports", engine.List(c, g.numbers, bind.Number[int])),
		bind.Named("set", bind.Optional(g.set)),
		bind.Named("message", bind.String(message)),
	))
}

// ranges writes 1, 2, 3, 7 as "1-3,7".
func ranges(numbers []int) string {
	var parts []string
	for len(numbers) > 0 {
		run := 1
		for run < len(numbers) && numbers[run] == numbers[0]+run {
			run++
		}
		part := strconv.Itoa(numbers[0])
		if run > 1 {
			part += "-" + strconv.Itoa(numbers[run-1])
		}
		parts = append(parts, part)
		numbers = numbers[run:]
	}
	return strings.Join(parts, ",")
}

// reportFailures emits unchecked records for the ports, the sets of ports and the rows that were not read.
func (w *Sweep) reportFailures(c engine.Call) {
	w.failuresSaid = true
	var failed failures
	var withheld withheldPHY
	for i := range w.Entries {
		e := &w.Entries[i]
		if e.Err != nil && errors.Is(e.Err, sim.ErrNoCounters) {
			// That is true of every port, and no one of them is to blame.
			c.Report(&engine.Error{Kind: reading.KindOf(e.Err), Message: sim.ErrNoCounters.Error()})
			return
		}
		if e.Err != nil {
			failed.add(w.Ports[i], "", e.Err)
			continue
		}
		for _, miss := range e.Missed {
			if reading.KindOf(miss.Err) == reading.NoPHY {
				withheld.add(w.Ports[i], miss.Err)
			} else {
				failed.add(w.Ports[i], miss.Set, miss.Err)
			}
		}
	}
	failed.report(c)
	withheld.report(c)
	w.reportRows(c)
}
