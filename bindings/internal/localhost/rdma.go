package localhost

import (
	"os"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
)

func (b binding) rdmaModule() *engine.Module {
	link := engine.P("link", "HostLink|string", `a link, or its name, such as "mlx5_0/1"`)
	device := engine.P("device?", "string", "only this one")
	options := engine.P("options?", "table", "",
		engine.P("sysfs?", "boolean", "use sysfs and not netlink, now and when these links are read later"))
	sample := resultOrFailure("sample", "Sample|nil", "a counter whose file cannot be read is absent")
	const owner = "`pid`, `command` (nil once the process has exited) and `kernel` " +
		"(true if the command is a kernel module)"

	return &engine.Module{
		Name: "rdma",
		Summary: "Reads this host's RDMA devices, on InfiniBand or RoCE, from netlink and sysfs. " +
			"It needs no root, and changes nothing.",
		Types: []*engine.Type{hostLinkType()},
		Funcs: []engine.Func{{
			Name:    "devices",
			Summary: "Names the devices without opening any.",
			Params:  bind.Params{options},
			Results: resultOrFailure("names", "string[]|nil", "nil if there is none"),
			Example: `print(table.concat(assert(rdma.devices()), " "))`,
			Run:     b.devices,
		}, {
			Name:    "links",
			Summary: "Lists the ports. Among all devices, one that fails becomes an `unchecked` record.",
			Params: bind.Params{
				engine.P("name?", "string", "only this DEVICE or DEVICE/PORT; no other device is opened"),
				options,
			},
			Results: resultOrFailure("links", "HostLink[]|nil", ""),
			Example: `for _, link in ipairs(assert(rdma.links())) do print(link, link.state, link.rate) end`,
			Run:     b.links,
		}, b.sweepFunc(), packFunc, unpackFunc, {
			Name: "counters",
			Summary: "Reads the driver's own counters, such as retries and buffer drops: from netlink, " +
				"or else from sysfs's hw_counters.",
			Params:  bind.Params{link},
			Results: sample,
			Example: `print(rdma.counters("mlx5_0/1").out_of_buffer)`,
			Run:     b.onLink(driverCounters),
		}, {
			Name: "port_counters",
			Summary: "Reads the standard error and traffic counters from sysfs, under the names that `pma` uses. " +
				"Error counters saturate at their narrow widths.",
			Params:  bind.Params{link},
			Results: sample,
			Example: `print(rdma.port_counters("mlx5_0/1"):bytes("PortXmitData") .. " bytes")`,
			Run:     b.onLink(portCounters),
		}, {
			Name:    "netdevs",
			Summary: "Lists the network devices whose cables a RoCE link uses, through any VLANs and bonds.",
			Params:  bind.Params{link},
			Results: resultOrFailure("names", "string[]|nil", "none on InfiniBand"),
			Example: `print(rdma.netdevs("mlx5_1/1")[1])`,
			Run:     b.onLink(netdevs),
		}, {
			Name:    "net_counters",
			Summary: "Reads what `ethtool -S` shows of a RoCE link's network device, such as pauses and physical errors.",
			Params:  bind.Params{link, engine.P("netdev?", "string", "which one, if it has several")},
			Results: resultOrFailure("sample", "Sample|nil", ""),
			Example: `print(rdma.net_counters("mlx5_1/1").rx_prio3_pause_duration)`,
			Run:     b.onLink(netCounters),
		}, {
			Name:    "adapter",
			Summary: "Describes the hardware behind a link.",
			Params:  bind.Params{link},
			Results: resultOrFailure("adapter", "table|nil", "where known, `firmware`, `board`, `pcie_speed` (GT/s) and `pcie_width`. "+
				"`best_pcie_speed` and `best_pcie_width` are what the card can do, and `slot_pcie_speed` and `slot_pcie_width` what it can do in its slot. "+
				"It also has the booleans `virtual`, `manages_nvswitch`, `sends_smps` and `netdev_enabled`"),
			Example: `print(rdma.adapter("mlx5_0/1").firmware)`,
			Run:     b.onLink(adapter),
		}, {
			Name: "qp_counters",
			Summary: "Lists the counter sets that queue pairs are bound to. " +
				"A link that fails becomes an `unchecked` record.",
			Params: bind.Params{engine.P("link?", "HostLink|string", "only this link or device")},
			Results: resultOrFailure("sets", "table[]|nil",
				"each has `device`, `port`, `id`, `qp_type`, `lqpns`, `counters` (a Sample), "+owner),
			Example: `for _, set in ipairs(assert(rdma.qp_counters())) do ` +
				`print(set.command, set.counters.local_ack_timeout_err) end`,
			Run: b.qpCounters,
		}, {
			Name:    "qp_mode",
			Summary: "Says whether new queue pairs get counters by themselves.",
			Params:  bind.Params{link},
			Results: resultOrFailure("mode", "table|nil", "the booleans `auto`, `by_type` and `by_pid`"),
			Example: `print(rdma.qp_mode("mlx5_0/1").auto)`,
			Run:     b.onLink(qpMode),
		}, {
			Name:    "optional_counters",
			Summary: "Lists the counters that count only while switched on.",
			Params:  bind.Params{link},
			Results: resultOrFailure("counters", "table[]|nil", "each has `name` and `enabled`"),
			Example: `for _, counter in ipairs(assert(rdma.optional_counters("mlx5_1/1"))) do ` +
				`print(counter.name, counter.enabled) end`,
			Run: b.onLink(optionalCounters),
		}, {
			Name:    "mr_counters",
			Summary: "Lists the memory regions. Only those with on-demand paging have any counter.",
			Params:  bind.Params{device},
			Results: resultOrFailure("regions", "table[]|nil", "each has `device`, `id` and `counters` (a Sample)"),
			Example: `for _, region in ipairs(assert(rdma.mr_counters())) do ` +
				`print(region.id, region.counters.page_faults) end`,
			Run: b.onDevices(appendRegions),
		}, {
			Name:    "qps",
			Summary: "Lists the queue pairs with their owners, whether or not they have counters.",
			Params:  bind.Params{device},
			Results: resultOrFailure("qps", "table[]|nil",
				"each has `device`, `port`, `lqpn`, `qp_type`, `state`, "+owner),
			Example: `for _, qp in ipairs(assert(rdma.qps())) do print(qp.command, qp.lqpn, qp.state) end`,
			Run:     b.onDevices(appendQPs),
		}, {
			Name:    "host",
			Summary: "Identifies this host and this boot, so that you can tell whether saved counters can be compared with the present ones.",
			Results: resultOrFailure("host", "table|nil",
				"its `name`; `source` (hardware, a scenario, or the folder given to --sysfs) and `boot_id`, "+
					"which changes at each boot and is nil if unknown"),
			Example: `print(rdma.host().source)`,
			Run:     b.identity,
		}},
	}
}

func (b binding) identity(c engine.Call) bind.Results {
	source, boot, err := b.current().Identity()
	if err != nil {
		return fail(c, err)
	}
	name, _ := os.Hostname() // one that is not known is nil
	return engine.Return(bind.Table(c,
		bind.Named("name", bind.Optional(name)),
		bind.Named("source", bind.String(source)),
		bind.Named("boot_id", bind.Optional(boot)),
	))
}
