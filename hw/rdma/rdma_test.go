package rdma

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/rdma/nldev"
	"github.com/ibtally/ibtally/hw/sysfs"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

var mlx5 = Link{Port: sysfs.Port{Device: "mlx5_0", Number: 1}, Parent: Device{Name: "mlx5_0", Netlink: true}}

// peer answers requests with the bodies of its replies.
type peer func(netlink.Message) ([][]byte, error)

func (peer) SetDeadline(time.Time) error { return nil }
func (peer) Close() error                { return nil }

func (p peer) Execute(request netlink.Message) (replies []netlink.Message, err error) {
	bodies, err := p(request)
	for _, body := range bodies {
		replies = append(replies, netlink.Message{Data: body})
	}
	return replies, err
}

func (p peer) host() *Host {
	return &Host{Sysfs: sysfs.Tree{FS: fstest.MapFS{}}, Dial: func() (Conn, error) { return p, nil }, Now: time.Now,
		Command: func(pid uint32) string { return map[uint32]string{27323: "python3"}[pid] }}
}

func always(bodies ...[]byte) peer {
	return func(netlink.Message) ([][]byte, error) { return bodies, nil }
}

type exchange struct {
	request netlink.Message
	reply   []byte
}

// capture gives each request that the real rdma sent, with the body of the first reply.
func capture(t testing.TB) (list []exchange) {
	text, err := os.ReadFile("testdata/netlink-mock-qp-counters.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		data, err := hex.DecodeString(strings.TrimSpace(line[1:]))
		switch {
		case err != nil:
		case line[0] == '>':
			header := netlink.Header{Type: netlink.HeaderType(binary.LittleEndian.Uint16(data[4:])), Flags: netlink.HeaderFlags(binary.LittleEndian.Uint16(data[6:]))}
			list = append(list, exchange{request: netlink.Message{Header: header, Data: data[16:]}})
		case line[0] == '<' && list[len(list)-1].reply == nil:
			list[len(list)-1].reply = data[16:]
		}
	}
	return list
}

// replay answers only the requests that rdma made, byte for byte but for its Acknowledge flag.
func replay(t testing.TB) peer {
	list := capture(t)
	return func(m netlink.Message) ([][]byte, error) {
		for _, e := range list {
			if h := e.request.Header; h.Type == m.Header.Type && h.Flags&^netlink.Acknowledge == m.Header.Flags && bytes.Equal(e.request.Data, m.Data) {
				return [][]byte{e.reply}, nil
			}
		}
		return nil, unix.EINVAL
	}
}

func counts(s *counter.Sample) (text string) {
	for i, field := range s.Layout.Fields {
		text += fmt.Sprint(" ", field.Name, " ", s.Values[i])
	}
	return text
}

