package sim

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/ibtally/ibtally/hw/acm"
	"github.com/ibtally/ibtally/hw/fabric"
)

// ACMFaults lists the ways in which the simulated ibacm can fail.
var ACMFaults = []string{"absent", "silent", "short", "oversized"}

// ACM is how the host's ibacm behaves.
type ACM struct {
	Fault    string  // one of ACMFaults, or ""
	Requests float64 // each second, over all endpoints
	Hits     float64 // the share of them that its caches answer
}

// acmEndpoints are the partitions of the host's first port, with the quarters of all requests that each gets.
var acmEndpoints = []struct {
	pkey      uint16
	quarters  uint64
	addresses []string
}{{0xffff, 3, []string{"compute", "192.0.2.1", "2001:db8::1"}}, {0x8001, 1, []string{"storage", "198.51.100.1"}}}

// SetACM changes the daemon's load and health.
func (s *Sim) SetACM(to ACM) Change {
	set := func(a ACM, sign float64) {
		hits, misses := a.Requests*a.Hits/4, a.Requests*(1-a.Hits)/4
		s.host.requests.add(s.now, map[string]float64{"resolve_count": a.Requests / 4,
			"addr_query_count": misses, "addr_cache_count": hits, "route_query_count": misses, "route_cache_count": hits}, sign)
	}
	return func() func() {
		was := s.machine().acm
		swap := func(next ACM) {
			set(s.host.acm, -1)
			set(next, 1)
			s.host.acm = next
		}
		swap(to)
		return func() { swap(was) }
	}
}

// acmConn answers each request as it is written.
type acmConn struct {
	sim   *Sim
	reply bytes.Buffer
}

// DialACM connects to the host's ibacm, whatever the address. It answers as of the last Advance.
func (s *Sim) DialACM(context.Context, string, string) (io.ReadWriteCloser, error) {
	if s.machine().acm.Fault == "absent" {
		return nil, syscall.ECONNREFUSED
	}
	return &acmConn{sim: s}, nil
}

func (*acmConn) Close() error { return nil }

func (c *acmConn) Read(b []byte) (int, error) {
	if c.sim.host.acm.Fault == "silent" {
		return 0, os.ErrDeadlineExceeded
	}
	return c.reply.Read(b)
}

func (c *acmConn) Write(request []byte) (int, error) {
	const headerSize, entrySize = 16, 72
	if len(request) < headerSize || (len(request)-headerSize)%entrySize != 0 || request[0] != 1 {
		return len(request), nil // the daemon hangs up
	}
	header, entries := slices.Clone(request[:headerSize]), slices.Collect(slices.Chunk(request[headerSize:], entrySize))
	var body []byte
	var order binary.ByteOrder = binary.BigEndian
	switch header[1] {
	case 1:
		order = binary.NativeEndian
		body, header[2] = c.sim.acmResolve(entries)
	case 2:
		body, header[2] = c.sim.acmCounters(header[4], entries)
		header[3] = uint8(len(body) / 8)
	case 3:
		body, header[2] = c.sim.acmEndpoint(int(header[3]))
	default:
		return len(request), nil
	}
	if header[1] |= 0x80; c.sim.host.acm.Fault == "oversized" {
		body = append(body, make([]byte, 4000)...)
	}
	order.PutUint16(header[6:], uint16(headerSize+len(body)))
	if c.reply.Write(append(header, body...)); c.sim.host.acm.Fault == "short" {
		c.reply.Truncate(c.reply.Len() - 5)
	}
	return len(request), nil
}

// The statuses of a reply.
const (
	acmInvalid  = 2
	acmNoData   = 3
	acmNoSource = 7
)

func acmAddress(entry []byte) string {
	switch binary.NativeEndian.Uint16(entry[4:]) {
	case 2:
		return netip.AddrFrom4([4]byte(entry[8:])).String()
	case 3:
		return netip.AddrFrom16([16]byte(entry[8:])).String()
	}
	return string(bytes.TrimRight(entry[8:], "\x00"))
}

func acmHolder(entry []byte) int {
	for i, e := range acmEndpoints {
		if slices.Contains(e.addresses, acmAddress(entry)) {
			return i
		}
	}
	return -1
}

func (s *Sim) acmCounters(number uint8, entries [][]byte) (body []byte, status uint8) {
	quarters := uint64(4)
	switch {
	case len(entries) > 0 && acmHolder(entries[0]) >= 0:
		quarters = acmEndpoints[acmHolder(entries[0])].quarters
	case len(entries) > 0 || number > 1: // the daemon takes the number as a port too
		return nil, acmNoSource
	case number == 1:
		quarters = acmEndpoints[0].quarters
	}
	for _, info := range acm.Counters {
		body = binary.BigEndian.AppendUint64(body, quarters*s.host.requests.value(info.Name, s.now))
	}
	return body, 0
}

func (s *Sim) acmEndpoint(number int) (body []byte, status uint8) {
	if number < 1 || number > len(acmEndpoints) {
		return nil, acmInvalid
	}
	e := acmEndpoints[number-1]
	body = make([]byte, 80+64*len(e.addresses))
	if origin := s.Origin(); origin != nil {
		binary.BigEndian.PutUint64(body, origin.Node.GUID)
	}
	body[8], body[9] = 1, 1
	binary.BigEndian.PutUint16(body[12:], e.pkey)
	binary.BigEndian.PutUint16(body[14:], uint16(len(e.addresses)))
	for i, text := range append([]string{"ibacmp"}, e.addresses...) {
		copy(body[16+64*i:], text)
	}
	return body, 0
}

// acmResolve knows each adapter of the subnet by the first word of its description.
func (s *Sim) acmResolve(entries [][]byte) (body []byte, status uint8) {
	source := 0
	if len(entries) == 0 {
		return nil, acmInvalid
	} else if len(entries) > 1 {
		if source = acmHolder(entries[0]); source < 0 {
			return nil, acmNoSource
		}
	}
	origin, wanted := s.Origin(), acmAddress(entries[len(entries)-1])
	for _, n := range s.Fabric.Nodes {
		name, _, _ := strings.Cut(n.Description, " ")
		if to := n.Entry(); name == wanted && n.Type == fabric.CA && to != nil && origin != nil && s.owner(origin, to.LID()) == to {
			body = make([]byte, 72)
			binary.NativeEndian.PutUint16(body[4:], 0x10)
			record, dgid, sgid := body[8:], gid(to), gid(origin)
			copy(record[8:], dgid[:])
			copy(record[24:], sgid[:])
			binary.BigEndian.PutUint16(record[40:], to.LID())
			binary.BigEndian.PutUint16(record[42:], origin.LID())
			binary.BigEndian.PutUint16(record[50:], acmEndpoints[source].pkey)
			record[53], record[54], record[55] = s.Wire.SL, 0x85, 0x90 // exactly 4096 bytes and 100 Gb/s
			return body, 0
		}
	}
	return nil, acmNoData
}
