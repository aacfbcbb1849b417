package collect

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/host"
	"github.com/ibtally/ibtally/hw/rdma"
	"github.com/ibtally/ibtally/hw/reading"
)

func init() { register(func() Collector { return hostCollector{} }) }

// The sets of a host's link. The rows of counters have whatever the driver gives, declared here or not.
var (
	Adapter = reading.NewRowSet(reading.HostLinks, "adapter",
		reading.Text("firmware", "The version of the firmware of a host's adapter."),
		reading.Text("board", "The adapter's board identifier."),
		reading.Gauge("pcie_speed", "GT/s", "The speed of each lane of the adapter's PCIe link."),
		reading.Gauge("pcie_width", "lanes", "The width of the adapter's PCIe link."),
		reading.Gauge("best_pcie_speed", "GT/s", "The PCIe speed that the adapter can do."),
		reading.Gauge("best_pcie_width", "lanes", "The PCIe width that the adapter can do."),
		reading.Gauge("slot_pcie_speed", "GT/s", "The PCIe speed that both the adapter and its slot can do."),
		reading.Gauge("slot_pcie_width", "lanes", "The PCIe width that both the adapter and its slot can do."),
		reading.Gauge("slow_hop_speed", "GT/s", "The speed of the slowest PCIe link on the adapter's path that runs below what its ends allow."),
		reading.Gauge("slow_hop_width", "lanes", "The width of that link."),
		reading.Gauge("slow_hop_best_speed", "GT/s", "The speed that its ends allow."),
		reading.Gauge("slow_hop_best_width", "lanes", "The width that its ends allow."),
		reading.Text("slow_hop_address", "The PCI address of its lower end; absent if that is the adapter."),
		reading.Text("dead_members", "The members of the port's bond that have no link, with spaces between them."),
		reading.Code("virtual", "1 if the adapter is a virtual function; otherwise absent."),
		reading.Code("manages_nvswitch", "1 if the port only manages the host's NVSwitches; otherwise absent."),
		reading.Code("sends_smps", "1 if the port can send SMPs; otherwise absent."),
		reading.Code("netdev_enabled", "1 if the port's network device, or IPoIB on it, has been set up; otherwise absent."),
	)
	PortCounters   = reading.NewRowSet(reading.HostLinks, "port_counters", standardCounters())
	DriverCounters = reading.NewRowSet(reading.HostLinks, "counters", reading.Counters(rdma.DriverCounters()))
	// NetCounters has a part for each network device.
	NetCounters = reading.NewRowSet(reading.HostLinks, "net_counters", reading.Counters(rdma.EthernetCounters()))
)

func standardCounters() (fields reading.Fields) {
	for _, standard := range attr.PortCounters {
		fields = append(fields, cmp.Or(standard.Wide, standard.Narrow))
	}
	return fields
}

// hostCollector reads the local host's links from netlink, sysfs and ethtool.
type hostCollector struct{}

func (hostCollector) Sets() []*reading.Set {
	return []*reading.Set{Adapter, PortCounters, DriverCounters, NetCounters}
}

func (hostCollector) Collect(ctx context.Context, job Job) error {
	for _, link := range job.Sweep.Links {
		for _, set := range job.Sets {
			readLink(job, link, set)
		}
	}
	return context.Cause(ctx)
}

func readLink(job Job, link *reading.HostLink, set *reading.Set) {
	stack, owner := job.Host, reading.Owner{Link: link}
	add := func(part string, sample *counter.Sample, err error) {
		switch {
		case err == nil:
			job.Sweep.Rows = append(job.Sweep.Rows, reading.Row{Owner: owner, Set: set.Name, Part: part, Sample: *sample})
		case !errors.Is(err, rdma.ErrUnsupported):
			job.Sweep.LoseRow(owner, set, part, reading.WithKind(host.ErrorKind(err), err))
		}
	}

	switch set {
	case Adapter:
		job.Sweep.AddRow(owner, "", adapterValues(stack.Adapter(link.Link)), stack.Now())
	case PortCounters:
		sample, err := stack.PortCounters(link.Link)
		add("", sample, err)
	case DriverCounters:
		sample, err := stack.Counters(link.Link)
		add("", sample, err)
	case NetCounters:
		for _, netdev := range stack.Netdevs(link.Link) {
			sample, err := stack.NetCounters(netdev)
			add(netdev, sample, err)
		}
	}
}

// adapterValues leaves out what is unknown or false, since a script would take a 0 for true.
func adapterValues(adapter rdma.Adapter) *reading.Values {
	values := Adapter.NewValues()
	values.Text("firmware", adapter.Firmware)
	values.Text("board", adapter.Board)
	slow := adapter.SlowHop()
	values.Text("slow_hop_address", slow.Address)
	values.Text("dead_members", strings.Join(adapter.DeadMembers, " "))
	for name, value := range map[string]float64{
		"slot_pcie_speed":     adapter.Slot().Speed,
		"slot_pcie_width":     float64(adapter.Slot().Width),
		"slow_hop_speed":      slow.Now.Speed,
		"slow_hop_width":      float64(slow.Now.Width),
		"slow_hop_best_speed": slow.Allowed.Speed,
		"slow_hop_best_width": float64(slow.Allowed.Width),
		"pcie_speed":          adapter.PCIe.Speed,
		"pcie_width":          float64(adapter.PCIe.Width),
		"best_pcie_speed":     adapter.BestPCIe.Speed,
		"best_pcie_width":     float64(adapter.BestPCIe.Width),
	} {
		if value != 0 {
			values.Gauge(name, value)
		}
	}
	for name, isSo := range map[string]bool{
		"virtual":          adapter.Virtual,
		"manages_nvswitch": adapter.ManagesNVSwitch,
		"sends_smps":       adapter.SendsSMPs,
		"netdev_enabled":   adapter.NetdevEnabled,
	} {
		if isSo {
			values.Count(name, 1)
		}
	}
	return values
}
