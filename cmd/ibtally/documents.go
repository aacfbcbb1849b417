package main

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"

	"github.com/ibtally/ibtally/bindings"
)

// documents are the help topics that print a whole generated file.
var documents map[string]func(*app) string

func init() {
	documents = map[string]func(*app) string{
		"api":      func(a *app) string { return apiIntroduction + a.engine.Reference(seldomNeeded) },
		"stubs":    func(a *app) string { return a.engine.Stubs() },
		"man":      (*app).manPage,
		"counters": func(*app) string { return countersPage() },
	}
}

//go:embed templates/api.md
var apiIntroduction string

// seldomNeeded is what the bundled scripts need, and a site's hardly ever. The reference leaves it to help.
var seldomNeeded = strings.Fields(`
	options.anew options.follow options.having options.module_age options.patient options.phy_optional options.report
	options.turns options.times options.far filter.all_shards
	fabric.where fabric.stats fabric.manager Fabric:digest Fabric:recheck Fabric:verify Fabric:save_cache
	pma.capabilities Sample:bits Sample:format
	Sweep:again Sweep:report Sweep:row_failures Sweep:merge Sweep:switch_sum Sweep.cost Sweep.moved
	smp.part Routes:faults Routes:onward Routes:tables Routes:audit Outage:loss Outage:reaches
	history.earlier history.encode history.decode rdma.pack rdma.unpack rdma.optional_counters
	sql.define state.is_file state.encode state.decode sqlite.list Database:add_ports Database:fill_blob
	acks.ended acks.survey out.counters out.log out.view out.watch out.redirect out.discard out.reuse
	term.cut term.fit term.ask_secret process.self process.background process.collect process.stream_all html.publish
	html.offer Fabric:count Fabric:columns Sweep:columns Sweep:shelve
	sim.set_register sim.set_hardware_register sim.mishandle sim.host_without_netlink test.full_disk test.set_clock
	Finding.own_evidence Reading.more Reading.values`)

var numbered = regexp.MustCompile(`^(.*(?:[Ll]ane|fec_bin|SL|ECN|VL\D+))(\d+)$`)

var laterPriority = regexp.MustCompile(`_prio[1-7]_`)

func countersPage() string {
	var page strings.Builder
	page.WriteString(`# Counters and what they mean

Written by ` + "`ibtally help counters`; `ibtally help NAME`" + ` explains one. PMA counters stick at their maximum rather than wrap, and
ibtally then calls them saturated. Data counters count 4-byte words, whatever the link's width. Of a numbered series,
only the first is listed.

| Counter | Unit | Meaning | What to do |
|---|---|---|---|
`)
	for _, info := range bindings.Counters() {
		name := "`" + info.Name + "`"
		if laterPriority.MatchString(info.Name) {
			continue
		}
		if match := numbered.FindStringSubmatch(info.Name); match != nil && match[2] != "0" {
			continue
		} else if match != nil {
			name += ", ..."
		}
		fmt.Fprintf(&page, "| %s | %s | %s | %s |\n", name, info.Unit, info.Meaning, info.Advice)
	}
	return page.String()
}
