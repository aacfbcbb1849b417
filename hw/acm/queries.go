package acm

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/hw/counter"
)

const (
	addressSize  = 64
	entrySize    = 8 + addressSize
	maxBody      = 8 * entrySize
	endpointSize = 80
	flagSource   = 1
	flagTarget   = 2
	typeName     = 1
	typeIPv4     = 2
	typeIPv6     = 3
	typePath     = 0x10
)

// Counters describes the daemon's counters, in the order that it sends them.
var Counters = []counter.Info{
	{Name: "error_count", Unit: "requests", Meaning: "ibacm failed to resolve a request.", Advice: "Read ibacm's log, and check that the subnet manager answers."},
	{Name: "resolve_count", Unit: "requests", Meaning: "Programs asked ibacm for a path."},
	{Name: "no_data", Unit: "requests", Meaning: "ibacm had no answer to give.", Advice: "Check that the destinations run ibacm, or are in its hosts file."},
	{Name: "addr_query_count", Unit: "requests", Meaning: "ibacm had to ask the network for an address."},
	{Name: "addr_cache_count", Unit: "requests", Meaning: "ibacm found an address in its cache."},
	{Name: "route_query_count", Unit: "requests", Meaning: "ibacm had to ask the subnet administrator for a path.", Advice: "If this keeps rising, lengthen route_timeout or preload the routes."},
	{Name: "route_cache_count", Unit: "requests", Meaning: "ibacm found a path in its cache."},
}

// Address is a name or an IP address, in the daemon's form.
type Address struct {
	text string
	kind uint16
	data []byte
}

// ParseAddress reads text as a "name", as an "ip" address, or for "" as whichever it looks like.
func ParseAddress(text, form string) (Address, error) {
	ip, err := netip.ParseAddr(text)
	switch {
	case form != "" && form != "name" && form != "ip":
		return Address{}, fmt.Errorf("an address's form is name or ip, not %q", form)
	case err == nil && form != "name" && ip.Is4():
		return Address{text, typeIPv4, ip.AsSlice()}, nil
	case err == nil && form != "name":
		return Address{text, typeIPv6, ip.AsSlice()}, nil
	case form == "ip":
		return Address{}, fmt.Errorf("%q is not an IPv4 or IPv6 address: give one, or ask for it as a name", text)
	case text == "" || len(text) >= addressSize || strings.Contains(text, "\x00"):
		return Address{}, fmt.Errorf("%q cannot be an ibacm name, which has 1 to %d characters", text, addressSize-1)
	}
	return Address{text, typeName, []byte(text)}, nil
}

func (a Address) entry(flags uint32) []byte {
	entry := make([]byte, entrySize)
	binary.NativeEndian.PutUint32(entry, flags)
	binary.NativeEndian.PutUint16(entry[4:], a.kind)
	copy(entry[8:], a.data)
	return entry
}

func cString(b []byte) string {
	text, _, _ := strings.Cut(string(b), "\x00")
	return text
}

// Endpoint is one partition on one local port.
type Endpoint struct {
	Number    int // among all endpoints, from 1
	PortIndex int // among those with the same port number, from 1
	GUID      uint64
	Port      uint8
	PKey      uint16
	Provider  string
	Addresses []string

	own []string // the addresses that no other endpoint has
}

// Endpoints lists every endpoint, which the daemon does when asked about port 0.
func (c *Client) Endpoints(ctx context.Context) (list []Endpoint, err error) {
	onPort, holders := map[uint8]int{}, map[string]int{}
	for number := 1; ; number++ {
		if number > math.MaxUint8 {
			return nil, errors.New("ibacm has more endpoints than its protocol can number: ask for each by address")
		}
		_, body, err := c.exchange(ctx, opEndpoint, [3]byte{uint8(number)}, nil, math.MaxUint16-headerSize)
		if errors.Is(err, statusInvalid) {
			break
		} else if err != nil {
			return nil, err
		} else if len(body) < endpointSize || len(body) != endpointSize+addressSize*int(binary.BigEndian.Uint16(body[14:])) {
			return nil, c.malformed("%d bytes do not fit an endpoint and its addresses", len(body))
		}
		onPort[body[8]]++
		e := Endpoint{Number: number, PortIndex: onPort[body[8]], GUID: binary.BigEndian.Uint64(body), Port: body[8],
			PKey: binary.BigEndian.Uint16(body[12:]), Provider: cString(body[16:endpointSize])}
		for address := range slices.Chunk(body[endpointSize:], addressSize) {
			e.Addresses = append(e.Addresses, cString(address))
			holders[strings.ToLower(cString(address))]++
		}
		list = append(list, e)
	}
	for i, e := range list {
		list[i].own = slices.DeleteFunc(slices.Clone(e.Addresses), func(address string) bool { return holders[strings.ToLower(address)] > 1 })
	}
	return list, nil
}

