package bindings

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/localhost"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/host"
	"github.com/ibtally/ibtally/hw/rdma"
	"github.com/ibtally/ibtally/hw/sysfs"
	"github.com/ibtally/ibtally/scripts"
	"github.com/mdlayher/netlink"
)

// capturedKernel answers only the requests that the real rdma made.
type capturedKernel map[string][]netlink.Message

func (capturedKernel) SetDeadline(time.Time) error { return nil }
func (capturedKernel) Close() error                { return nil }

func (k capturedKernel) Execute(m netlink.Message) ([]netlink.Message, error) {
	if replies, known := k[requestKey(m)]; known {
		return replies, nil
	}
	return nil, syscall.EINVAL
}

func requestKey(m netlink.Message) string {
	list, _ := netlink.UnmarshalAttributes(m.Data)
	slices.SortFunc(list, func(a, b netlink.Attribute) int { return cmp.Compare(a.Type, b.Type) })
	return fmt.Sprint(m.Header.Type, m.Header.Flags&netlink.Dump, list)
}

func TestRdmastatPrintsCapturedQPCountersAsRdmaDoes(t *testing.T) {
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		t.Fatal("the capture is little-endian")
	}
	capture, err := os.ReadFile("../hw/rdma/testdata/netlink-mock-qp-counters.txt")
	if err != nil {
		t.Fatal(err)
	}
	changesSetting := regexp.MustCompile(`^.* (set|bind|unbind) `).MatchString
	cases := slices.DeleteFunc(strings.Split(string(capture), "\n$ rdma ")[2:], changesSetting)
	if len(cases) != 10 {
		t.Fatalf("the capture has %d cases, want 10", len(cases))
	}
	for _, text := range cases {
		line, rest, _ := strings.Cut(text, "\n")
		want, traffic, _ := strings.Cut(rest, "[rc=0]\n")
		kernel, asked := capturedKernel{}, ""
		for datagram := range strings.Lines(traffic) {
			var m netlink.Message
			if data, _ := hex.DecodeString(strings.TrimSpace(datagram[1:])); m.UnmarshalBinary(data) != nil {
				t.Fatalf("bad capture line %q", datagram)
			} else if datagram[0] == '>' {
				asked = requestKey(m)
			} else if m.Header.Type != netlink.Done && m.Header.Type != netlink.Error {
				kernel[asked] = append(kernel[asked], m)
			}
		}
		s := NewSession()
		stack := &rdma.Host{Sysfs: sysfs.Tree{FS: fstest.MapFS{"class/infiniband/mlx5_0/ports/1/state": {Data: []byte("4: ACTIVE")}}}, Now: time.Now,
			Dial: func() (rdma.Conn, error) { return kernel, nil }, Command: func(pid uint32) string { return map[uint32]string{27323: "python3"}[pid] }}
		replayed := host.New(host.Config{Hardware: true, RDMA: stack})
		// Modules that come later replace those of the same name.
		modules := append(s.Modules(), localhost.Modules(func() *host.Host { return replayed })...)
		e := &engine.Engine{Modules: modules, Bundled: scripts.FS}
		script, err := e.Find("rdmastat")
		if err != nil {
			t.Fatal(err)
		}
		args, err := e.Parse(script.Header, nil, strings.Fields(strings.Replace(line, "stat ", "", 1)))
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		if result := e.Run(t.Context(), script, args, engine.Options{Stdout: &got, Stderr: &got, Format: "text", Clock: engine.RealClock{}}); result.Status != 0 || got.String() != want {
			t.Errorf("%s: status %d\n%q\nwant\n%q", line, result.Status, got.String(), want)
		}
	}
}
