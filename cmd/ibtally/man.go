package main

import (
	"fmt"
	"strings"

	"github.com/ibtally/ibtally/engine"
)

var environment = [][2]string{
	{"IBTALLY_FABRIC", "The default for --fabric."},
	{"IBTALLY_PATH", "Folders of site scripts and libraries, searched before ~/.config/ibtally/scripts and /etc/ibtally/scripts."},
	{"IBTALLY_M_KEY", "The default for --m-key. No command that ibtally starts gets it."},
	{"IBTALLY_HISTORY", "The default for --history."},
	{"IBTALLY_TOPOLOGY", "The default for --topology."},
	{"IBTALLY_STATE_DIR", "Where the memory and other state are kept, instead of /var/lib/ibtally or ~/.local/state/ibtally."},
	{"IBTALLY_ACKS", "The file of acknowledgements, instead of /etc/ibtally/acks."},
	{"IBTALLY_ETC", "The folder that stands for /etc."},
	{"IBTALLY_VIRTUAL_TIME", "If 1, waits on a simulated fabric take no time."},
	{"IBTALLY_VIRTUAL_START", "The local time at which such a clock starts, as in 2026-01-05 02:30, instead of now."},
	{"IBSIM_SOCKNAME, SIM_HOST", "Which ibsim to use, and the node to attach to."},
	{"NO_COLOR", "If set, there is no colour."},
}

// roff escapes text for a man page.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "\n", "\n\\&").Replace(text) + "\n"
}

func (a *app) manPage() string {
	var page strings.Builder
	item := func(term, text string) { page.WriteString(".TP\n.B " + roff(term) + roff(text)) }
	flags := func(list []engine.Flag) {
		for _, f := range list {
			item(a.engine.Synopsis(f), f.Explanation())
		}
	}
	describe := func(name string, h engine.Header) {
		fmt.Fprintf(&page, ".SS %s\n%s", name, roff(h.Summary+"."))
		if verbatim := strings.TrimSpace(h.Description + "\n" + strings.Join(h.Examples, "\n")); verbatim != "" {
			page.WriteString(".PP\n.nf\n" + roff(verbatim) + ".fi\n")
		}
		flags(h.Flags)
	}
	// Hyphenation and justification would break up commands.
	page.WriteString(".TH IBTALLY 1\n.nr HY 0\n.nh\n.ds AD l\n.ad l\n")
	page.WriteString(".SH NAME\nibtally \\- counter diagnostics for InfiniBand fabrics and RDMA hosts\n.SH SYNOPSIS\n.nf\n" +
		roff("ibtally [OPTIONS] SCRIPT [ARGS]\nibtally [OPTIONS] -e CODE\nibtally [OPTIONS]") + ".fi\n.SH DESCRIPTION\n" +
		roff("ibtally runs a bundled Lua script, a site's own, or a REPL, against port counters. It resets no counter unless asked to. "+
			"Start with `ibtally doctor` and `ibtally health`, or try it without hardware: `ibtally --fabric demo health`.") +
		".SH OPTIONS\nThese stand before or after the script's name.\n")
	flags(globalFlags)
	page.WriteString(".SH SCRIPTS\n")
	bundled := engine.Engine{Modules: a.engine.Modules, Bundled: a.engine.Bundled}
	for _, entry := range bundled.List() {
		if s, err := bundled.Find(entry.Name); err == nil {
			describe(s.Name, s.Header)
		}
	}
	page.WriteString(".SH COMMANDS\n")
	for _, c := range commands() {
		describe(c.name, c.header)
	}
	page.WriteString(".SH EXIT STATUS\n.nf\n" + roff(strings.Trim(strings.TrimPrefix(exitStatuses, "Exit status:"), "\n")) + ".fi\n.SH ENVIRONMENT\n")
	for _, variable := range environment {
		item(variable[0], variable[1])
	}
	return page.String() + ".SH SEE ALSO\n" + roff("`ibtally help api` prints the Lua reference, and `ibtally help counters` what each counter means.")
}
