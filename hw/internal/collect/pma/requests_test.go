package pma_test

import (
	"testing"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/collect/pma"
	"github.com/ibtally/ibtally/hw/internal/wiretap"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/sim"
)

// twoHosts has leaf01 at LID 1, with gpu001 (LID 2) and gpu002 (LID 3) on its two ports.
var twoHosts = sim.Tree{Pods: 1, Leaves: 1, Hosts: 2, Lanes: 4, Speed: fabric.HDR}

const (
	pmaGet    = " 01040101 "
	pmaSet    = " 01040102 "
	routedSMP = " 01010101 "
)

// sweepOne reads the second port of leaf01, on service level 5.
func sweepOne(t *testing.T, tap *wiretap.Tap, options reading.SweepOptions) *reading.Entry {
	port := tap.Port(tap.Discover(), "leaf01/2")
	sweep := reading.NewSweep([]*fabric.Port{port}, options.Sets, tap.Clock.Now())
	tap.Must(pma.NewReader(tap.Client, mad.FixedLevel(5)).Fill(t.Context(), sweep, options))
	return &sweep.Entries[0]
}

func stateOf(e *reading.Entry, name string) counter.State {
	return e.Sample.State(e.Sample.Layout.Index(name))
}

func TestTrafficRequests(t *testing.T) {
	tap := wiretap.New(t, twoHosts)
	sweepOne(t, tap, reading.SweepOptions{Sets: reading.MustChoose(reading.Traffic)})
	tap.Expect("",
		"1/5 01040101 0001 00000000",
		"1/5 01040101 001d 00000000 @65:02",
		"65535/0 01810101 0015 00000000 0,1",
		"65535/0 01810101 0011 00000000 0,1",
	)
}

func TestAnOldAgentIsAskedForTheNarrowCountersAlone(t *testing.T) {
	tap := wiretap.New(t, twoHosts)
	tap.Sim.Model(tap.Sim.Named("leaf01")).Caps = 0
	sweepOne(t, tap, reading.SweepOptions{Sets: reading.MustChoose(reading.Errors, reading.Traffic, reading.FEC)})
	tap.Expect(pmaGet, "1/5 01040101 0001 00000000", "1/5 01040101 0012 00000000 @65:02")
}

func TestFECCountersAreReadInEachReedSolomonMode(t *testing.T) {
	for mode, want := range map[int]bool{0: false, 1: false, 2: true, 3: true, 4: true, 14: true} {
		tap := wiretap.New(t, twoHosts)
		tap.Sim.Model(tap.Sim.Named("leaf01")).Caps |= attr.RSFEC
		tap.Edit = func(reply *mad.Packet) bool {
			if reply.Message.IsSMP() && reply.Message.Attribute() == 0x33 {
				reply.Message.Data()[5] = byte(mode)
			}
			return true
		}
		entry := sweepOne(t, tap, reading.SweepOptions{Sets: reading.MustChoose(reading.Traffic, reading.FEC)})
		if want {
			tap.Expect(" 001f ", "1/5 01040101 001f 00000000 @65:02")
		} else {
			tap.Expect(" 001f ")
		}
		if read := stateOf(entry, "PortFECUncorrectableBlockCtr") == counter.OK; read != want {
			t.Errorf("mode %d: read is %v", mode, read)
		}
	}
}

// An XDR fabric need not route SMPs by LID, so none is even tried there.
func TestLargeSweepsConfirmByLIDExceptAtXDR(t *testing.T) {
	for speed, want := range map[fabric.Speed]bool{fabric.NDR: true, fabric.XDR: false} {
		tap := wiretap.New(t, sim.Tree{Pods: 1, Leaves: 1, Hosts: 210, Lanes: 4, Speed: speed})
		var ports []*fabric.Port
		for _, n := range tap.Discover().Nodes {
			ports = append(ports, n.CountedPorts()...)
		}
		options := reading.SweepOptions{Sets: reading.MustChoose(reading.Traffic)}
		sweep := reading.NewSweep(ports, options.Sets, tap.Clock.Now())
		tap.Must(pma.NewReader(tap.Client, mad.FixedLevel(0)).Fill(t.Context(), sweep, options))
		if sent := tap.Take(routedSMP); len(sent) > 0 != want {
			t.Errorf("%v: %d SMPs were routed by LID", speed, len(sent))
		}
	}
}

func TestResetRequests(t *testing.T) {
	tap := wiretap.New(t, twoHosts)
	port := tap.Port(tap.Discover(), "leaf01/2")
	tap.Client.Configure(mad.Config{AllowSets: true})
	selection := attr.Selection{Counters: []string{"PortRcvErrors", "PortXmitWait"}}
	failures, err := pma.NewReader(tap.Client, mad.FixedLevel(0)).Reset(t.Context(), []reading.Target{reading.At(port)}, selection)
	tap.Must(err)
	tap.Must(failures[0])
	tap.Expect(pmaSet,
		"1/0 01040102 0012 00000000 @65:020008000000000000000000000000000001",
		"1/0 01040102 001d 00000000 @65:02000000001008",
	)
}
