package sweeps

import (
	"fmt"
	"math"
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/source"
	lua "github.com/yuin/gopher-lua"
)

// ownPort stands for the port that the address itself names.
const ownPort = -1

// target is what one request goes to.
type target struct {
	reading.Target
	port *subnet.Port // nil for a bare LID
}

func portNumber(c engine.Call, options engine.Table) int {
	return bind.Within(c, options, "port", ownPort, 0, attr.AllPorts)
}

// findTarget resolves argument 1. A LID with a port number needs no look-up.
func (b binding) findTarget(c engine.Call, number int) (target, error) {
	if c.Arg(1).Type() == lua.LTNumber && number != ownPort {
		lid := subnet.ParseAddress(c, c.Text(1)).LID
		return target{Target: reading.Target{LID: lid, Number: uint8(number)}}, nil
	}
	port, err := subnet.Resolve(c, b.Session, c.Arg(1))
	if err != nil {
		return target{}, err
	}
	if number != ownPort && number != attr.AllPorts {
		other, err := port.Node.Port(number)
		if err != nil {
			return target{}, err
		}
		port = port.Owner.Port(other)
	}
	found := target{reading.At(port.Port), port}
	if number == attr.AllPorts {
		found.Number = attr.AllPorts
	}
	return found, nil
}

func (t target) String() string { return fmt.Sprintf("LID %d port %d", t.LID, t.Number) }

func (t target) fail(c engine.Call, err error) bind.Results {
	if t.port == nil && t.LID != 0 {
		err = fmt.Errorf("%v: %w", t, err)
	}
	return subnet.Fail(c, t.port, err)
}

func (t target) sample(reply *reading.Reply) *samples.Sample {
	sample := &samples.Sample{Sample: &reply.Sample, Attribute: reply.Attribute.Name}
	if t.port == nil {
		sample.Owner = &samples.Identity{Sort: "bare port", Key: t.String(), Name: t.String()}
		return sample
	}
	sample.Subject = t.port
	if t.Number == attr.AllPorts {
		all := fmt.Sprintf("all ports of %v", t.port.Node)
		sample.Owner = &samples.Identity{Sort: "port", Key: bind.GUID(t.port.Node.GUID), Name: all}
	}
	return sample
}

// get reads one attribute of argument 1.
func (b binding) get(c engine.Call, query reading.Query, number int) bind.Results {
	t, failure := b.findTarget(c, number)
	if failure != nil {
		return subnet.Fail(c, nil, failure)
	}
	isCounter := func(f *attr.Field) bool { return f.Counter }
	if number == ownPort && query.Attribute.Class == attr.ClassPMA && slices.ContainsFunc(query.Attribute.Fields, isCounter) {
		t.port.NeedOnePort(c)
	}
	var reply reading.Reply
	b.ask(c, query.Clears, func(from source.Source) (err error) {
		reply, failure, err = from.Query(c.Context(), t.Target, query)
		return err
	})
	if failure != nil {
		return t.fail(c, failure)
	}
	return engine.Return(c.Wrap(t.sample(&reply)))
}

func (b binding) query(c engine.Call) bind.Results {
	var query reading.Query
	if own, isDeclared := engine.As[*attribute](c.Arg(2)); isDeclared {
		query = own.Query
	} else {
		query.Attribute = findAttribute(c, attr.ClassPMA, c.Text(2))
	}
	query.Modifier = uint32(bind.Within(c, c.Options(3), "modifier", int(query.Modifier), 0, math.MaxUint32))
	return b.get(c, query, portNumber(c, c.Options(3)))
}

func (b binding) capabilities(c engine.Call) bind.Results {
	number := ownPort
	if c.Arg(1).Type() == lua.LTNumber {
		number = 0 // any will do, and a number spares the look-up
	}
	t, failure := b.findTarget(c, number)
	if failure != nil {
		return subnet.Fail(c, nil, failure)
	}
	caps, failure, err := b.Source().Capabilities(c.Context(), t.Target)
	b.Conclude(c, err)
	if failure != nil && t.port == nil {
		failure = fmt.Errorf("LID %d: %w", t.LID, failure)
	}
	if failure != nil {
		return subnet.Fail(c, t.port, failure)
	}
	return engine.Return(bind.Table(c,
		bind.Named("mask", bind.Number(caps&0xffff)),
		bind.Named("mask2", bind.Number(caps>>16)),
		bind.Named("all_ports", lua.LBool(caps.Has(attr.AllPortSelect))),
		bind.Named("extended", lua.LBool(caps.Extended())),
		bind.Named("extended_errors", lua.LBool(caps.Has(attr.ExtendedErrors))),
		bind.Named("xmit_wait", lua.LBool(caps.Has(attr.XmitWait))),
		bind.Named("qp1_dropped", lua.LBool(caps.Has(attr.QP1Dropped))),
		bind.Named("rs_fec", lua.LBool(caps.Has(attr.RSFEC))),
	))
}
