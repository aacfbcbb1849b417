package acm

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// reply builds an answer with a zero TID.
func reply(opcode, count uint8, body []byte) []byte {
	header := make([]byte, headerSize)
	copy(header, []byte{version, opcode | opAck, 0, count})
	lengthOrder(opcode).PutUint16(header[6:], uint16(headerSize+len(body)))
	return append(header, body...)
}

func answering(request, answer []byte) []byte {
	if answer = slices.Clone(answer); len(answer) >= headerSize {
		copy(answer[8:headerSize], request[8:])
	}
	return answer
}

func localClient(run string, timeout time.Duration) *Client {
	return &Client{Places: Places("", run), Dial: Dial, Timeout: timeout, Now: time.Now}
}

func listen(t *testing.T) (run string, listener net.Listener) {
	run = t.TempDir()
	listener, err := net.Listen("unix", filepath.Join(run, "ibacm-unix.sock"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return run, listener
}

// daemon answers one request and hangs up.
func daemon(t *testing.T, answer []byte) *Client {
	run, listener := listen(t)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			request := make([]byte, headerSize)
			_, _ = io.ReadFull(conn, request)
			_, _ = conn.Write(answering(request, answer))
		}
	}()
	return localClient(run, time.Minute)
}

var sevenCounters = reply(opCounters, 7, append(bytes.Repeat([]byte{0xff}, 8), append(make([]byte, 47), 9)...))

func TestCountersStayExact(t *testing.T) {
	sample, err := daemon(t, sevenCounters).Combined(t.Context())
	if err != nil || !slices.Equal(sample.Values, []uint64{1<<64 - 1, 0, 0, 0, 0, 0, 9}) || sample.Layout.Fields[6].Name != "route_cache_count" {
		t.Errorf("%+v, %v", sample, err)
	}
}

func TestAbsentDaemon(t *testing.T) {
	run := t.TempDir()
	if _, err := localClient(run, time.Minute).Combined(t.Context()); !errors.Is(err, ErrAbsent) || !strings.Contains(err.Error(), run) {
		t.Error(err)
	}
}

func TestSilentDaemon(t *testing.T) {
	run, _ := listen(t)
	if _, err := localClient(run, 200*time.Millisecond).Combined(t.Context()); !errors.Is(err, ErrSilent) {
		t.Error(err)
	}
}

func TestBadReplies(t *testing.T) {
	for message, answer := range map[string][]byte{
		"after 0 of 16":          nil,
		"after 9 of 16":          sevenCounters[:9],
		"after 71 of 72":         sevenCounters[:71],
		"claims 4016 bytes":      reply(opCounters, 7, make([]byte, 4000)),
		"7 counters in 48 bytes": reply(opCounters, 7, make([]byte, 48)),
		"7 counters in 64 bytes": reply(opCounters, 7, make([]byte, 64)),
		"0 counters in 0 bytes":  reply(opCounters, 0, nil),
		"does not match":         reply(opEndpoint, 7, make([]byte, 56)),
	} {
		if sample, err := daemon(t, answer).Combined(t.Context()); sample != nil || err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("want %q, got %+v and %v", message, sample, err)
		}
	}
}

func TestAnnouncedPortComesAfterTheSocket(t *testing.T) {
	run := t.TempDir()
	if err := os.WriteFile(filepath.Join(run, "ibacm-tcp.port"), []byte("7001\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if places := Places("", run); len(places) != 2 || places[0].Network != "unix" || places[1].Address != "127.0.0.1:7001" {
		t.Errorf("%+v", places)
	}
}

// canned is a connection that gives one answer to any request.
type canned struct {
	io.Reader
	answer []byte
}

func (*canned) Close() error { return nil }

func (c *canned) Write(request []byte) (int, error) {
	c.Reader = bytes.NewReader(answering(request, c.answer))
	return len(request), nil
}

func FuzzReplies(f *testing.F) {
	endpoint := make([]byte, endpointSize+addressSize)
	endpoint[15], endpoint[endpointSize] = 1, 'a'
	f.Add(sevenCounters)
	f.Add(reply(opEndpoint, 1, endpoint))
	f.Add(reply(opResolve, 0, Address{kind: typePath}.entry(0)))
	f.Fuzz(func(t *testing.T, answer []byte) {
		// The last request is refused, which ends the list of endpoints.
		answers := [][]byte{answer, answer, answer, reply(opEndpoint, 0, nil)}
		answers[3][2] = uint8(statusInvalid)
		c := &Client{Places: []Place{{}}, Timeout: time.Minute, Now: time.Now, Dial: func(context.Context, string, string) (io.ReadWriteCloser, error) {
			conn := &canned{answer: answers[0]}
			answers = answers[1:]
			return conn, nil
		}}
		if sample, err := c.Combined(t.Context()); err == nil {
			for i, value := range sample.Values {
				if value != binary.BigEndian.Uint64(answer[headerSize+8*i:]) {
					t.Errorf("counter %d is %d", i, value)
				}
			}
		}
		if path, err := c.Resolve(t.Context(), nil, Address{}); err == nil && (path.MTU > 4096 || len(answer) < headerSize+entrySize) {
			t.Errorf("%+v from %d bytes", path, len(answer))
		}
		if list, _ := c.Endpoints(t.Context()); len(list) > 0 && headerSize+endpointSize+addressSize*len(list[0].Addresses) > len(answer) {
			t.Errorf("%+v from %d bytes", list, len(answer))
		}
	})
}
