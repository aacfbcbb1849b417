package nvidia_test

import (
	"testing"

	"github.com/ibtally/ibtally/hw/fabric"
)

func TestQuantum3GivesItsLabels(t *testing.T) {
	for want, given := range map[string]fields{
		"17":     {"label_port": 17, "ipil_num": 1},
		"17/2":   {"label_port": 17, "ipil_stat": 1, "ipil_num": 2},
		"17/2/1": {"label_port": 17, "ipil_stat": 1, "ipil_num": 2, "split_stat": 1, "split_num": 0},
		"":       {"label_port": 73, "is_fnm": 1},
	} {
		r := newRig(t, 4)
		port := r.Port(r.fabric, switchPort)
		port.Node.DeviceID = fabric.Quantum3
		r.pages[labels] = given
		for range 2 {
			_, failure := r.read(switchPort, "phy_errors")
			r.Must(failure)
		}
		if asked := len(r.Take(" 0000504a")); port.Cage() != want || asked != 1 {
			t.Errorf("got %q after %d requests, want %q after one", port.Cage(), asked, want)
		}
	}
}
