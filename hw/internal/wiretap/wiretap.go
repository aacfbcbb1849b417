// Package wiretap gives tests a simulated subnet, and the requests that a client sends to it as text.
package wiretap

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/testclock"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/sim"
)

// Tap stands between a client and the simulator.
type Tap struct {
	mad.Transport
	Sim    *sim.Sim
	Client *mad.Client
	Clock  testclock.Clock
	// Edit, if set, may change each reply, or give false to lose it.
	Edit func(reply *mad.Packet) bool

	t    testing.TB
	sent []string
}

// New builds a fat tree, and attaches a client to its first host.
func New(t testing.TB, tree sim.Tree) *Tap {
	tap := &Tap{t: t}
	tap.Sim = sim.New(&tap.Clock)
	tap.Must(tap.Sim.AddTree(tree))
	transport, err := tap.Sim.Connect()
	tap.Must(err)
	tap.Transport = transport
	tap.Client = mad.NewClient(tap, &tap.Clock, mad.Config{})
	return tap
}

// Must ends the test if err is not nil.
func (tap *Tap) Must(err error) {
	tap.t.Helper()
	if err != nil {
		tap.t.Fatal(err)
	}
}

// Send notes the request as "LID/SL HEADER ATTRIBUTE MODIFIER [ROUTE] PAYLOAD", with bytes in hexadecimal.
// The payload is all that follows the 24-byte header of a general request, without its leading and trailing zeros.
func (tap *Tap) Send(p *mad.Packet) error {
	m := &p.Message
	line := fmt.Sprintf("%d/%d %x %x %x", p.Address.LID, p.Address.SL, m[:4], m[16:18], m[20:24])
	if m.Class() == mad.ClassDirected {
		line += " " + m.Route().String()
	}
	payload := bytes.TrimRight(m[24:], "\x00")
	if trimmed := bytes.TrimLeft(payload, "\x00"); !m.IsSMP() && len(trimmed) > 0 {
		line += fmt.Sprintf(" @%d:%x", 24+len(payload)-len(trimmed), trimmed)
	}
	tap.sent = append(tap.sent, line)
	return tap.Transport.Send(p)
}

// Receive applies Edit.
func (tap *Tap) Receive(p *mad.Packet, wait time.Duration) (bool, error) {
	got, err := tap.Transport.Receive(p, wait)
	if got && tap.Edit != nil {
		got = tap.Edit(p)
	}
	return got, err
}

// Take gives the requests that contain a text, and forgets all of them.
func (tap *Tap) Take(containing string) []string {
	sent := tap.sent
	tap.sent = nil
	return slices.DeleteFunc(sent, func(line string) bool { return !strings.Contains(line, containing) })
}

// Expect compares the requests since the last call that contain a text.
func (tap *Tap) Expect(containing string, want ...string) {
	tap.t.Helper()
	diff := cmp.Diff(strings.Join(want, "\n"), strings.Join(tap.Take(containing), "\n"))
	if diff != "" {
		tap.t.Errorf("requests (-want +sent):\n%s", diff)
	}
}

// Discover finds the fabric, and forgets the requests that this took.
func (tap *Tap) Discover() *fabric.Fabric {
	found, err := fabric.Discover(tap.t.Context(), tap.Client, fabric.Options{})
	tap.Must(err)
	tap.Take("")
	return found
}

// Port finds a port by its address.
func (tap *Tap) Port(f *fabric.Fabric, text string) *fabric.Port {
	address, err := fabric.ParseAddress(text)
	tap.Must(err)
	port, err := f.Find(address)
	tap.Must(err)
	return port
}
