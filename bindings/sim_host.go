package bindings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/rdma"
	"github.com/ibtally/ibtally/hw/rdma/nldev"
	"github.com/ibtally/ibtally/hw/sim"
	lua "github.com/yuin/gopher-lua"
)

func simLink(c call, o engine.Table) (device string, port int) {
	device, port, err := rdma.SplitName(cmp.Or(o.Text("link"), "mlx5_0/1"))
	c.Check(err)
	if port < 0 {
		port = 1
	}
	return device, port
}

func simRates(c call, o engine.Table) map[string]float64 {
	rates := map[string]float64{}
	if counters, ok := o.Get("counters").(*lua.LTable); ok {
		counters.ForEach(func(name, v lua.LValue) {
			n, ok := v.(lua.LNumber)
			if !ok || !(n >= 0 && n < 1e18) || name.Type() != lua.LTString || strings.ContainsAny(name.String(), "/.") {
				c.Raise("counters needs names and rates of 0 or more, as in { out_of_buffer = 5 }")
			}
			rates[name.String()] = float64(n)
		})
	}
	return rates
}

// simChoice gives the place of an option's value among its choices, or -1 if it is not set.
func simChoice(c call, o engine.Table, name string, choices ...string) int {
	i := slices.Index(choices, o.Text(name))
	if o.Has(name) && i < 0 {
		c.Raise("%s must be one of %s, not %q", name, strings.Join(choices, ", "), o.Text(name))
	}
	return i
}

func (s *Session) simHostFuncs() []engine.Func {
	link := p("link?", "string", "mlx5_0/1 by default")
	checked := func(change func(call, engine.Table) (sim.Change, error)) func(call, engine.Table) sim.Change {
		return func(c call, o engine.Table) sim.Change {
			made, err := change(c, o)
			c.Check(err)
			return made
		}
	}
	return []engine.Func{
		s.event("host_port", "Adds or changes a port of the local host. The host starts with mlx5_0/1, which is the first adapter's port in the fabric and shares its state and counters.",
			`link = "mlx5_1/1", link_layer = "Ethernet", rate = "100 Gb/sec (4X EDR)"`, func(c call, o engine.Table) sim.Change {
				device, port := simLink(c, o)
				simChoice(c, o, "link_layer", "InfiniBand", "Ethernet")
				return s.lab(c).SetHostPort(device, port, sim.HostPort{LinkLayer: o.Text("link_layer"), Rate: o.Text("rate"),
					State: 1 + simChoice(c, o, "state", "Down", "Initialize", "Armed", "Active")})
			}, link, p("link_layer?", "string", "InfiniBand or Ethernet"), p("state?", "string", "Down, Initialize, Armed or Active"), p("rate?", "string", "as sysfs words it")),
		s.event("host_rise", "Makes a host port's hardware counters rise at steady rates.", `counters = { out_of_buffer = 5 }`,
			checked(func(c call, o engine.Table) (sim.Change, error) {
				device, port := simLink(c, o)
				return s.lab(c).HostRise(device, port, simRates(c, o))
			}), link, p("counters", "table", "names and counts each second")),
		s.event("host_process", "Runs a process whose queue pairs have counters of their own. With `page_faults` among them, so has its memory region.",
			`pid = 4242, command = "train", counters = { local_ack_timeout_err = 3 }`, checked(func(c call, o engine.Table) (sim.Change, error) {
				device, port := simLink(c, o)
				simChoice(c, o, "qp_type", nldev.QPTypes...)
				return s.lab(c).HostProcess(device, port, sim.Process{PID: uint32(within(c, o, "pid", 0, 1, 1<<22)), Command: o.Text("command"), Kernel: !o.Has("pid"),
					QPType: uint8(slices.Index(nldev.QPTypes, cmp.Or(o.Text("qp_type"), "RC"))), QPs: within(c, o, "qps", 1, 1, 1000), Rates: simRates(c, o)})
			}), link, p("pid?", "integer", "without one it is a kernel module"), p("command?", "string", "without one the process has exited"),
			p("qp_type?", "string", "RC"), p("qps?", "integer", "1"), p("counters?", "table", "names and counts each second")),
		s.event("host_file", "Overrides a file of the host's sysfs.", `path = "mlx5_0/ports/1/counters/symbol_error", text = "N/A (no PMA)"`,
			checked(func(c call, o engine.Table) (sim.Change, error) {
				return s.lab(c).SetHostFile(o.Text("path"), sim.HostFile{Text: o.Text("text"), Missing: o.Flag("missing"), Unreadable: o.Flag("unreadable")})
			}), p("path", "string", "under /sys/class/infiniband"), p("text?", "string", ""), p("missing?", "boolean", "remove the file or folder"), p("unreadable?", "boolean", "reading fails with EINVAL")),
		s.event("host_remove", "Makes one of the host's devices vanish.", `device = "mlx5_0", at = 2`,
			checked(func(c call, o engine.Table) (sim.Change, error) { return s.lab(c).RemoveHostDevice(o.Text("device")) }), p("device", "string", "")),
		s.event("host_without_netlink", "Leaves the host with sysfs alone, as in some containers.", `at = 0`, func(c call, _ engine.Table) sim.Change { return s.lab(c).StopNetlink() }),
		s.event("host_reboot", "Restarts the host: it gets a new boot ID, and its counters start again.", `at = 2`, func(c call, _ engine.Table) sim.Change { return s.lab(c).RebootHost() }),
		s.event("acm", "Sets the load and health of the host's ibacm, whose two endpoints are compute (192.0.2.1) and storage (198.51.100.1).", `requests = 40, hits = 0.9`,
			func(c call, o engine.Table) sim.Change {
				simChoice(c, o, "fault", sim.ACMFaults...)
				return s.lab(c).SetACM(sim.ACM{Fault: o.Text("fault"), Requests: float64(within(c, o, "requests", 0, 0, 1e9)), Hits: share(c, o, "hits", 0.9)})
			}, p("requests?", "integer", "each second; 0"), p("hits?", "number", "the share that its caches answer; 0.9"), p("fault?", "string", "absent, silent, short or oversized")),
	}
}
