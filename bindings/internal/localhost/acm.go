package localhost

import (
	"cmp"
	"fmt"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/acm"
	"github.com/ibtally/ibtally/hw/counter"
	lua "github.com/yuin/gopher-lua"
)

func (b binding) acmModule() *engine.Module {
	service := engine.P("service?", "string",
		"a socket's path, HOST or HOST:PORT; by default the local unix socket, then the loopback port")
	timeout := engine.P("timeout?", "number|string", "for each request; 5s by default")
	form := engine.P("form?", "string", "take addresses as a name or as ip; by default, as whichever they look like")
	source := engine.P("source?", "string", "one of an endpoint's addresses")

	return &engine.Module{
		Name:    "acm",
		Summary: "Asks ibacm, the daemon that resolves and caches addresses and paths for RDMA programs.",
		Types:   []*engine.Type{endpointType()},
		Funcs: []engine.Func{{
			Name:    "service",
			Summary: "Finds the daemon and checks that it answers.",
			Params:  bind.Params{engine.P("options?", "table", "", service, timeout)},
			Results: resultOrFailure("place", "string|nil", "its socket or host"),
			Example: `print(acm.service())`,
			Run:     b.onDaemon(1, findService),
		}, {
			Name:    "endpoints",
			Summary: "Lists every endpoint.",
			Params:  bind.Params{engine.P("options?", "table", "", service, timeout)},
			Results: resultOrFailure("endpoints", "Endpoint[]|nil", ""),
			Example: `for _, endpoint in ipairs(assert(acm.endpoints())) do print(endpoint, endpoint.pkey) end`,
			Run:     b.onDaemon(1, listEndpoints),
		}, {
			Name: "counters",
			Summary: "Reads error_count, resolve_count, no_data, addr_query_count, addr_cache_count, " +
				"route_query_count and route_cache_count.",
			Params: bind.Params{
				engine.P("endpoint?", "Endpoint|integer|string",
					"one endpoint, its number, or one of its addresses; by default the whole daemon"),
				engine.P("options?", "table", "", form, service, timeout),
			},
			Results: resultOrFailure("sample", "Sample|nil", ""),
			Example: `print(acm.counters().resolve_count, acm.counters("192.0.2.1").no_data)`,
			Run:     b.onDaemon(2, acmCounters),
		}, {
			Name: "resolve",
			Summary: "Asks for a path, as a program would. The daemon counts the request, " +
				"and may ask the subnet administrator.",
			Params: bind.Params{
				engine.P("destination", "string", "a name or an IP address"),
				engine.P("options?", "table", "", source, form, service, timeout),
			},
			Results: resultOrFailure("path", "table|nil",
				"`dgid`, `sgid`, `dlid`, `slid`, `pkey`, `sl`, `mtu` in bytes and `rate_code`"),
			Example: `print(acm.resolve("gpu002", { source = "compute" }).dlid)`,
			Run:     b.onDaemon(2, resolve),
		}},
	}
}

// daemonRequest asks ibacm for something.
type daemonRequest func(c engine.Call, client *acm.Client, options engine.Table) (lua.LValue, error)

// onDaemon makes a function whose argument at optionsAt holds the options that choose a daemon.
func (b binding) onDaemon(optionsAt int, request daemonRequest) func(engine.Call) bind.Results {
	return func(c engine.Call) bind.Results {
		return b.askDaemon(c, c.Options(optionsAt), request)
	}
}

func (b binding) askDaemon(c engine.Call, options engine.Table, request daemonRequest) bind.Results {
	service := options.Text("service")
	timeout := bind.Duration(c, options.Get("timeout"))
	var subject engine.Object
	if listed, isEndpoint := engine.As[*endpoint](c.Arg(1)); isEndpoint {
		subject = listed
		service = listed.service
		timeout = cmp.Or(timeout, listed.timeout)
	}

	client, err := b.current().ACM(service, timeout)
	if err != nil {
		return fail(c, err)
	}
	// The client has not connected yet. A service could name any socket or host.
	if service != "" && c.Settings().Sandbox {
		c.Raise("the service option is not available in the sandbox")
	}
	value, err := request(c, client, options)
	if err != nil {
		return c.Fail(newError(c, subject, "endpoint", err))
	}
	return engine.Return(value)
}

func findService(c engine.Call, client *acm.Client, _ engine.Table) (lua.LValue, error) {
	if _, err := client.Combined(c.Context()); err != nil {
		return nil, err
	}
	return bind.String(client.Service()), nil
}

func listEndpoints(c engine.Call, client *acm.Client, options engine.Table) (lua.LValue, error) {
	endpoints, err := client.Endpoints(c.Context())
	if err != nil {
		return nil, err
	}
	list := engine.List(c, endpoints, func(e acm.Endpoint) lua.LValue {
		return c.Wrap(&endpoint{Endpoint: e, service: options.Text("service"), timeout: client.Timeout})
	})
	return list, nil
}

func acmCounters(c engine.Call, client *acm.Client, options engine.Table) (lua.LValue, error) {
	var values *counter.Sample
	var err error
	// An endpoint can be named in several ways, and only names of one sort can be compared.
	sort, name := "endpoint", "all endpoints"
	switch which := c.Arg(1).(type) {
	case *lua.LUserData:
		chosen := bind.Object[*endpoint](which).Endpoint
		name = fmt.Sprintf("%s port %d partition %s", bind.GUID(chosen.GUID), chosen.Port, pkeyText(chosen.PKey))
		values, err = client.ByEndpoint(c.Context(), chosen)
	case lua.LString:
		sort, name = "endpoint name", string(which)
		values, err = client.ByAddress(c.Context(), parseAddress(c, name, options))
	case lua.LNumber:
		sort, name = "endpoint number", which.String()
		values, err = countersByNumber(c, client, which)
	default:
		values, err = client.Combined(c.Context())
	}
	if err != nil {
		return nil, err
	}
	return c.Wrap(ownedBy(sort, name, values)), nil
}

func countersByNumber(c engine.Call, client *acm.Client, number lua.LNumber) (*counter.Sample, error) {
	endpoints, err := client.Endpoints(c.Context())
	if err != nil {
		return nil, err
	}
	count := len(endpoints)
	if number < 1 || number > lua.LNumber(count) {
		return nil, fmt.Errorf("%w %v: it has %d, which `ibtally acmperf -e` lists", acm.ErrNotFound, number, count)
	}
	return client.ByEndpoint(c.Context(), endpoints[int(number)-1])
}

func resolve(c engine.Call, client *acm.Client, options engine.Table) (lua.LValue, error) {
	var source *acm.Address
	if options.Has("source") {
		source = new(parseAddress(c, options.Text("source"), options))
	}
	destination := parseAddress(c, c.Text(1), options)
	path, err := client.Resolve(c.Context(), source, destination)
	if err != nil {
		return nil, fmt.Errorf("no path to %s: %w", c.Text(1), err)
	}
	return bind.Table(c,
		bind.Named("dgid", bind.String(path.DGID.String())),
		bind.Named("sgid", bind.String(path.SGID.String())),
		bind.Named("dlid", bind.Number(path.DLID)),
		bind.Named("slid", bind.Number(path.SLID)),
		bind.Named("pkey", bind.String(pkeyText(path.PKey))),
		bind.Named("sl", bind.Number(path.SL)),
		bind.Named("mtu", bind.Nonzero(path.MTU)),
		bind.Named("rate_code", bind.Number(path.RateCode)),
	), nil
}

func parseAddress(c engine.Call, text string, options engine.Table) acm.Address {
	address, err := acm.ParseAddress(text, options.Text("form"))
	c.Reject(err)
	return address
}