func TestCapture(t *testing.T) {
	h := replay(t).host()
	devices, err1 := h.Devices(false)
	sets, err2 := h.QPCounters(mlx5)
	mode, err3 := h.QPMode(mlx5)
	regions, err4 := h.MRs(mlx5.Parent)
	port, err5 := h.Counters(mlx5)
	optional, err6 := h.OptionalCounters(mlx5)
	if err := errors.Join(err1, err2, err3, err4, err5, err6); err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintln(devices, mode, optional) + counts(port) + "\n"
	for _, s := range sets {
		got += fmt.Sprintf("cntn %d %q pid %d %q %v%s\n", s.ID, s.QPType, s.PID, s.Command, s.LQPNs, counts(s.Counters))
	}
	for _, r := range regions {
		got += fmt.Sprintf("mrn %d%s\n", r.Number, counts(r.Counters))
	}
	const want = `[{mlx5_0 0 true}] {true true true} [{cc_rx_ce_pkts true} {cc_rx_cnp_pkts false}]
 rx_write_requests 19 cc_rx_ce_pkts 1
cntn 4 "RC" pid 0 "" [178 179] rx_write_requests 12 out_of_buffer 18446744073709551615
cntn 5 "UD" pid 27323 "python3" [200] rx_write_requests 0 out_of_buffer 3
cntn 6 "" pid 0 "" [201] rx_write_requests 7 out_of_buffer 0
mrn 2 page_faults 5 page_invalidations 1 page_prefetch 0
mrn 3
`
	if got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestInvalidRequestIsExplained(t *testing.T) {
	h := replay(t).host()
	if _, err := h.QPs(mlx5.Parent); !errors.Is(err, ErrUnsupported) {
		t.Errorf("an unknown request: %v", err)
	}
	if _, err := h.MRs(Device{"mlx5_9", 9, true}); !errors.Is(err, ErrGone) {
		t.Errorf("an unknown device: %v", err)
	}
	if _, err := h.MRs(Device{"mlx5_9", 0, true}); !errors.Is(err, ErrGone) {
		t.Errorf("an index with a new owner: %v", err)
	}
}

func TestKernelWithoutRDMA(t *testing.T) {
	h := always().host()
	h.Dial = func() (Conn, error) { return nil, unix.EPROTONOSUPPORT }
	if _, err := h.Devices(false); !errors.Is(err, ErrNoDevice) {
		t.Errorf("devices: %v", err)
	}
	if _, err := h.QPCounters(mlx5); !errors.Is(err, ErrNoNetlink) {
		t.Errorf("QP counters: %v", err)
	}
}

func TestCutReplyIsAnError(t *testing.T) {
	const tableStart = 20
	whole := capture(t)[1].reply
	for n := tableStart + 1; n < len(whole); n++ {
		if sets, err := always(whole[:n]).host().QPCounters(mlx5); err == nil {
			t.Errorf("%d of %d bytes gave %d sets and no error", n, len(whole), len(sets))
		}
	}
}

func FuzzReplies(f *testing.F) {
	for _, e := range capture(f) {
		f.Add(e.reply)
	}
	f.Fuzz(func(t *testing.T, reply []byte) {
		h := always(reply).host()
		_, _ = h.Devices(false)
		_, _ = h.Links(mlx5.Parent)
		_, _ = h.QPMode(mlx5)
		_, _ = h.QPs(mlx5.Parent)
		_, _ = h.MRs(mlx5.Parent)
		_, _ = h.OptionalCounters(mlx5)
		var samples []*counter.Sample
		if sample, err := h.Counters(mlx5); err == nil {
			samples = append(samples, sample)
		}
		if sets, err := h.QPCounters(mlx5); err == nil {
			for _, set := range sets {
				samples = append(samples, set.Counters)
			}
		}
		for _, s := range samples {
			for i, field := range s.Layout.Fields {
				if !bytes.Contains(reply, binary.NativeEndian.AppendUint64(nil, s.Values[i])) || field.Name == "" {
					t.Errorf("%q = %d is not in the reply", field.Name, s.Values[i])
				}
			}
		}
	})
}

// BenchmarkQPCounterDump reports the time for each counter set, which must not grow with their number.
func BenchmarkQPCounterDump(b *testing.B) {
	var p parser
	sets := p.split(capture(b)[1].reply)
	table, _ := sets.find(nldev.StatCounters)
	one := p.split(table)[1].Data
	for _, n := range []int{1000, 10_000, 100_000} {
		var bodies [][]byte
		for id := range uint32(n) {
			row := slices.Clone(one)
			binary.NativeEndian.PutUint32(row[12:], id)
			e := netlink.NewAttributeEncoder()
			e.String(nldev.DeviceName, mlx5.Device)
			e.Nested(nldev.StatCounters, func(e *netlink.AttributeEncoder) error { e.Bytes(nldev.StatCounter, row); return nil })
			body, _ := e.Encode()
			bodies = append(bodies, body)
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				if sets, err := always(bodies...).host().QPCounters(mlx5); err != nil || len(sets) != n || int(sets[n-1].ID) != n-1 {
					b.Fatal(len(sets), err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/set")
		})
	}
}
