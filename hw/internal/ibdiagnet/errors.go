package ibdiagnet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/hw/reading"
)

const (
	errorsPrefix = "ERRORS_"

	// A section has a limit of its own, so that a flood of one error does not hide the others.
	maxErrorsOfSection = 100
	maxErrors          = 1000
)

// errorSections lists the sections of ibdiagnet's own errors, in the file's order, and counts their rows.
func errorSections(sections map[string]*section) (found []*section, rows int) {
	for _, s := range sections {
		if strings.HasPrefix(s.name, errorsPrefix) && len(s.lines) > 0 {
			found = append(found, s)
			rows += len(s.lines) - 1 // the first is the header
		}
	}
	slices.SortFunc(found, func(a, b *section) int { return a.start - b.start })
	return found, rows
}

// addErrors passes ibdiagnet's own errors on. Those that are too many, or damaged, are counted in a last row.
func (d *Dump) addErrors(file string, sections map[string]*section) {
	found, total := errorSections(sections)
	if d.After == nil {
		if total > 0 {
			d.warn("%s: ibdiagnet's own errors are not read from a dump without counters: see its log for all %d", file, total)
		}
		return
	}

	taken := 0
	for _, s := range found {
		limit := min(taken+maxErrorsOfSection, maxErrors)
		err := s.each(nil, func(r *row) {
			if taken < limit {
				taken++
				d.After.AddRow(reading.Owner{}, strconv.Itoa(taken), errorOf(r), d.Time)
			}
		})
		if err != nil {
			d.warn("%v; the rest of %s is only counted", err, s.name)
		}
	}

	if omitted := total - taken; omitted > 0 {
		rest := reading.DumpErrors.NewValues()
		rest.Text("summary", fmt.Sprintf("and %d more: see ibdiagnet's log", omitted))
		rest.Gauge("omitted", float64(omitted))
		d.After.AddRow(reading.Owner{}, "omitted", rest, d.Time)
	}
}

func errorOf(r *row) *reading.Values {
	scope := words(r.text("Scope"))
	values := reading.DumpErrors.NewValues()
	values.Text("section", strings.Clone(r.name))
	values.Text("scope", scope)
	values.Text("event", words(r.text("EventName")))
	values.Text("summary", words(r.text("Summary")))

	// A wider scope leaves zeros in the columns that do not apply.
	if guid, err := parseNumber(r.text("NodeGUID"), 64); err == nil && guid != 0 {
		values.Text("node_guid", fmt.Sprintf("0x%016x", guid))
	}
	if number, err := parseNumber(r.text("PortNumber"), 8); err == nil && (number != 0 || scope == "PORT") {
		values.Count("port", number)
	}
	return values
}
