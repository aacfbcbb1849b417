package subnet

import (
	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
	lua "github.com/yuin/gopher-lua"
)

// settingFields are what a subnet manager sets at a port. Each is nil where none has, or the source does not say.
var settingFields = []engine.Field{
	setting("mtu", "the bytes of the largest packet on its cable", (*fabric.Port).MTU),
	setting("data_lanes", "the virtual lanes that carry data", (*fabric.Port).DataLanes),
	setting("head_lifetime", "HoqLife: a packet may wait at the head of its queue for 4.096 µs times 2 to this power",
		(*fabric.Port).HeadLifetime),
	setting("switch_lifetime", "its switch's LifeTime, in the same form", func(p *fabric.Port) int { return p.Node.Lifetime() }),
	setting("manager_lid", "the subnet manager that last set it up; a switch has it on port 0",
		func(p *fabric.Port) int { return int(p.ManagerLID()) }),
	bind.Field("subnet_prefix", "string|nil", "the top half of its GIDs; a switch has it on port 0", func(_ engine.Call, p *Port) lua.LValue {
		if p.SubnetPrefix() == 0 {
			return lua.LNil
		}
		return bind.String(bind.GUID(p.SubnetPrefix()))
	}),
}

func setting(name, summary string, get func(*fabric.Port) int) engine.Field {
	return bind.Field(name, "integer|nil", summary, func(_ engine.Call, p *Port) lua.LValue { return bind.Nonzero(get(p.Port)) })
}
