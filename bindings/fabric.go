package bindings

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/hostlist"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/pma"
	"github.com/ibtally/ibtally/hw/sitefile"
	"github.com/ibtally/ibtally/hw/snapshot"
	"github.com/ibtally/ibtally/hw/topofile"
	lua "github.com/yuin/gopher-lua"
)

const addressForms = "a LID, a GUID, a directed route such as \"0,1,3\", or a node's name; \"/N\" at the end chooses port N"

func (s *Session) fabricModule() *engine.Module {
	return &engine.Module{
		Name: "fabric", Summary: "Finds the nodes, ports and cables of the subnet.",
		Types: []*engine.Type{s.fabricType(), nodeType(), portType()},
		FlagTypes: []engine.FlagType{
			{Name: "hostlist", Placeholder: "HOSTLIST", Parse: func(text string) (func(call) lua.LValue, error) {
				hosts, err := hostlist.Expand(text)
				return func(c call) lua.LValue { return engine.List(c, hosts, str) }, err
			}},
			{Name: "port", Placeholder: "NODE/PORT", Parse: func(text string) (func(call) lua.LValue, error) {
				address, err := fabric.ParseAddress(text)
				return func(c call) lua.LValue {
					port, err := s.locate(c, address, true)
					c.Reject(err)
					return c.Wrap(port)
				}, err
			}},
		},
		Funcs: []engine.Func{{
			Name:    "discover",
			Summary: "Walks the fabric by directed route. It needs no subnet manager. What it cannot reach becomes `unchecked` records.",
			Results: params{p("fabric", "Fabric", "")}, Example: `print(#fabric.discover():nodes() .. " nodes")`,
			Run: func(c call) results { return ret(c.Wrap(s.discover(c).reportProblems(c))) },
		}, {
			Name:    "load",
			Summary: "Reads a saved topology: ibnetdiscover's text or cache, or a snapshot. A sweep of its ports checks that each LID still has the same owner.",
			Params:  params{p("file", "string", "")}, Results: params{p("fabric", "Fabric", "")}, Trusted: true,
			Example: "fabric.discover():save_cache(\"fabric.cache\")\nprint(fabric.load(\"fabric.cache\"))",
			Run: func(c call) results {
				f, err := loadTopology(c.Text(1))
				c.Reject(err)
				return ret(c.Wrap(s.newFabric(c, f)))
			},
		}, {
			Name: "locate", Summary: "Finds one port, without walking the whole fabric where it can. With no address it gives the local port.",
			Params: params{p("address?", "string|integer", addressForms), p("options?", "table", "",
				p("linked?", "boolean", "also learn the node's other ports and their peers"))},
			Results: params{p("port", "Port|nil", "port 0 of a switch, unless the address names another"), failure},
			Example: `print(fabric.locate("leaf01/3", { linked = true }).peer)`,
			Run: func(c call) results {
				port, err := s.locate(c, parseAddress(c, cmp.Or(c.Text(1), "0")), c.Options(2).Flag("linked"))
				if err != nil {
					return fail(c, nil, err)
				}
				return ret(c.Wrap(port))
			},
		}, {
			Name: "ports_of", Summary: "Lists the ports that have counters, node by node.",
			Params: params{p("nodes", "Node[]", "")}, Results: params{p("ports", "Port[]", "")},
			Example: `print(#fabric.ports_of(fabric.discover():nodes { type = "switch" }))`, Run: portsOf,
		}, {
			Name: "configure", Summary: "Sets how the fabric is reached. What the user set with global options stays as it is.",
			Params: params{p("options", "table", "",
				p("device?", "string", "the local adapter"), p("port?", "integer", "its port"), p("timeout?", "number", "seconds for each attempt"),
				p("smp_window?", "integer", "SMPs in flight"), p("m_key?", "string", "the M_Key"), p("pkey_index?", "integer", "the P_Key index of PMA and SA requests"),
				p("service_level?", "integer", "use this SL, and do not ask the SA"), p("sa_lid?", "integer", "where the SA is"),
				p("fdr10?", "boolean", "false skips the vendor's query that tells FDR10 from QDR"), p("node_name_map?", "string", "a file of GUIDs and names"),
				p("trace?", "boolean", "log every MAD"))},
			Example: `fabric.configure { timeout = 2 }`, Run: s.configure,
		}, {
			Name: "manager", Summary: "Tests that the subnet manager answers, by asking its SA about the local port.",
			Results: params{p("lid", "integer|nil", "the subnet manager's LID"), failure}, Example: `print(fabric.manager())`,
			Run: func(c call) results {
				local := s.mads(c).Local()
				s.forgetRoutes()
				_, failure, err := s.sa.NodeInfo(c.Context(), local.LID)
				if s.survive(c, err); failure != nil {
					return fail(c, nil, fmt.Errorf("the SA at LID %d: %w", local.SMLID, failure))
				}
				return ret(num(cmp.Or(s.access.SALID, local.SMLID)))
			},
		}, {
			Name: "device", Summary: "Opens the local port, and names it.",
			Results: params{p("device", "string", "such as mlx5_0"), p("port", "integer", "")}, Example: `print(fabric.device())`,
			Run: func(c call) results { return ret(str(s.mads(c).Local().Device), num(s.client.Local().Number)) },
		}, {
			Name: "source", Summary: "Says what kind of source the script is reading.",
			Results: params{p("kind", "string", "hardware, ibsim, scenario, topology or snapshot")}, Example: `print(fabric.source())`,
			Run: func(call) results { return ret(str(s.kind)) },
		}, {
			Name: "stats", Summary: "Counts the MADs that this process has sent.",
			Results: params{p("counts", "table", "sent, sets, timeouts, busy, redirects, dropped and failed")},
			Example: "fabric.discover()\nprint(fabric.stats().sent)",
			Run: func(c call) results {
				n := s.stats()
				return ret(table(c, entry{"sent", num(n.Sent)}, entry{"sets", num(n.Sets)}, entry{"timeouts", num(n.Timeouts)}, entry{"busy", num(n.Busy)},
					entry{"redirects", num(n.Redirects)}, entry{"dropped", num(n.Dropped)}, entry{"failed", num(n.Failed)}))
			},
		}, {
			Name: "hostlist", Summary: "Expands a Slurm hostlist.",
			Params: params{p("text", "string", "")}, Results: params{p("hosts", "string[]", "")}, Example: `print(#fabric.hostlist("gpu[001-064]"))`,
			Run: func(c call) results { return ret(engine.List(c, hostNames(c, c.Arg(1)), str)) },
		}, {
			Name: "gbps", Summary: "Gives the data rate of a link. A speed alone means four lanes.",
			Params: params{p("rate", "string", `such as "4xHDR", "NDR" or "200"`)}, Results: params{p("gbps", "number", "Gb/s in each direction")},
			Example: `print(fabric.gbps("2xNDR"))`,
			Run: func(c call) results {
				if n, err := strconv.ParseFloat(strings.TrimRight(c.Text(1), "GgBbps/ec "), 64); err == nil && n > 0 {
					return ret(num(n))
				}
				lanes, speed, err := bind.Rate(c.Text(1))
				c.Reject(err)
				return ret(num(float64(lanes) * speed.LaneBits() / 1e9))
			},
		}},
	}
}

