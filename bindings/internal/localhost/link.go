package localhost

import (
	"cmp"
	"encoding/binary"
	"os"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/rdma"
	"github.com/ibtally/ibtally/hw/reading"
	lua "github.com/yuin/gopher-lua"
)

// hostLink is a port of a host, as a script holds it.
type hostLink struct {
	engine.Unique
	reading.HostLink
	isStored bool // it has been unpacked, and may be another host's
}

// whoAmI names the local host and its boot.
func (b binding) whoAmI() (name, boot string) {
	name, _ = os.Hostname()
	_, boot, _ = b.current().Identity() // a source without a host has no links either
	return cmp.Or(name, "localhost"), boot
}

// local hands a script a link of the local host.
func (b binding) local(link rdma.Link) *hostLink {
	name, boot := b.whoAmI()
	return &hostLink{HostLink: reading.HostLink{Link: link, Host: name, BootID: boot}}
}

func (*hostLink) TypeName() string          { return "HostLink" }
func (l *hostLink) RowOwner() reading.Owner { return reading.Owner{Link: &l.HostLink} }

func (l *hostLink) String() string {
	if l.isStored {
		return l.Host + " " + l.Name()
	}
	return l.Name()
}

func (l *hostLink) Fields(string) []record.Field {
	fields := []record.Field{record.Text("device", l.Device), record.Integer("port", uint64(l.Number))}
	if l.isStored {
		fields = append(fields, record.Text("host", l.Host))
	}
	return fields
}

// needLocal keeps this host's counters from passing for those of another host's link of the same name.
func (l *hostLink) needLocal(c engine.Call) {
	if l.isStored {
		c.Raise("%v comes from a stored reading, and cannot be read: list this host's links with rdma.links", l)
	}
}

// sample makes a sample of the link, or of a part of it that has a name of its own.
func (l *hostLink) sample(name string, values *counter.Sample) *samples.Sample {
	sample := ownedBy("link", name, values)
	sample.Subject = l
	return sample
}

// failure converts an error in reading this link.
func (l *hostLink) failure(c engine.Call, err error) *engine.Error {
	return newError(c, l, "link", err)
}

// linkLayers are the kernel's words.
var linkLayers = &engine.Enum{Name: "LinkLayer", Values: []string{"InfiniBand", "Ethernet", "Unknown"}}

func hostLinkType() *engine.Type {
	return &engine.Type{
		Name: "HostLink",
		Summary: "One port of a host's RDMA device, as it was when listed. In a record it becomes `device` and `port`, " +
			"and `host` too if it comes from `rdma.unpack`.",
		Fields: []engine.Field{
			bind.Field("name", "string", "such as mlx5_0/1",
				func(_ engine.Call, l *hostLink) lua.LValue { return bind.String(l.Name()) }),
			bind.Field("host", "string", "its host's name",
				func(_ engine.Call, l *hostLink) lua.LValue { return bind.String(l.Host) }),
			bind.Field("boot_id", "string|nil", "changes at each boot of its host",
				func(_ engine.Call, l *hostLink) lua.LValue { return bind.Optional(l.BootID) }),
			bind.Field("device", "string", "",
				func(_ engine.Call, l *hostLink) lua.LValue { return bind.String(l.Device) }),
			bind.Field("number", "integer", "the port's number", linkNumber),
			bind.Field("index", "integer|nil", "the kernel's number for the device; nil without netlink", linkIndex),
			bind.Field("state", "string|nil", "Down, Initialize, Armed or Active; nil if it cannot be read", linkState).Of(bind.PortStates),
			bind.Field("physical_state", "string|nil", "such as LinkUp or Polling", linkPhysicalState).Of(bind.PhysicalStates),
			bind.Field("link_layer", "string|nil", "InfiniBand, or Ethernet for RoCE and iWARP",
				func(_ engine.Call, l *hostLink) lua.LValue { return bind.Optional(l.LinkLayer) }).Of(linkLayers),
			bind.Field("rate", "string|nil", "in the kernel's words, such as 200 Gb/sec (4X HDR)",
				func(_ engine.Call, l *hostLink) lua.LValue { return bind.Optional(l.Rate) }),
			bind.Field("gbps", "number|nil", "the rate in Gb/s", linkGbps),
			bind.Field("lid", "integer|nil", "",
				func(_ engine.Call, l *hostLink) lua.LValue { return bind.Nonzero(l.LID) }),
			bind.Field("guid", "string|nil", "an InfiniBand port's GUID, which `pma.read` takes", linkGUID),
			bind.Field("netdev", "string|nil", "the network interface that goes with it",
				func(_ engine.Call, l *hostLink) lua.LValue { return bind.Optional(l.Netdev) }),
		},
	}
}

func linkNumber(_ engine.Call, l *hostLink) lua.LValue { return bind.Number(l.Number) }

func linkGbps(_ engine.Call, l *hostLink) lua.LValue { return bind.Nonzero(l.Gigabits()) }

func linkIndex(_ engine.Call, l *hostLink) lua.LValue {
	if !l.Parent.Netlink {
		return lua.LNil
	}
	return bind.Number(l.Parent.Index)
}

func linkState(_ engine.Call, l *hostLink) lua.LValue { return stateName(l.State) }

func stateName(state int) lua.LValue {
	if state == 0 {
		return lua.LNil
	}
	return bind.String(fabric.StateName(state))
}

func linkPhysicalState(_ engine.Call, l *hostLink) lua.LValue {
	if l.PhysicalState == 0 {
		return lua.LNil
	}
	return bind.String(fabric.PhysicalStateName(l.PhysicalState))
}

// linkGUID gives the low half of the GID, which is a GUID only on InfiniBand.
func linkGUID(_ engine.Call, l *hostLink) lua.LValue {
	guid := binary.BigEndian.Uint64(l.GID[8:])
	if guid == 0 || !l.InfiniBand() {
		return lua.LNil
	}
	return bind.String(bind.GUID(guid))
}
