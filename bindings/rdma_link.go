package bindings

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/rdma"
	lua "github.com/yuin/gopher-lua"
)

// hostLinkObject is a port of the local host.
type hostLinkObject struct{ rdma.Link }

func (*hostLinkObject) TypeName() string { return "HostLink" }
func (l *hostLinkObject) String() string { return l.Name() }

func (l *hostLinkObject) Fields(string) []record.Field {
	return []record.Field{record.Text("device", l.Device), record.Integer("port", uint64(l.Number))}
}

// nonzero gives nil for 0.
func nonzero[N ~uint16 | ~uint32 | ~int | ~float64](n N) lua.LValue {
	if n == 0 {
		return lua.LNil
	}
	return lua.LNumber(n)
}

func codeName(code int, name func(int) string) lua.LValue {
	if code == 0 {
		return lua.LNil
	}
	return str(name(code))
}

func hostLinkType() *engine.Type {
	type link = *hostLinkObject
	return &engine.Type{
		Name: "HostLink", Summary: "One port of a local RDMA device, as it was when listed. In a record it becomes `device` and `port`.",
		Fields: []engine.Field{
			field("name", "string", "such as mlx5_0/1", func(_ call, l link) lua.LValue { return str(l.Name()) }),
			field("device", "string", "", func(_ call, l link) lua.LValue { return str(l.Device) }),
			field("port", "integer", "", func(_ call, l link) lua.LValue { return num(l.Number) }),
			field("index", "integer|nil", "the kernel's number for the device; nil without netlink", func(_ call, l link) lua.LValue {
				if !l.Parent.Netlink {
					return lua.LNil
				}
				return num(l.Parent.Index)
			}),
			field("state", "string|nil", "Down, Initialize, Armed or Active; nil if it cannot be read", func(_ call, l link) lua.LValue { return codeName(l.State, fabric.StateName) }),
			field("physical_state", "string|nil", "such as LinkUp or Polling", func(_ call, l link) lua.LValue { return codeName(l.PhysicalState, fabric.PhysicalStateName) }),
			field("link_layer", "string|nil", "InfiniBand, or Ethernet for RoCE and iWARP", func(_ call, l link) lua.LValue { return optional(l.LinkLayer) }),
			field("rate", "string|nil", "in the kernel's words, such as 200 Gb/sec (4X HDR)", func(_ call, l link) lua.LValue { return optional(l.Rate) }),
			field("gigabits", "number|nil", "the rate in Gb/s", func(_ call, l link) lua.LValue { return nonzero(l.Gigabits()) }),
			field("lid", "integer|nil", "", func(_ call, l link) lua.LValue { return nonzero(l.LID) }),
			field("guid", "string|nil", "an InfiniBand port's GUID, which `pma.read` takes", func(_ call, l link) lua.LValue {
				if id := binary.BigEndian.Uint64(l.GID[8:]); id != 0 && l.InfiniBand() {
					return str(guid(id))
				}
				return lua.LNil
			}),
			field("netdev", "string|nil", "the network interface that goes with it", func(_ call, l link) lua.LValue { return optional(l.Netdev) }),
		},
	}
}

// hostDevices gives the device of that name, or all of them for "".
func (s *Session) hostDevices(name string, sysfsOnly bool) (*rdma.Host, []rdma.Device, error) {
	host, err := s.rdmaHost()
	if err != nil {
		return nil, nil, err
	}
	devices, err := host.Devices(sysfsOnly)
	if err != nil || name == "" {
		return host, devices, err
	}
	var names []string
	for _, d := range devices {
		if names = append(names, d.Name); d.Name == name {
			return host, []rdma.Device{d}, nil
		}
	}
	return nil, nil, unknownLink{name, strings.Join(names, ", ")}
}

// hostLinks resolves a HostLink, "DEVICE", "DEVICE/PORT" or nil for all. Among all, a device that fails is reported and left out.
func (s *Session) hostLinks(c call, v lua.LValue, sysfsOnly bool) (host *rdma.Host, links []rdma.Link, err error) {
	if link, ok := engine.As[*hostLinkObject](v); ok {
		host, err = s.rdmaHost()
		return host, []rdma.Link{link.Link}, err
	}
	name, port := "", -1
	if v != lua.LNil {
		name, port, err = rdma.SplitName(v.String())
		c.Reject(err)
	}
	host, devices, err := s.hostDevices(name, sysfsOnly)
	if err != nil {
		return nil, nil, err
	}
	for _, d := range devices {
		found, err := host.Links(d)
		if err != nil && name != "" {
			return nil, nil, fmt.Errorf("%s: %w", d.Name, err)
		} else if err != nil {
			c.Report(hostError(c, nil, "", fmt.Errorf("%s: %w", d.Name, err)))
		}
		links = append(links, found...)
	}
	if port < 0 {
		return host, links, nil
	} else if i := slices.IndexFunc(links, func(l rdma.Link) bool { return l.Number == port }); i >= 0 {
		return host, links[i : i+1], nil
	}
	return nil, nil, unknownLink{v.String(), linkNames(links)}
}

func linkNames(links []rdma.Link) string {
	var names []string
	for _, l := range links {
		names = append(names, l.Name())
	}
	return strings.Join(names, ", ")
}

// onLink makes a function of one link, which is its first argument.
func (s *Session) onLink(read func(call, *rdma.Host, *hostLinkObject) (lua.LValue, error)) func(call) results {
	return func(c call) results {
		host, links, err := s.hostLinks(c, c.Arg(1), false)
		if err != nil {
			return failHost(c, err)
		} else if len(links) != 1 {
			c.Reject(fmt.Errorf("%s has several ports: name one of %s", c.Text(1), linkNames(links)))
		}
		link := &hostLinkObject{links[0]}
		value, err := read(c, host, link)
		if err != nil {
			return c.Fail(hostError(c, link, "link", err))
		}
		return ret(value)
	}
}