func portsOf(c call) results {
	nodes, count := engine.Items(c.Arg(1)), 0
	for _, n := range nodes {
		count += len(self[*nodeObject](n).Ports)
	}
	list := c.L.CreateTable(count, 0)
	for _, item := range nodes {
		n := self[*nodeObject](item)
		for _, port := range n.Ports {
			if port != nil && port.HasCounters() {
				list.Append(n.owner.wrapPort(c, port))
			}
		}
	}
	return ret(list)
}

func hostNames(c call, v lua.LValue) []string {
	text, isText := v.(lua.LString)
	if !isText {
		return engine.Strings(v)
	}
	hosts, err := hostlist.Expand(string(text))
	c.Reject(err)
	return hosts
}

func parseAddress(c call, text string) fabric.Address {
	address, err := fabric.ParseAddress(text)
	c.Reject(err)
	return address
}

func loadTopology(file string) (*fabric.Fabric, error) {
	data, err := sitefile.Read(file)
	if err != nil {
		return nil, err
	} else if !snapshot.Is(data) {
		return topofile.Parse(file, data)
	}
	saved, err := snapshot.Parse(file, data)
	if err != nil {
		return nil, err
	}
	return saved.Fabric, nil
}

// fail gives the results nil, err.
func fail(c call, port *portObject, err error) results {
	e := &engine.Error{Kind: kindOf(err), Message: err.Error()}
	if port != nil {
		e.Subject, e.SubjectField = port, "port"
	}
	return c.Fail(e)
}