func (c *Client) counters(ctx context.Context, index uint8, body []byte) (*counter.Sample, error) {
	count, body, err := c.exchange(ctx, opCounters, [3]byte{1: index}, body, maxBody)
	if err != nil {
		return nil, err
	} else if count == 0 || len(body) != 8*int(count) {
		return nil, c.malformed("%d counters in %d bytes", count, len(body))
	}
	fields, values := make([]counter.Field, count), make([]uint64, count)
	for i := range fields {
		fields[i], values[i] = counter.Field{Name: fmt.Sprint("counter_", i+1), Bits: 64}, binary.BigEndian.Uint64(body[8*i:])
		if i < len(Counters) {
			fields[i].Name = Counters[i].Name
		}
	}
	return &counter.Sample{Layout: counter.NewLayout(fields), Time: c.Now(), Values: values}, nil
}

// Combined reads the counters of the whole daemon.
func (c *Client) Combined(ctx context.Context) (*counter.Sample, error) {
	return c.counters(ctx, 0, nil)
}

// ByAddress reads the counters of the endpoint that has an address.
func (c *Client) ByAddress(ctx context.Context, a Address) (*counter.Sample, error) {
	sample, err := c.counters(ctx, 0, a.entry(flagSource))
	if errors.Is(err, statusNoSource) {
		err = fmt.Errorf("%w with the address %q: `ibtally acmperf -e` lists them", ErrNotFound, a.text)
	}
	return sample, err
}

// ByEndpoint reads an endpoint's counters. It goes by address, because the daemon takes a number N to mean the Nth
// endpoint of port N.
func (c *Client) ByEndpoint(ctx context.Context, e Endpoint) (*counter.Sample, error) {
	for _, text := range e.own {
		// The list does not say whether the daemon holds "192.0.2.1" as an address or as a name.
		for _, form := range []string{"ip", "name"} {
			if address, err := ParseAddress(text, form); err == nil {
				if sample, err := c.ByAddress(ctx, address); !errors.Is(err, ErrNotFound) {
					return sample, err
				}
			}
		}
	}
	if e.PortIndex == int(e.Port) {
		return c.counters(ctx, e.Port, nil)
	}
	return nil, errors.New("ibacm finds it by no address of its own: give it a name in ibacm_addr.cfg")
}

// Path is the part of a path record that says how packets travel.
type Path struct {
	DGID, SGID       netip.Addr
	DLID, SLID, PKey uint16
	SL, RateCode     uint8
	MTU              int // in bytes; 0 for an unknown code
}

// Resolve asks for a path. With no source the daemon chooses one.
func (c *Client) Resolve(ctx context.Context, source *Address, target Address) (Path, error) {
	var request []byte
	if source != nil {
		request = source.entry(flagSource)
	}
	_, body, err := c.exchange(ctx, opResolve, [3]byte{}, append(request, target.entry(flagTarget)...), maxBody)
	if err != nil {
		return Path{}, err
	}
	for entry := range slices.Chunk(body, entrySize) {
		if len(entry) == entrySize && binary.NativeEndian.Uint16(entry[4:]) == typePath {
			r, be := entry[8:], binary.BigEndian
			path := Path{DGID: netip.AddrFrom16([16]byte(r[8:])), SGID: netip.AddrFrom16([16]byte(r[24:])), DLID: be.Uint16(r[40:]), SLID: be.Uint16(r[42:]),
				PKey: be.Uint16(r[50:]), SL: r[53] & 0xf, RateCode: r[55] & 0x3f}
			if code := r[54] & 0x3f; code >= 1 && code <= 5 {
				path.MTU = 128 << code
			}
			return path, nil
		}
	}
	return Path{}, c.malformed("it holds no path")
}
