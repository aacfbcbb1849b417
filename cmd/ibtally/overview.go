package main

import (
	"slices"
	"strings"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
)

// scriptGroups sorts the bundled scripts by the job that they do.
var scriptGroups = []struct {
	title string
	names []string
}{
	{"Find what is wrong", []string{"doctor", "health", "cables", "inspect", "links", "route", "report", "sql", "unstick"}},
	{"Follow traffic and jobs", []string{"top", "perfreport", "job"}},
	{"Watch over time", []string{"watch", "events", "ack", "repairs", "repaired", "retire", "metrics"}},
	{"Keep and compare", []string{"snapshot", "diff", "inventory"}},
	{"Check hosts", []string{"hostcheck", "rdmastat", "acmperf", "fleet"}},
	{"Stand in for infiniband-diags", []string{"queryerrors", "perfquery", "portwatch", "topology"}},
}

const overviewStart = `ibtally reads the counters of InfiniBand fabrics and RDMA hosts, and says which
cable is bad and what to do.

Usage: ibtally [OPTIONS] SCRIPT [ARGS]   a name or a path; each has --help
       ibtally [OPTIONS] -e CODE
       ibtally [OPTIONS]                 the REPL
Try:   ibtally --fabric demo health
`

const exitStatuses = `Exit status:
  0  everything was checked and nothing was found
  1  there are findings
  2  the command line, an input file or the script is wrong
  3  nothing was found, but something could not be checked
`

func (a *app) scriptsByGroup() (text string) {
	row := func(entry engine.Entry) string {
		return engine.HelpRow(entry.Name, record.Printable(entry.Summary, false))
	}
	rest := a.engine.List()
	for _, group := range scriptGroups {
		text += "\n" + group.title + ":\n"
		for _, name := range group.names {
			i := slices.IndexFunc(rest, func(entry engine.Entry) bool { return entry.Name == name })
			text += row(rest[i])
			rest = slices.Delete(rest, i, i+1)
		}
	}
	if len(rest) > 0 {
		text += "\nYour site's scripts:\n"
	}
	for _, entry := range rest {
		text += row(entry)
	}
	return text
}

func (a *app) overview() string {
	text := overviewStart + a.scriptsByGroup() + "\nCommands:\n"
	for _, c := range commands() {
		text += engine.HelpRow(c.name, c.header.Summary)
	}
	text += "\nGlobal options, before or after the script's name:\n" + a.engine.FlagHelp(globalFlags)

	var modules []string
	for _, m := range a.engine.Modules {
		modules = append(modules, m.Name)
	}
	topics := "`ibtally help TOPIC` explains " + strings.Join(a.engine.TopicNames(), ", ") +
		", a script, a counter, a function, a library such as ibtally.diagnosis, or a module: "
	return text + "\n" + engine.Wrap(topics+strings.Join(modules, ", ")+".", 80, 0) + "\n\n" + exitStatuses
}
