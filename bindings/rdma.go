package bindings

import (
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/rdma"
	lua "github.com/yuin/gopher-lua"
)

func (s *Session) rdmaModule() *engine.Module {
	link := p("link", "HostLink|string", `a link, or its name, such as "mlx5_0/1"`)
	device := p("device?", "string", "only this one")
	source := p("options?", "table", "", p("sysfs?", "boolean", "leave netlink alone, also when these links are read later"))
	sample := params{p("sample", "Sample|nil", "a file that cannot be read leaves one counter absent"), failure}
	const owner = "`pid`, `command` (nil once the process has exited) and `kernel` (true if the command is a kernel module)"
	read := func(from func(*rdma.Host, rdma.Link) (*counter.Sample, error)) func(call) results {
		return s.onLink(func(c call, host *rdma.Host, l *hostLinkObject) (lua.LValue, error) {
			sample, err := from(host, l.Link)
			return c.Wrap(&sampleObject{Sample: sample, subject: l}), err
		})
	}
	return &engine.Module{
		Name: "rdma", Summary: "Reads this host's RDMA devices, on InfiniBand or RoCE, from netlink and sysfs. It needs no root, and changes nothing.",
		Types: []*engine.Type{hostLinkType()},
		Funcs: []engine.Func{{
			Name: "devices", Summary: "Names the devices without opening any.", Params: params{source},
			Results: params{p("names", "string[]|nil", "nil if there is none"), failure}, Example: `print(table.concat(assert(rdma.devices()), " "))`,
			Run: func(c call) results {
				_, devices, err := s.hostDevices("", c.Options(1).Flag("sysfs"))
				if err != nil {
					return failHost(c, err)
				}
				return ret(engine.List(c, devices, func(d rdma.Device) lua.LValue { return str(d.Name) }))
			},
		}, {
			Name: "links", Summary: "Lists the ports. Among all devices, one that fails becomes an `unchecked` record.",
			Params:  params{p("name?", "string", "only this DEVICE or DEVICE/PORT; no other device is opened"), source},
			Results: params{p("links", "HostLink[]|nil", ""), failure}, Example: `for _, link in ipairs(assert(rdma.links())) do print(link, link.state, link.rate) end`,
			Run: func(c call) results {
				_, links, err := s.hostLinks(c, c.Arg(1), c.Options(2).Flag("sysfs"))
				if err != nil {
					return failHost(c, err)
				}
				return ret(engine.List(c, links, func(l rdma.Link) lua.LValue { return c.Wrap(&hostLinkObject{l}) }))
			},
		}, {
			Name: "counters", Summary: "Reads the driver's own counters, such as retries and buffer drops: from netlink, or else from sysfs's hw_counters.",
			Params: params{link}, Results: sample, Example: `print(rdma.counters("mlx5_0/1").out_of_buffer)`, Run: read((*rdma.Host).Counters),
		}, {
			Name: "port_counters", Summary: "Reads the standard error and traffic counters from sysfs, under the names that `pma` uses. Error counters saturate at their narrow widths.",
			Params: params{link}, Results: sample, Example: `print(rdma.port_counters("mlx5_0/1").PortXmitData * 4 .. " bytes")`, Run: read((*rdma.Host).PortCounters),
		}, {
			Name: "qp_counters", Summary: "Lists the counter sets that queue pairs are bound to. A link that fails becomes an `unchecked` record.",
			Params:  params{p("link?", "HostLink|string", "only this link or device")},
			Results: params{p("sets", "table[]|nil", "each has `device`, `port`, `id`, `qp_type`, `lqpns`, `counters` (a Sample), "+owner), failure},
			Example: `for _, set in ipairs(assert(rdma.qp_counters())) do print(set.command, set.counters.local_ack_timeout_err) end`, Run: s.qpCounters,
		}, {
			Name: "qp_mode", Summary: "Says whether new queue pairs get counters by themselves.", Params: params{link},
			Results: params{p("mode", "table|nil", "the booleans `auto`, `by_type` and `by_pid`"), failure}, Example: `print(rdma.qp_mode("mlx5_0/1").auto)`,
			Run: s.onLink(func(c call, host *rdma.Host, l *hostLinkObject) (lua.LValue, error) {
				mode, err := host.QPMode(l.Link)
				return table(c, entry{"auto", lua.LBool(mode.Auto)}, entry{"by_type", lua.LBool(mode.ByType)}, entry{"by_pid", lua.LBool(mode.ByPID)}), err
			}),
		}, {
			Name: "optional_counters", Summary: "Lists the counters that count only while switched on.", Params: params{link},
			Results: params{p("counters", "table[]|nil", "each has `name` and `enabled`"), failure},
			Example: `for _, counter in ipairs(assert(rdma.optional_counters("mlx5_1/1"))) do print(counter.name, counter.enabled) end`,
			Run: s.onLink(func(c call, host *rdma.Host, l *hostLinkObject) (lua.LValue, error) {
				list, err := host.OptionalCounters(l.Link)
				return engine.List(c, list, func(o rdma.Optional) lua.LValue {
					return table(c, entry{"name", str(o.Name)}, entry{"enabled", lua.LBool(o.Enabled)})
				}), err
			}),
		}, {
			Name: "mr_counters", Summary: "Lists the memory regions. Only those with on-demand paging have any counter.", Params: params{device},
			Results: params{p("regions", "table[]|nil", "each has `device`, `id` and `counters` (a Sample)"), failure},
			Example: `for _, region in ipairs(assert(rdma.mr_counters())) do print(region.id, region.counters.page_faults) end`,
			Run: func(c call) results {
				return eachDevice(s, c, (*rdma.Host).MRs, func(d rdma.Device, mr rdma.MR) lua.LValue {
					return table(c, entry{"device", str(d.Name)}, entry{"id", num(mr.Number)}, entry{"counters", c.Wrap(&sampleObject{Sample: mr.Counters})})
				})
			},
		}, {
			Name: "qps", Summary: "Lists the queue pairs with their owners, whether or not they have counters.", Params: params{device},
			Results: params{p("qps", "table[]|nil", "each has `device`, `port`, `lqpn`, `qp_type`, `state`, "+owner), failure},
			Example: `for _, qp in ipairs(assert(rdma.qps())) do print(qp.command, qp.lqpn, qp.state) end`,
			Run: func(c call) results {
				return eachDevice(s, c, (*rdma.Host).QPs, func(d rdma.Device, qp rdma.QP) lua.LValue {
					return owned(qp.Owner, table(c, entry{"device", str(d.Name)}, entry{"port", nonzero(qp.Port)}, entry{"lqpn", num(qp.LQPN)},
						entry{"qp_type", optional(qp.Type)}, entry{"state", optional(qp.State)}))
				})
			},
		}, {
			Name: "host", Summary: "Says whose counters these are, so that saved ones are compared only with their like.",
			Results: params{p("host", "table|nil", "`source` (hardware, a scenario, or the folder given to --sysfs) and `boot_id`, which changes at each boot and is nil if unknown"), failure},
			Example: `print(rdma.host().source)`,
			Run: func(c call) results {
				if err := s.needHost(); err != nil {
					return failHost(c, err)
				}
				source, boot := s.hostIdentity()
				return ret(table(c, entry{"source", str(source)}, entry{"boot_id", optional(boot)}))
			},
		}},
	}
}

