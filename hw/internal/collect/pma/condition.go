package pma

import (
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
)

// condition says which ports have a set. Where discovery cannot tell, a query does.
type condition struct {
	// decide gives the answer, or else says that the port must be asked.
	decide func(p *fabric.Port, caps attr.Capabilities) (applies, mustAsk bool)
	ask    *attr.Attribute
	// answer reads the reply. A device that lacks the attribute counts as having answered with zeros.
	answer func(data []byte) bool
}

func mayUseRSFEC(p *fabric.Port, caps attr.Capabilities) bool {
	return caps.Has(attr.RSFEC) && p.Number != 0 && p.Speed() >= fabric.FDR && p.HasInfoExtended()
}

// One attribute ID has two layouts, and the link's FEC mode says which of them the reply is in.
var (
	withRSFEC = &condition{
		decide: func(p *fabric.Port, caps attr.Capabilities) (bool, bool) { return false, mayUseRSFEC(p, caps) },
		ask:    attr.PortInfoExtended,
		answer: hasRSFECCounters,
	}
	withoutRSFEC = &condition{
		decide: func(p *fabric.Port, caps attr.Capabilities) (bool, bool) { return p.Number != 0, mayUseRSFEC(p, caps) },
		ask:    attr.PortInfoExtended,
		answer: func(info []byte) bool { return !hasRSFECCounters(info) },
	}
)

func where(applies func(*fabric.Port) bool) *condition {
	return &condition{decide: func(p *fabric.Port, _ attr.Capabilities) (bool, bool) { return applies(p), false }}
}

// conditions has the attributes that only some ports have.
var conditions = map[*attr.Attribute]*condition{
	attr.ExtendedSpeedsRSFEC: withRSFEC,
	attr.ExtendedSpeeds:      withoutRSFEC,
	attr.PortInfoExtended:    where((*fabric.Port).HasInfoExtended),
	attr.SMInfo:              where(func(p *fabric.Port) bool { return p.Agent().HasManager() }),
	attr.SwitchInfo:          where(func(p *fabric.Port) bool { return p.Node.Type == fabric.Switch }),
}
