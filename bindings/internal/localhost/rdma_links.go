package localhost

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/host"
	"github.com/ibtally/ibtally/hw/rdma"
	lua "github.com/yuin/gopher-lua"
)

// findLinks resolves argument 1: a HostLink, "DEVICE", "DEVICE/PORT", or nil for all.
func (b binding) findLinks(c engine.Call, sysfsOnly bool) (*rdma.Host, []rdma.Link, error) {
	if link, isLink := engine.As[*hostLink](c.Arg(1)); isLink {
		link.needLocal(c)
		stack, err := b.current().RDMA()
		return stack, []rdma.Link{link.Link}, err
	}
	name := linkName(c, c.Arg(1))
	stack, err := b.current().RDMA()
	if err != nil {
		return nil, nil, err
	}
	links, err := host.Links(stack, name, sysfsOnly, func(err error) { report(c, err) })
	return stack, links, err
}

// linkName gives "" for nil. A malformed name is the user's mistake and not the host's, so it stops the script.
func linkName(c engine.Call, v lua.LValue) string {
	if v == lua.LNil {
		return ""
	}
	_, _, err := rdma.SplitName(v.String())
	c.Reject(err)
	return v.String()
}

func (b binding) links(c engine.Call) bind.Results {
	_, links, err := b.findLinks(c, c.Options(2).Flag("sysfs"))
	if err != nil {
		return fail(c, err)
	}
	list := engine.List(c, links, func(link rdma.Link) lua.LValue { return c.Wrap(b.local(link)) })
	return engine.Return(list)
}

// linkReader reads something of one link.
type linkReader func(c engine.Call, stack *rdma.Host, link *hostLink) (lua.LValue, error)

// onLink makes a function of one link, which is its first argument.
func (b binding) onLink(read linkReader) func(engine.Call) bind.Results {
	return func(c engine.Call) bind.Results {
		stack, links, err := b.findLinks(c, false)
		if err != nil {
			return fail(c, err)
		}
		link := b.local(onlyLink(c, links))
		value, err := read(c, stack, link)
		if err != nil {
			return c.Fail(link.failure(c, err))
		}
		return engine.Return(value)
	}
}

// onlyLink lets a device's name stand for its port, if it has just one.
func onlyLink(c engine.Call, links []rdma.Link) rdma.Link {
	if len(links) != 1 {
		var names []string
		for _, link := range links {
			names = append(names, link.Name())
		}
		c.Reject(fmt.Errorf("%s has several ports: name one of %s", c.Text(1), strings.Join(names, ", ")))
	}
	return links[0]
}

func driverCounters(c engine.Call, stack *rdma.Host, link *hostLink) (lua.LValue, error) {
	sample, err := stack.Counters(link.Link)
	if err != nil {
		return nil, err
	}
	return c.Wrap(link.sample(link.Name(), sample)), nil
}

func portCounters(c engine.Call, stack *rdma.Host, link *hostLink) (lua.LValue, error) {
	sample, err := stack.PortCounters(link.Link)
	if err != nil {
		return nil, err
	}
	return c.Wrap(link.sample(link.Name(), sample)), nil
}

func qpMode(c engine.Call, stack *rdma.Host, link *hostLink) (lua.LValue, error) {
	mode, err := stack.QPMode(link.Link)
	if err != nil {
		return nil, err
	}
	return bind.Table(c,
		bind.Named("auto", lua.LBool(mode.Auto)),
		bind.Named("by_type", lua.LBool(mode.ByType)),
		bind.Named("by_pid", lua.LBool(mode.ByPID)),
	), nil
}

func optionalCounters(c engine.Call, stack *rdma.Host, link *hostLink) (lua.LValue, error) {
	counters, err := stack.OptionalCounters(link.Link)
	if err != nil {
		return nil, err
	}
	list := c.L.CreateTable(len(counters), 0)
	for _, optional := range counters {
		list.Append(bind.Table(c,
			bind.Named("name", bind.String(optional.Name)),
			bind.Named("enabled", lua.LBool(optional.Enabled)),
		))
	}
	return list, nil
}

func (b binding) qpCounters(c engine.Call) bind.Results {
	stack, links, err := b.findLinks(c, false)
	if err != nil {
		return fail(c, err)
	}
	list := c.L.CreateTable(0, 0)
	for _, found := range links {
		link := b.local(found)
		sets, err := stack.QPCounters(found)
		if err != nil {
			othersMayWork := len(links) > 1 && !errors.Is(err, rdma.ErrNoNetlink)
			if !othersMayWork {
				return c.Fail(link.failure(c, err))
			}
			c.Report(link.failure(c, err))
			continue
		}
		for _, set := range sets {
			list.Append(counterSet(c, link, set))
		}
	}
	return engine.Return(list)
}

func counterSet(c engine.Call, link *hostLink, set rdma.QPCounter) lua.LValue {
	table := bind.Table(c,
		bind.Named("device", bind.String(link.Device)),
		bind.Named("port", bind.Number(link.Number)),
		bind.Named("id", bind.Number(set.ID)),
		bind.Named("qp_type", bind.Optional(set.QPType)),
		bind.Named("lqpns", engine.List(c, set.LQPNs, bind.Number[uint32])),
		bind.Named("counters", c.Wrap(link.sample(fmt.Sprintf("counter set %d of %s", set.ID, link.Name()), set.Counters))),
	)
	addOwner(table, set.Owner)
	return table
}
