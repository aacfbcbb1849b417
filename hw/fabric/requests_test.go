package fabric_test

import (
	"testing"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/wiretap"
	"github.com/ibtally/ibtally/hw/sim"
)

// twoHosts has leaf01 at LID 1, with gpu001 (LID 2) and gpu002 (LID 3) on its two ports.
var twoHosts = sim.Tree{Pods: 1, Leaves: 1, Hosts: 2, Lanes: 4, Speed: fabric.HDR}

func TestDiscoveryRequests(t *testing.T) {
	tap := wiretap.New(t, twoHosts)
	_, err := fabric.Discover(t.Context(), tap.Client, fabric.Options{})
	tap.Must(err)
	tap.Expect("",
		"65535/0 01810101 0011 00000000 0",
		"65535/0 01810101 0010 00000000 0",
		"65535/0 01810101 0015 00000001 0",
		"65535/0 01810101 0011 00000000 0,1",
		"65535/0 01810101 0010 00000000 0,1",
		"65535/0 01810101 0015 00000000 0,1",
		"65535/0 01810101 0012 00000000 0,1",
		"65535/0 01810101 0015 00000001 0,1",
		"65535/0 01810101 0015 00000002 0,1",
		"65535/0 01810101 0011 00000000 0,1,2",
		"65535/0 01810101 0010 00000000 0,1,2",
		"65535/0 01810101 0015 00000001 0,1,2",
	)
}

func TestReadingOneLIDAsksNobodyElse(t *testing.T) {
	tap := wiretap.New(t, twoHosts)
	_, port, err := fabric.ReadLID(t.Context(), tap.Client, fabric.Options{}, 3)
	tap.Must(err)
	tap.Expect("", "3/0 01010101 0011 00000000", "3/0 01010101 0010 00000000", "3/0 01010101 0015 00000001")
	if port.Node.Name != "gpu002 mlx5_0" {
		t.Errorf("found %v", port)
	}
}

func TestProofFollowsTheRouteToAMovedLID(t *testing.T) {
	tap := wiretap.New(t, twoHosts)
	host := tap.Port(tap.Discover(), "gpu002")
	tap.Sim.SetLID(tap.Port(tap.Sim.Fabric, "gpu002"), 77, 0)()

	var proved uint16
	proof := fabric.Proof{Client: tap.Client, Done: func(lid uint16, _ error) { proved = lid }}
	proof.Start(host)
	tap.Must(tap.Client.Run(t.Context()))
	tap.Expect("", "65535/0 01810101 0015 00000001 0,1,2", "65535/0 01810101 0011 00000000 0,1,2")
	if proved != 77 {
		t.Errorf("the LID is %d, want 77", proved)
	}
}