func owned(o rdma.Owner, t *lua.LTable) lua.LValue {
	t.RawSetString("pid", nonzero(o.PID))
	t.RawSetString("command", optional(o.Command))
	t.RawSetString("kernel", lua.LBool(o.Kernel))
	return t
}

func (s *Session) qpCounters(c call) results {
	host, links, err := s.hostLinks(c, c.Arg(1), false)
	if err != nil {
		return failHost(c, err)
	}
	list := c.L.CreateTable(0, 0)
	for _, l := range links {
		link := &hostLinkObject{l}
		sets, err := host.QPCounters(l)
		if errors.Is(err, rdma.ErrNoNetlink) || err != nil && len(links) == 1 {
			return c.Fail(hostError(c, link, "link", err))
		} else if err != nil {
			c.Report(hostError(c, link, "link", err))
			continue
		}
		for _, set := range sets {
			list.Append(owned(set.Owner, table(c, entry{"device", str(l.Device)}, entry{"port", num(l.Number)}, entry{"id", num(set.ID)},
				entry{"qp_type", optional(set.QPType)}, entry{"lqpns", engine.List(c, set.LQPNs, num[uint32])},
				entry{"counters", c.Wrap(&sampleObject{Sample: set.Counters, subject: link})})))
		}
	}
	return ret(list)
}

// eachDevice lists one kind of resource on the device that argument 1 names, or on all.
func eachDevice[T any](s *Session, c call, read func(*rdma.Host, rdma.Device) ([]T, error), convert func(rdma.Device, T) lua.LValue) results {
	host, devices, err := s.hostDevices(c.Text(1), false)
	if err != nil {
		return failHost(c, err)
	}
	list := c.L.CreateTable(0, 0)
	for _, d := range devices {
		items, err := read(host, d)
		if errors.Is(err, rdma.ErrNoNetlink) {
			return failHost(c, err)
		} else if err != nil {
			c.Report(hostError(c, nil, "", fmt.Errorf("%s: %w", d.Name, err)))
			continue
		}
		for _, item := range items {
			list.Append(convert(d, item))
		}
	}
	return ret(list)
}
