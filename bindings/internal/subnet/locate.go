package subnet

import (
	"context"
	"errors"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/source"
	lua "github.com/yuin/gopher-lua"
)

// AddressForms describes what can stand for a port.
const AddressForms = `a name, a LID, a GUID, a GID, a directed route or a serial number, with /PORT if need be`

var foundPort = engine.P("port", "Port|nil", "port 0 of a switch, unless the address names another")

// ParseAddress stops the script if the text is no address.
func ParseAddress(c engine.Call, text string) fabric.Address {
	address, err := fabric.ParseAddress(text)
	c.Reject(err)
	return address
}

// Resolve gives the port that an argument stands for, ready to be read.
func Resolve(c engine.Call, s *session.Session, target lua.LValue) (*Port, error) {
	if port, isPort := engine.As[*Port](target); isPort {
		port.Owner.Prepare(c, s)
		return port, nil
	}
	return locate(c, s, ParseAddress(c, c.ToString(target)), source.Search{})
}

func locate(c engine.Call, s *session.Session, address fabric.Address, how source.Search) (*Port, error) {
	how.Names = s.Names(c)
	if address.Kind == fabric.ByName {
		c.Progress("discovering the fabric")
	}
	found, failure, err := s.Source().Locate(c.Context(), address, how)
	c.Progress("")
	s.Conclude(c, err)

	if found.Fabric == nil {
		return nil, failure
	}

	f := New(c, s, found.Fabric)
	if failure != nil {
		found.Port, failure = f.FindFurther(c, s, address, failure)
	}
	switch {
	case failure == nil:
		// What discovery missed elsewhere says nothing about a port that it found.
		if !found.Whole {
			f.ReportProblems(c)
		}
		return f.portAt(address, found.Port), nil
	case found.Whole && errors.Is(failure, fabric.ErrNotFound):
		f.ReportProblems(c)
	case found.Whole:
		c.Reject(failure) // the address fits several ports
	}
	return nil, failure
}

// nodeNames gives a function that lists the nodes for completion. It discovers the fabric once, and reports nothing.
func (b binding) nodeNames() func(engine.Call) []string {
	const patience = 10 * time.Second
	var names []string
	return func(c engine.Call) []string {
		if names != nil {
			return names
		}
		ctx, cancel := context.WithTimeout(c.Context(), patience)
		defer cancel()
		found, err := b.Source().Discover(ctx, source.Discovery{})
		if err != nil {
			return nil
		}
		for _, n := range New(c, b.Session, found).Nodes {
			names = append(names, n.ShortName())
		}
		return names
	}
}

// Fail gives the results nil, err. The port may be nil.
func Fail(c engine.Call, port *Port, err error) bind.Results {
	failure := &engine.Error{Kind: reading.KindOf(err), Message: err.Error()}
	if port != nil {
		failure.Subject, failure.SubjectField = port, "port"
	}
	return c.Fail(failure)
}
