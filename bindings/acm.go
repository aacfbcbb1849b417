package bindings

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/acm"
	"github.com/ibtally/ibtally/hw/counter"
	lua "github.com/yuin/gopher-lua"
)

// endpointObject remembers the options that it was listed with, so that it is read from the same daemon.
type endpointObject struct {
	acm.Endpoint
	service string
	timeout time.Duration
}

func (*endpointObject) TypeName() string { return "Endpoint" }

func (e *endpointObject) String() string {
	return fmt.Sprintf("endpoint %d (%s)", e.Number, strings.Join(e.Addresses, ", "))
}

func pkeyText(pkey uint16) string { return fmt.Sprintf("0x%04x", pkey) }

func (e *endpointObject) Fields(name string) []record.Field {
	return []record.Field{record.Integer(name+"_index", uint64(e.Number)), record.Text("guid", guid(e.GUID)), record.Integer("port", uint64(e.Port)),
		record.Text("pkey", pkeyText(e.PKey)), record.Text("address", cmp.Or(e.Addresses...))}
}

func endpointType() *engine.Type {
	type endpoint = *endpointObject
	return &engine.Type{
		Name: "Endpoint", Summary: "One partition of one local port, as ibacm serves it.",
		Fields: []engine.Field{
			field("number", "integer", "its place among all endpoints, from 1", func(_ call, e endpoint) lua.LValue { return num(e.Number) }),
			field("port_index", "integer", "its place among those with the same port number, which ib_acme calls ep_index", func(_ call, e endpoint) lua.LValue { return num(e.PortIndex) }),
			field("guid", "string", "the device's", func(_ call, e endpoint) lua.LValue { return str(guid(e.GUID)) }),
			field("port", "integer", "", func(_ call, e endpoint) lua.LValue { return num(e.Port) }),
			field("pkey", "string", "such as 0xffff", func(_ call, e endpoint) lua.LValue { return str(pkeyText(e.PKey)) }),
			field("provider", "string", "", func(_ call, e endpoint) lua.LValue { return str(e.Provider) }),
			field("addresses", "string[]", "its names and IP addresses", func(c call, e endpoint) lua.LValue { return engine.List(c, e.Addresses, str) }),
		},
	}
}

// acmClient reaches the daemon that goes with the source. On a simulated one, every address leads to the simulated daemon.
func (s *Session) acmClient(c call, service string, timeout time.Duration) (*acm.Client, error) {
	if err := s.needHost(); err != nil {
		return nil, err
	} else if service != "" && c.Settings().Sandbox {
		c.Raise("the service option is not available in the sandbox")
	}
	client := &acm.Client{Dial: acm.Dial, Timeout: cmp.Or(timeout, 5*time.Second), Now: s.config.Clock.Now}
	if s.kind == sourceScenario {
		s.sim.Advance()
		client.Dial, client.Places = s.sim.DialACM, []acm.Place{{Name: "simulated", Address: "the simulated host"}}
	} else {
		client.Places = acm.Places(service, "/run")
	}
	return client, nil
}

// withACM makes a function whose argument n holds the options that choose a daemon.
func (s *Session) withACM(n int, run func(call, *acm.Client, engine.Table) (lua.LValue, error)) func(call) results {
	return func(c call) results {
		o := c.Options(n)
		service, timeout := o.Text("service"), duration(c, o.Get("timeout"))
		var subject engine.Object
		if e, ok := engine.As[*endpointObject](c.Arg(1)); ok {
			subject, service, timeout = e, e.service, cmp.Or(timeout, e.timeout)
		}
		client, err := s.acmClient(c, service, timeout)
		if err != nil {
			return failHost(c, err)
		}
		value, err := run(c, client, o)
		if err != nil {
			return c.Fail(hostError(c, subject, "endpoint", err))
		}
		return ret(value)
	}
}

func acmAddress(c call, text string, o engine.Table) acm.Address {
	address, err := acm.ParseAddress(text, o.Text("form"))
	c.Reject(err)
	return address
}

