// Package ibdiagnet reads the db_csv file that NVIDIA's ibdiagnet writes: a topology, and two readings of its counters.
// It never reads the columns that hold keys.
package ibdiagnet

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/sitefile"
)

// Dump is one run of ibdiagnet.
type Dump struct {
	Time   time.Time
	Fabric *fabric.Fabric
	// Before and After lie Pause apart. Before is nil without PM_DELTA, and both are without PM_INFO.
	Before, After *reading.Sweep
	// Uncounted stands in for After if that is nil. It has firmware, modules and managers, and no counter.
	Uncounted    *reading.Sweep
	Pause        time.Duration
	PauseAssumed bool
	Warnings     []string // what the dump lacks, and which files beside it are from other runs
}

var firstSection = regexp.MustCompile(`(?m)^\s*START_[A-Z_]+[,;]*\s*$`)

// Is reports whether the start of a file looks like a dump.
func Is(start []byte) bool {
	text, err := sitefile.Decode("", start)
	return err == nil && firstSection.MatchString(text)
}

var sectionNames = []string{"RUN_INFO", "NODES", "PORTS", "LINKS", "SWITCHES", "PORT_HIERARCHY_INFO", "PM_INFO", "PM_DELTA",
	"NODES_INFO", "TEMP_SENSING", "CABLE_INFO", "PHY_DB16", "FANS_SPEED", "POWER_SUPPLIES", "GENERAL_INFO_SMP", "SM_INFO"}

// Parse reads a dump. Beside says what else its folder holds. Its errors are *sitefile.Error.
func Parse(file string, data []byte, beside Surroundings) (*Dump, error) {
	text, err := sitefile.Decode(file, data)
	if err != nil {
		return nil, err
	}
	sections, cut, err := split(file, text, sectionNames)
	if err != nil {
		return nil, err
	}
	if err := checkTopologyIsWhole(file, text, sections); err != nil {
		return nil, err
	}

	p := &parser{fabric: &fabric.Fabric{Saved: true}}
	d := &Dump{Fabric: p.fabric}
	if cut != nil {
		d.warn("%s:%d: the dump is cut short inside %s; what comes before is read", file, cut.lastLine(), cut.name)
	}
	var run runInfo
	for _, step := range []struct {
		name    string
		columns []string
		read    func(*row)
	}{
		{"RUN_INFO", nil, run.read},
		{"NODES", nodeColumns, p.readNode},
		{"PORTS", portColumns, p.readPort},
		{"LINKS", linkColumns, p.readLink},
		{"SWITCHES", []string{"NodeGUID"}, p.readSwitch},
		{"PORT_HIERARCHY_INFO", []string{"NodeGUID", "PortNum"}, p.readLabel},
	} {
		if sections[step.name] == nil {
			continue
		}
		if err := sections[step.name].each(step.columns, step.read); err != nil {
			return nil, err
		}
	}
	if len(p.fabric.Nodes) == 0 {
		return nil, sitefile.Errorf(file, sections["NODES"].start, "NODES is empty: ibdiagnet found no fabric, so see its log")
	}
	d.date(file, run, beside)
	if err := d.addCounters(file, p, sections); err != nil {
		return nil, err
	}
	p.finishTopology()
	latest := d.After
	if latest == nil {
		d.Uncounted = p.sweepWithoutCounters(d.Time)
		latest = d.Uncounted
	}
	d.addPHY(latest, sections, run, beside)
	if managers := sections["SM_INFO"]; managers != nil {
		d.addManagers(latest, p, managers)
	}
	if d.After != nil {
		d.addHardware(sections)
	}
	d.addErrors(file, sections)
	return d, nil
}

func (d *Dump) warn(format string, args ...any) {
	d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
}

// checkTopologyIsWhole refuses a part of a topology, in which every missing row would look like a missing cable.
func checkTopologyIsWhole(file, text string, sections map[string]*section) error {
	for _, name := range []string{"NODES", "PORTS", "LINKS"} {
		switch s := sections[name]; {
		case s == nil:
			last := strings.Count(strings.TrimRight(text, "\n"), "\n") + 1
			return sitefile.Errorf(file, last, "the dump ends without a %s section, so it has no topology: copy the whole file again", name)
		case s.cut:
			return sitefile.Errorf(file, s.lastLine(), "the dump is cut short inside %s, so it has no topology: copy the whole file again", name)
		}
	}
	return nil
}

func (d *Dump) addCounters(file string, p *parser, sections map[string]*section) error {
	var rows [2]map[*fabric.Port]counterRow
	for i, name := range []string{"PM_INFO", "PM_DELTA"} {
		if sections[name] == nil {
			continue
		}
		var err error
		if rows[i], err = p.readCounters(sections[name]); err != nil {
			return err
		}
	}
	totals, rises := rows[0], rows[1]
	if len(totals) == 0 {
		d.warn("%s: the dump has no PM_INFO, so it holds a topology and no counters", file)
		return nil
	}
	d.Before, d.After = p.sweeps(totals, rises, d.Time, d.Pause)
	if len(rises) == 0 {
		d.warn("%s: the dump has no PM_DELTA, so it holds totals and not what was rising", file)
		d.Before = nil
	}
	return nil
}
