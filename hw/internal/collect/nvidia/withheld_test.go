package nvidia

import (
	"errors"
	"testing"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/wiretap"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/sim"
)

func TestRefusingAnnouncedRegistersFailsUntilItStops(t *testing.T) {
	tap := wiretap.New(t, sim.Tree{Pods: 1, Leaves: 2, Spines: 1, Hosts: 2, Lanes: 4, Speed: fabric.HDR})
	found, err := fabric.Discover(t.Context(), tap.Client, fabric.Options{})
	tap.Must(err)
	ports, err := found.SelectPorts(fabric.Filter{Linked: true})
	tap.Must(err)

	var reader Reader
	options := reading.SweepOptions{Sets: reading.MustChoose(PHYErrors)}
	refusedPorts := func() (count int) {
		sweep := reading.NewSweep(ports, options.Sets, tap.Client.Now())
		tap.Must(reader.Fill(t.Context(), tap.Client, mad.FixedLevel(0), sweep, options.Sets.Sets(), options))
		for _, e := range sweep.Entries {
			if len(e.Missed) == 1 && errors.Is(e.Missed[0].Err, errRefused) {
				count++
			}
		}
		return count
	}

	tap.Edit = func(reply *mad.Packet) bool {
		if m := &reply.Message; m.Class() == mad.ClassNVIDIA && m.Attribute() == attributeRegister {
			m.Answer(mad.StatusUnsupported)
		}
		return true
	}
	for sweep := range 2 {
		if got := refusedPorts(); got != len(ports) {
			t.Errorf("sweep %d: %d of %d ports are refused", sweep, got, len(ports))
		}
	}

	tap.Edit = nil
	tap.Clock.Elapsed += nodeRest
	if got := refusedPorts(); got != 0 {
		t.Errorf("%d ports are still refused", got)
	}
}