func (s *Session) configure(c call) results {
	o, fixed, next := c.Options(1), s.config.Access, s.access
	next.Device = cmp.Or(fixed.Device, o.Text("device"), next.Device)
	next.Port = cmp.Or(fixed.Port, within(c, o, "port", next.Port, 0, 254))
	next.MAD.Timeout = cmp.Or(fixed.MAD.Timeout, duration(c, o.Get("timeout")), next.MAD.Timeout)
	next.MAD.SMPWindow = cmp.Or(fixed.MAD.SMPWindow, within(c, o, "smp_window", next.MAD.SMPWindow, 1, 4096))
	next.MAD.PKeyIndex = cmp.Or(fixed.MAD.PKeyIndex, uint16(within(c, o, "pkey_index", int(next.MAD.PKeyIndex), 0, 0xffff)))
	next.SALID = uint16(within(c, o, "sa_lid", int(next.SALID), 1, mad.MaxUnicastLID))
	if o.Has("m_key") {
		key, err := engine.ParseUint(o.Text("m_key"))
		if next.MAD.MKey = cmp.Or(fixed.MAD.MKey, key); err != nil {
			c.Reject(fmt.Errorf("the M_Key is wrong: %w", err))
		}
	}
	if o.Has("service_level") {
		next.Level = cmp.Or(fixed.Level, new(uint8(within(c, o, "service_level", 0, 0, 15))))
	}
	if o.Has("fdr10") {
		next.NoFDR10 = !o.Flag("fdr10")
	}
	if stderr := c.Settings().Stderr; o.Flag("trace") {
		next.MAD.Trace = func(line string) { fmt.Fprintln(stderr, line) }
	}
	if o.Has("node_name_map") && c.Settings().Sandbox {
		c.Raise("node_name_map is not available in the sandbox; use the global option")
	} else if o.Has("node_name_map") {
		next.NodeNameMap, s.names = cmp.Or(fixed.NodeNameMap, o.Text("node_name_map")), nil
	}
	if next.Device != s.access.Device || next.Port != s.access.Port {
		s.Close()
	}
	if s.access = next; s.client != nil {
		s.client.Configure(next.MAD)
		s.forgetRoutes()
	}
	return nil
}

func (s *Session) discover(c call) *fabricObject {
	s.nameMap(c) // a wrong file is better said before the work than after
	now := s.config.Clock.Now()
	if s.kept.fabric != nil && now.Sub(s.kept.found) < s.config.Rediscover {
		return s.newFabric(c, s.kept.fabric)
	}
	if s.config.Rediscover > 0 {
		s.Close() // the local LID, the subnet manager and capabilities may all have changed
	}
	c.Progress("discovering the fabric")
	f, err := fabric.Discover(c.Context(), s.mads(c), fabric.Options{NoFDR10: s.access.NoFDR10})
	c.Progress("")
	if s.survive(c, err); s.config.Rediscover > 0 {
		s.kept = keptFabric{f, now, map[*fabric.Port]sign{}}
	}
	return s.newFabric(c, f)
}

// locate takes the cheapest way to an address, and discovers the fabric if there is none.
func (s *Session) locate(c call, address fabric.Address, linked bool) (*portObject, error) {
	f, agent, err := s.shortcut(c, address, linked)
	switch {
	case err == nil && agent != nil:
		if address.Port >= 0 && (agent.Node.Type == fabric.Switch || address.Port == int(agent.Number)) {
			if agent, err = agent.Node.Port(address.Port); err != nil {
				return nil, err
			}
		} else if address.Port >= 0 {
			break // the adapter's other port has a LID of its own, perhaps on another subnet
		}
		return s.newFabric(c, f).reportProblems(c).port(agent), nil
	case err != nil && !errors.Is(err, fabric.ErrNoAnswer):
		s.survive(c, err)
	case err != nil && (address.Kind == fabric.ByRoute || s.client.Local().NoSMP):
		return nil, fmt.Errorf("%s %w", address, err)
	}
	whole := s.discover(c)
	port, err := whole.Find(address)
	if errors.Is(err, fabric.ErrNotFound) {
		whole.reportProblems(c)
		return nil, whole.withSuggestion(address, err)
	}
	c.Reject(err)
	return whole.port(port), nil
}

func (s *Session) shortcut(c call, address fabric.Address, linked bool) (*fabric.Fabric, *fabric.Port, error) {
	ctx, client, options := c.Context(), s.mads(c), fabric.Options{NoFDR10: s.access.NoFDR10}
	lid, noSMP := address.LID, client.Local().NoSMP
	switch {
	case address.Kind == fabric.ByRoute && noSMP && address.Route == "":
		lid = client.Local().LID
	case address.Kind == fabric.ByRoute:
		return fabric.ReadRoute(ctx, client, options, address.Route, linked)
	case address.Kind == fabric.ByName || linked && !noSMP:
		return nil, nil, nil
	case address.Kind == fabric.ByGUID:
		found, failure, err := s.sa.LID(ctx, address.GUID)
		if lid = found; failure != nil || err != nil {
			return nil, nil, err
		}
	}
	if noSMP {
		info, failure, err := s.sa.NodeInfo(ctx, lid)
		if failure != nil || err != nil {
			return nil, nil, cmp.Or(err, fmt.Errorf("%w through the SA: %w", fabric.ErrNoAnswer, failure))
		}
		return fabric.FromNodeRecord(info, lid)
	}
	f, agent, err := fabric.ReadLID(ctx, client, options, lid)
	if err == nil && address.Kind == fabric.ByGUID && agent.GUID != address.GUID {
		return nil, nil, nil // the SA is out of date
	}
	return f, agent, err
}

// attach prepares a saved topology's ports for queries.
func (s *Session) attach(c call, f *fabricObject) *pma.Reader {
	reader := s.pma(c)
	if f.Saved && !f.attached {
		s.survive(c, f.Attach(c.Context(), s.client))
		f.attached = true
	}
	return reader
}