func (s *Session) acmModule() *engine.Module {
	options := func(more ...engine.Param) engine.Param {
		return p("options?", "table", "", append(more, p("service?", "string", "a socket's path, HOST or HOST:PORT; by default the local unix socket, then the loopback port"),
			p("timeout?", "number|string", "for each request; 5s"))...)
	}
	form := p("form?", "string", "take addresses as a name or as ip; by default, as whichever they look like")
	return &engine.Module{
		Name: "acm", Summary: "Asks ibacm, the daemon that resolves and caches addresses and paths for RDMA programs.", Types: []*engine.Type{endpointType()},
		Funcs: []engine.Func{{
			Name: "service", Summary: "Finds the daemon and checks that it answers.", Params: params{options()},
			Results: params{p("place", "string|nil", "its socket or host"), failure}, Example: `print(acm.service())`,
			Run: s.withACM(1, func(c call, client *acm.Client, _ engine.Table) (lua.LValue, error) {
				_, err := client.Combined(c.Context())
				return str(client.Service()), err
			}),
		}, {
			Name: "endpoints", Summary: "Lists every endpoint.", Params: params{options()}, Results: params{p("endpoints", "Endpoint[]|nil", ""), failure},
			Example: `for _, endpoint in ipairs(assert(acm.endpoints())) do print(endpoint, endpoint.pkey) end`,
			Run: s.withACM(1, func(c call, client *acm.Client, o engine.Table) (lua.LValue, error) {
				list, err := client.Endpoints(c.Context())
				return engine.List(c, list, func(e acm.Endpoint) lua.LValue { return c.Wrap(&endpointObject{e, o.Text("service"), client.Timeout}) }), err
			}),
		}, {
			Name: "counters", Summary: "Reads error_count, resolve_count, no_data, addr_query_count, addr_cache_count, route_query_count and route_cache_count.",
			Params:  params{p("endpoint?", "Endpoint|integer|string", "one endpoint, its number, or one of its addresses; by default the whole daemon"), options(form)},
			Results: params{p("sample", "Sample|nil", ""), failure}, Example: `print(acm.counters().resolve_count, acm.counters("192.0.2.1").no_data)`,
			Run: s.withACM(2, func(c call, client *acm.Client, o engine.Table) (lua.LValue, error) {
				sample, err := acmCounters(c, client, o)
				return c.Wrap(&sampleObject{Sample: sample}), err
			}),
		}, {
			Name: "resolve", Summary: "Asks for a path, as a program would. The daemon counts the request, and may ask the subnet administrator.",
			Params:  params{p("destination", "string", "a name or an IP address"), options(p("source?", "string", "one of an endpoint's addresses"), form)},
			Results: params{p("path", "table|nil", "`dgid`, `sgid`, `dlid`, `slid`, `pkey`, `sl`, `mtu` in bytes and `rate_code`"), failure},
			Example: `print(acm.resolve("gpu002", { source = "compute" }).dlid)`, Run: s.withACM(2, acmResolve),
		}},
	}
}

func acmCounters(c call, client *acm.Client, o engine.Table) (*counter.Sample, error) {
	switch v := c.Arg(1).(type) {
	case *lua.LUserData:
		return client.ByEndpoint(c.Context(), self[*endpointObject](v).Endpoint)
	case lua.LString:
		return client.ByAddress(c.Context(), acmAddress(c, string(v), o))
	case lua.LNumber:
		list, err := client.Endpoints(c.Context())
		if err != nil {
			return nil, err
		} else if v < 1 || float64(v) > float64(len(list)) {
			return nil, fmt.Errorf("%w %v: it has %d, which `ibtally acmperf -e` lists", acm.ErrNotFound, v, len(list))
		}
		return client.ByEndpoint(c.Context(), list[int(v)-1])
	}
	return client.Combined(c.Context())
}

func acmResolve(c call, client *acm.Client, o engine.Table) (lua.LValue, error) {
	var source *acm.Address
	if o.Has("source") {
		source = new(acmAddress(c, o.Text("source"), o))
	}
	path, err := client.Resolve(c.Context(), source, acmAddress(c, c.Text(1), o))
	if err != nil {
		return nil, fmt.Errorf("no path to %s: %w", c.Text(1), err)
	}
	return table(c, entry{"dgid", str(path.DGID.String())}, entry{"sgid", str(path.SGID.String())}, entry{"dlid", num(path.DLID)}, entry{"slid", num(path.SLID)},
		entry{"pkey", str(pkeyText(path.PKey))}, entry{"sl", num(path.SL)}, entry{"mtu", nonzero(path.MTU)}, entry{"rate_code", num(path.RateCode)}), nil
}
