package subnet

import (
	"cmp"
	"fmt"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/mad"
	lua "github.com/yuin/gopher-lua"
)

var accessOptions = engine.P("options", "table", "",
	engine.P("ibdiag_conf?", "string", "a further file like /etc/infiniband-diags/ibdiag.conf; the other options win over it"),
	engine.P("device?", "string", "the local adapter"),
	engine.P("port?", "integer", "its port"),
	engine.P("timeout?", "number", "seconds for each attempt"),
	engine.P("smp_window?", "integer", "SMPs in flight"),
	engine.P("m_key?", "string", "the M_Key"),
	engine.P("pkey_index?", "integer", "the P_Key index of PMA and SA requests"),
	engine.P("service_level?", "integer", "use this SL, and do not ask the SA"),
	engine.P("sa_lid?", "integer", "where the SA is"),
	engine.P("fdr10?", "boolean", "false skips the vendor's query that tells FDR10 from QDR"),
	engine.P("phy?", "boolean", "false: for the rest of this script, the PHY sets are absent and no request is sent for them. "+
		"True does not undo that"),
	engine.P("node_name_map?", "string", "a file of GUIDs and names"),
	engine.P("time_limit?", "number", "seconds from now after which every request fails unsent; 0 lifts the limit"),
	engine.P("quiet?", "boolean", "do not say which subnet or service level was chosen"),
	engine.P("trace?", "boolean", "log every MAD"),
)

// noPHYKey is in the registry of a script that has turned PHY data off. The source will not do: a server's scripts
// share it, and its settings start anew with each round.
const noPHYKey = "ibtally.no_phy"

// PHYIsOff reports whether the script has turned PHY data off.
func PHYIsOff(c engine.Call) bool { return c.L.G.Registry.RawGetString(noPHYKey) == lua.LTrue }

func (b binding) configure(c engine.Call) bind.Results {
	options := c.Options(1)
	if options.Get("phy") == lua.LFalse {
		c.L.G.Registry.RawSetString(noPHYKey, lua.LTrue)
	}
	// Any other option makes the source forget its service levels.
	for name, _ := options.Next(lua.LNil); name != lua.LNil; name, _ = options.Next(name) {
		if name != lua.LString("phy") {
			b.configureAccess(c, options)
			break
		}
	}
	return nil
}

func (b binding) configureAccess(c engine.Call, options engine.Table) {
	access := b.Source().Access()
	if options.Has("ibdiag_conf") {
		var err error
		access, err = access.WithIbdiag(siteFile(c, options, "ibdiag_conf"))
		c.Reject(err)
	}
	access.Device = cmp.Or(options.Text("device"), access.Device)
	access.Port = bind.Within(c, options, "port", access.Port, 0, 254)
	access.SALID = uint16(bind.Within(c, options, "sa_lid", int(access.SALID), 1, mad.MaxUnicastLID))
	if options.Has("service_level") {
		access.Level = new(uint8(bind.Within(c, options, "service_level", 0, 0, 15)))
	}
	if options.Has("fdr10") {
		access.NoFDR10 = !options.Flag("fdr10")
	}
	if options.Has("node_name_map") {
		access.NodeNameMap = siteFile(c, options, "node_name_map")
	}
	access.Quiet = access.Quiet || options.Flag("quiet")
	configureClient(c, options, &access.MAD)
	b.Source().SetAccess(access)
}

func siteFile(c engine.Call, options engine.Table, name string) string {
	if c.Settings().Sandbox {
		c.Raise("%s is not available in the sandbox; use the global options", name)
	}
	c.Reads(options.Text(name))
	return options.Text(name)
}

func configureClient(c engine.Call, options engine.Table, client *mad.Config) {
	client.Timeout = cmp.Or(bind.Duration(c, options.Get("timeout")), client.Timeout)
	client.SMPWindow = bind.Within(c, options, "smp_window", client.SMPWindow, 1, 4096)
	client.PKeyIndex = uint16(bind.Within(c, options, "pkey_index", int(client.PKeyIndex), 0, 0xffff))
	if options.Has("m_key") {
		key, err := engine.ParseUint(options.Text("m_key"))
		if err != nil {
			c.Reject(fmt.Errorf("the M_Key is wrong: %w", err))
		}
		client.MKey = key
	}
	if limit := bind.Duration(c, options.Get("time_limit")); limit > 0 {
		client.Deadline = c.Settings().Clock.Now().Add(limit)
	} else if options.Has("time_limit") {
		client.Deadline = time.Time{}
	}
	if options.Flag("trace") {
		stderr := c.Settings().Stderr
		client.Trace = func(line string) { fmt.Fprintln(stderr, line) }
	}
}
