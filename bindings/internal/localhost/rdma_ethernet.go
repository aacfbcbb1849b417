package localhost

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/rdma"
	lua "github.com/yuin/gopher-lua"
)

func netdevs(c engine.Call, stack *rdma.Host, link *hostLink) (lua.LValue, error) {
	return engine.List(c, stack.Netdevs(link.Link), bind.String), nil
}

func netCounters(c engine.Call, stack *rdma.Host, link *hostLink) (lua.LValue, error) {
	names, name := stack.Netdevs(link.Link), c.Text(2)
	switch {
	case len(names) == 0:
		return nil, fmt.Errorf("%w a network device for it", rdma.ErrUnsupported)
	case name == "" && len(names) == 1:
		name = names[0]
	case !slices.Contains(names, name):
		c.Raise("name one of the network devices of %v: %s", link, strings.Join(names, ", "))
	}
	sample, err := stack.NetCounters(name)
	if err != nil {
		return nil, err
	}
	return c.Wrap(link.sample(name, sample)), nil
}

func adapter(c engine.Call, stack *rdma.Host, link *hostLink) (lua.LValue, error) {
	found := stack.Adapter(link.Link)
	return bind.Table(c,
		bind.Named("firmware", bind.Optional(found.Firmware)),
		bind.Named("board", bind.Optional(found.Board)),
		bind.Named("pcie_speed", bind.Nonzero(found.PCIe.Speed)),
		bind.Named("pcie_width", bind.Nonzero(found.PCIe.Width)),
		bind.Named("best_pcie_speed", bind.Nonzero(found.BestPCIe.Speed)),
		bind.Named("best_pcie_width", bind.Nonzero(found.BestPCIe.Width)),
		bind.Named("slot_pcie_speed", bind.Nonzero(found.Slot().Speed)),
		bind.Named("slot_pcie_width", bind.Nonzero(found.Slot().Width)),
		bind.Named("virtual", lua.LBool(found.Virtual)),
		bind.Named("manages_nvswitch", lua.LBool(found.ManagesNVSwitch)),
		bind.Named("sends_smps", lua.LBool(found.SendsSMPs)),
		bind.Named("netdev_enabled", lua.LBool(found.NetdevEnabled)),
	), nil
}
