package localhost

import (
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/host"
	"github.com/ibtally/ibtally/hw/rdma"
	lua "github.com/yuin/gopher-lua"
)

// findDevices gives the device of that name, or all of them for "".
func (b binding) findDevices(name string, sysfsOnly bool) (*rdma.Host, []rdma.Device, error) {
	stack, err := b.current().RDMA()
	if err != nil {
		return nil, nil, err
	}
	devices, err := host.Devices(stack, name, sysfsOnly)
	return stack, devices, err
}

func (b binding) devices(c engine.Call) bind.Results {
	_, devices, err := b.findDevices("", c.Options(1).Flag("sysfs"))
	if err != nil {
		return fail(c, err)
	}
	names := engine.List(c, devices, func(device rdma.Device) lua.LValue { return bind.String(device.Name) })
	return engine.Return(names)
}

// resourceLister appends a device's resources of one kind to a list.
type resourceLister func(c engine.Call, list *lua.LTable, stack *rdma.Host, device rdma.Device) error

// onDevices makes a function that lists the resources of the device that its first argument names, or of all.
func (b binding) onDevices(appendResources resourceLister) func(engine.Call) bind.Results {
	return func(c engine.Call) bind.Results {
		stack, devices, err := b.findDevices(c.Text(1), false)
		if err != nil {
			return fail(c, err)
		}
		list := c.L.CreateTable(0, 0)
		for _, device := range devices {
			err := appendResources(c, list, stack, device)
			if errors.Is(err, rdma.ErrNoNetlink) {
				return fail(c, err) // every other device would fail alike
			}
			if err != nil {
				report(c, fmt.Errorf("%s: %w", device.Name, err))
			}
		}
		return engine.Return(list)
	}
}

func appendRegions(c engine.Call, list *lua.LTable, stack *rdma.Host, device rdma.Device) error {
	regions, err := stack.MRs(device)
	if err != nil {
		return err
	}
	for _, region := range regions {
		name := fmt.Sprintf("region %d of %s", region.Number, device.Name)
		list.Append(bind.Table(c,
			bind.Named("device", bind.String(device.Name)),
			bind.Named("id", bind.Number(region.Number)),
			bind.Named("counters", c.Wrap(ownedBy("memory region", name, region.Counters))),
		))
	}
	return nil
}

func appendQPs(c engine.Call, list *lua.LTable, stack *rdma.Host, device rdma.Device) error {
	qps, err := stack.QPs(device)
	if err != nil {
		return err
	}
	for _, qp := range qps {
		table := bind.Table(c,
			bind.Named("device", bind.String(device.Name)),
			bind.Named("port", bind.Nonzero(qp.Port)),
			bind.Named("lqpn", bind.Number(qp.LQPN)),
			bind.Named("qp_type", bind.Optional(qp.Type)),
			bind.Named("state", bind.Optional(qp.State)),
		)
		addOwner(table, qp.Owner)
		list.Append(table)
	}
	return nil
}

// addOwner adds the fields that say who holds a resource.
func addOwner(table *lua.LTable, owner rdma.Owner) {
	table.RawSetString("pid", bind.Nonzero(owner.PID))
	table.RawSetString("command", bind.Optional(owner.Command))
	table.RawSetString("kernel", lua.LBool(owner.Kernel))
}
