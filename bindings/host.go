package bindings

import (
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/counter"
)

// hostSession is what a session keeps open on the local host.
type hostSession struct{}

func (*hostSession) close() {}

func (s *Session) hostModules() []*engine.Module { return nil }

func (s *Session) simHostFuncs() []engine.Func { return nil }

func hostCounters() []counter.Info { return nil }
