package sweeps

import "github.com/ibtally/ibtally/engine"

// The variables of loops over a sweep.
var (
	loopPort   = engine.P("port", "Port", "")
	loopOwner  = engine.P("owner", "Port|Node|HostLink|Fabric", "")
	loopSample = engine.P("sample", "Sample", "")
	loopError  = engine.P("err", "Error", "")
	loopSet    = engine.P("set", "string", "")
	loopPart   = engine.P("part", "string|nil", "")
)
