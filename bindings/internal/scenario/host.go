package scenario

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/rdma"
	"github.com/ibtally/ibtally/hw/rdma/nldev"
	"github.com/ibtally/ibtally/hw/sim"
	lua "github.com/yuin/gopher-lua"
)

// hostEvents happen to the simulated local host.
var hostEvents = []event{hostPort, hostRise, hostProcess, hostFile, hostRemove, hostWithoutNetlink, hostReboot, acm}

var linkOption = engine.P("link?", "string", "mlx5_0/1 by default")

// hostLink reads DEVICE/PORT. A device alone means its first port.
func (c call) hostLink(name string) (device string, port int) {
	device, port, err := rdma.SplitName(cmp.Or(c.text(name), "mlx5_0/1"))
	c.Check(err)
	if port < 0 {
		port = 1
	}
	return device, port
}

// hostRates reads a table of rates. A driver may call a counter anything that can name a file in sysfs.
func (c call) hostRates(name string) map[string]float64 {
	rates := map[string]float64{}
	counters, isSet := c.options.Get(name).(*lua.LTable)
	if !isSet {
		return rates
	}
	counters.ForEach(func(key, value lua.LValue) {
		rate, validRate := perSecond(value)
		validName := key.Type() == lua.LTString && !strings.ContainsAny(key.String(), "/.")
		if !validRate || !validName {
			c.Raise("%s needs names and rates of 0 or more, as in { out_of_buffer = 5 }", name)
		}
		rates[key.String()] = rate
	})
	return rates
}

var hostPort = event{
	name: "host_port",
	summary: "Adds or changes a port of the local host. The host starts with mlx5_0/1, " +
		"which is the first adapter's port in the fabric and shares its state and counters.",
	options: bind.Params{
		linkOption,
		engine.P("link_layer?", "string", "InfiniBand or Ethernet"),
		engine.P("state?", "string", "Down, Initialize, Armed or Active").Of(bind.PortStates),
		engine.P("rate?", "string", "as sysfs words it"),
	},
	example: `link = "mlx5_1/1", link_layer = "Ethernet", rate = "100 Gb/sec (4X EDR)"`,
	change:  setHostPort,
}

// portStates are in the order of their codes, which start at 1.
var portStates = []string{"Down", "Initialize", "Armed", "Active"}

func setHostPort(c call, s *sim.Sim) sim.Change {
	device, port := c.hostLink("link")
	linkLayer := c.choice("link_layer", "InfiniBand", "Ethernet")
	state := c.choice("state", portStates...)
	return s.SetHostPort(device, port, sim.HostPort{
		LinkLayer: linkLayer,
		Rate:      c.text("rate"),
		State:     1 + slices.Index(portStates, state), // 0 if it is not set
	})
}

var hostRise = event{
	name:    "host_rise",
	summary: "Makes a host port's hardware counters rise at steady rates.",
	options: bind.Params{linkOption, engine.P("counters?", "table", "names and counts each second"),
		engine.P("ethernet?", "table", "the same for the statistics of its network device")},
	example: `counters = { out_of_buffer = 5 }`,
	change:  riseHostCounters,
}

func riseHostCounters(c call, s *sim.Sim) sim.Change {
	device, port := c.hostLink("link")
	change, err := s.HostRise(device, port, c.hostRates("counters"))
	c.Check(err)
	ethernet, err := s.HostNetRise(device, port, c.hostRates("ethernet"))
	c.Check(err)
	return sim.Together(change, ethernet)
}

var hostProcess = event{
	name: "host_process",
	summary: "Runs a process whose queue pairs have counters of their own. " +
		"With `page_faults` among them, so has its memory region.",
	options: bind.Params{
		linkOption,
		engine.P("pid?", "integer", "without one it is a kernel module"),
		engine.P("command?", "string", "without one the process has exited"),
		engine.P("qp_type?", "string", "RC by default"),
		engine.P("qps?", "integer", "how many queue pairs; 1 by default"),
		engine.P("counters?", "table", "names and counts each second"),
	},
	example: `pid = 4242, command = "train", counters = { local_ack_timeout_err = 3 }`,
	change:  startProcess,
}

func startProcess(c call, s *sim.Sim) sim.Change {
	const maxPID = 1 << 22 // Linux's limit
	device, port := c.hostLink("link")
	qpType := cmp.Or(c.choice("qp_type", nldev.QPTypes...), "RC")
	change, err := s.HostProcess(device, port, sim.Process{
		PID:     uint32(c.integer("pid", 0, 1, maxPID)),
		Command: c.text("command"),
		Kernel:  !c.options.Has("pid"),
		QPType:  uint8(slices.Index(nldev.QPTypes, qpType)),
		QPs:     c.integer("qps", 1, 1, 1000),
		Rates:   c.hostRates("counters"),
	})
	c.Check(err)
	return change
}

var hostFile = event{
	name:    "host_file",
	summary: "Overrides a file of the host's sysfs.",
	options: bind.Params{
		engine.P("path", "string", "under /sys/class/infiniband"),
		engine.P("text?", "string", ""),
		engine.P("missing?", "boolean", "remove the file or folder"),
		engine.P("unreadable?", "boolean", "reading fails with EINVAL"),
	},
	example: `path = "mlx5_0/ports/1/counters/symbol_error", text = "N/A (no PMA)"`,
	change:  overrideFile,
}

func overrideFile(c call, s *sim.Sim) sim.Change {
	change, err := s.SetHostFile(c.text("path"), sim.HostFile{
		Text:       c.text("text"),
		Missing:    c.options.Flag("missing"),
		Unreadable: c.options.Flag("unreadable"),
	})
	c.Check(err)
	return change
}

var hostRemove = event{
	name:    "host_remove",
	summary: "Makes one of the host's devices vanish.",
	options: bind.Params{engine.P("device", "string", "")},
	example: `device = "mlx5_0", at = 2`,
	change:  removeDevice,
}

func removeDevice(c call, s *sim.Sim) sim.Change {
	change, err := s.RemoveHostDevice(c.text("device"))
	c.Check(err)
	return change
}

var hostWithoutNetlink = event{
	name:    "host_without_netlink",
	summary: "Leaves the host with sysfs alone, as in some containers.",
	example: `at = 0`,
	change: func(_ call, s *sim.Sim) sim.Change {
		return s.StopNetlink()
	},
}

var hostReboot = event{
	name:    "host_reboot",
	summary: "Restarts the host: it gets a new boot ID, and its counters start again.",
	example: `at = 2`,
	change: func(_ call, s *sim.Sim) sim.Change {
		return s.RebootHost()
	},
}

var acm = event{
	name: "acm",
	summary: "Sets the load and health of the host's ibacm, " +
		"whose two endpoints are compute (192.0.2.1) and storage (198.51.100.1).",
	options: bind.Params{
		engine.P("requests?", "integer", "requests each second; 0 by default"),
		engine.P("hits?", "number", "the share that its caches answer; 0.9 by default"),
		engine.P("fault?", "string", "absent, silent, short or oversized"),
	},
	example: `requests = 40, hits = 0.9`,
	change:  setACM,
}

func setACM(c call, s *sim.Sim) sim.Change {
	return s.SetACM(sim.ACM{
		Fault:    c.choice("fault", sim.ACMFaults...),
		Requests: float64(c.integer("requests", 0, 0, 1e9)),
		Hits:     c.share("hits", 0.9),
	})
}
