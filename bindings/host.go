package bindings

import (
	"context"
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/localhost"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/acm"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/host"
	"github.com/ibtally/ibtally/hw/rdma"
	lua "github.com/yuin/gopher-lua"
)

func (s *Session) hostModules() []*engine.Module {
	return append(localhost.Modules(s.localHost, wrapHostSample), s.stateModule())
}

func wrapHostSample(c call, sample *counter.Sample, subject engine.Object) lua.LValue {
	return c.Wrap(&sampleObject{Sample: sample, subject: subject})
}

func hostCounters() []counter.Info { return slices.Concat(rdma.Counters(), acm.Counters) }

// localHost gives the host that goes with the source.
func (s *Session) localHost() *host.Host {
	if s.host != nil {
		return s.host
	}
	config := host.Config{Source: s.Source(), Now: s.config.Clock.Now}
	if s.kind == sourceScenario && s.sim == nil {
		return host.New(config) // outside test.case there is no host, even with --sysfs
	}
	config.Hardware = s.kind == sourceHardware
	config.Sysfs = s.config.Sysfs
	if s.kind == sourceScenario {
		config.Sim = s.sim
	}
	s.host = host.New(config)
	return s.host
}

func (s *Session) closeHost() {
	if s.host != nil {
		s.host.Close()
		s.host = nil
	}
}

func failHost(c call, err error) results {
	c.Check(context.Cause(c.Context()))
	return c.Fail(&engine.Error{Kind: "failed", Message: err.Error()})
}
