// Package acm talks to ibacm, the daemon that resolves and caches InfiniBand addresses and paths.
package acm

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	headerSize = 16
	version    = 1
	opResolve  = 1
	opCounters = 2
	opEndpoint = 3
	opAck      = 0x80
)

// The failures that callers tell apart.
var (
	ErrAbsent   = errors.New("cannot reach ibacm")
	ErrSilent   = errors.New("did not answer")
	ErrNotFound = errors.New("ibacm has no endpoint")
)

// Status is the daemon's reason for refusing a request.
type Status uint8

const (
	statusInvalid  Status = 2
	statusNoSource Status = 7
)

func (s Status) Error() string {
	return "ibacm answered: " + cmp.Or(map[Status]string{
		1: "out of memory", statusInvalid: "invalid request", 3: "no data; check that the destination is up and known to ibacm",
		5: "not connected; check the port and the subnet manager", 6: "timed out; check the destination and the subnet manager",
		statusNoSource: "no endpoint has that source address", 8: "unusable kind of source address",
		9: "unknown destination", 10: "unusable kind of destination address",
	}[s], "status "+strconv.Itoa(int(s)))
}

// Place is somewhere that the daemon may listen.
type Place struct {
	Name             string // as ib_acme prints it
	Network, Address string
}

// Places says where to look for a service: a socket's path, HOST or HOST:PORT. For "" that is the local daemon's
// unix socket, and then its loopback port if it has announced one in the folder run.
func Places(service, run string) []Place {
	announced, _ := os.ReadFile(filepath.Join(run, "ibacm-tcp.port"))
	port := strings.TrimSpace(string(announced))
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		port = ""
	}
	tcp := func(host string) Place {
		return Place{host, "tcp", net.JoinHostPort(strings.Trim(host, "[]"), cmp.Or(port, "6125"))}
	}
	socket := filepath.Join(run, "ibacm-unix.sock")
	switch _, _, err := net.SplitHostPort(service); {
	case strings.Contains(service, "/"):
		return []Place{{service, "unix", service}}
	case err == nil:
		return []Place{{service, "tcp", service}}
	case service != "":
		return []Place{tcp(service)}
	case port != "":
		return []Place{{socket, "unix", socket}, tcp("127.0.0.1")}
	}
	return []Place{{socket, "unix", socket}}
}

// Dial connects to a real daemon.
func Dial(ctx context.Context, network, address string) (io.ReadWriteCloser, error) {
	for {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		// The daemon's backlog holds one client, and a unix socket does not wait for room.
		if !errors.Is(err, syscall.EAGAIN) {
			return conn, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Client makes one connection for each request, so that no late reply can be taken for another's.
type Client struct {
	Places  []Place
	Dial    func(ctx context.Context, network, address string) (io.ReadWriteCloser, error)
	Timeout time.Duration // for each request
	Now     func() time.Time

	reached Place
}

// Service names the place that was last reached.
func (c *Client) Service() string { return c.reached.Name }

func (c *Client) connect(ctx context.Context) (io.ReadWriteCloser, error) {
	var tried []string
	for _, place := range c.Places {
		conn, err := c.Dial(ctx, place.Network, place.Address)
		if err == nil {
			c.reached = place
			return conn, nil
		}
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			err = errno
		}
		tried = append(tried, fmt.Sprintf("%s (%v)", place.Address, err))
	}
	return nil, fmt.Errorf("%w at %s: start it with `systemctl start ibacm`, or say where it listens", ErrAbsent, strings.Join(tried, " or "))
}

// lengthOrder allows for RESOLVE, which alone is in host order.
func lengthOrder(opcode uint8) binary.ByteOrder {
	if opcode == opResolve {
		return binary.NativeEndian
	}
	return binary.BigEndian
}

func (c *Client) malformed(format string, args ...any) error {
	return fmt.Errorf("the reply from %s is malformed (%s): check that this is ibacm, and read its log", c.Service(), fmt.Sprintf(format, args...))
}

// exchange gives a reply's first data byte and its body, which may be at most limit bytes long.
func (c *Client) exchange(ctx context.Context, opcode uint8, data [3]byte, body []byte, limit int) (uint8, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	conn, err := c.connect(ctx)
	if err != nil {
		return 0, nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	broken := func(err error, got, wanted int) error {
		if ctx.Err() != nil || errors.Is(err, os.ErrDeadlineExceeded) {
			return fmt.Errorf("ibacm at %s %w within %v (%d of %d bytes came): read its log, or restart it", c.Service(), ErrSilent, c.Timeout, got, wanted)
		}
		return c.malformed("it hung up after %d of %d bytes", got, wanted)
	}

	request, tid := append(make([]byte, headerSize), body...), rand.Uint64()
	copy(request, []byte{version, opcode, 0, data[0], data[1], data[2]})
	lengthOrder(opcode).PutUint16(request[6:], uint16(len(request)))
	binary.BigEndian.PutUint64(request[8:], tid)
	// The daemon hangs up on a request that comes in two writes.
	if _, err := conn.Write(request); err != nil {
		return 0, nil, broken(err, 0, headerSize)
	}
	var header [headerSize]byte
	if n, err := io.ReadFull(conn, header[:]); err != nil {
		return 0, nil, broken(err, n, headerSize)
	}
	length := int(lengthOrder(opcode).Uint16(header[6:]))
	switch {
	case header[0] != version || header[1]&^opAck != opcode || binary.BigEndian.Uint64(header[8:]) != tid: // "no data" lacks the ACK bit
		return 0, nil, c.malformed("its header does not match the request")
	case header[2] != 0:
		return 0, nil, Status(header[2])
	case length < headerSize || length > headerSize+limit:
		return 0, nil, c.malformed("it claims %d bytes, outside %d to %d", length, headerSize, headerSize+limit)
	}
	body = make([]byte, length-headerSize)
	if n, err := io.ReadFull(conn, body); err != nil {
		return 0, nil, broken(err, headerSize+n, length)
	}
	return header[3], body, nil
}
