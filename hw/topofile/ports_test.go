package topofile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ibtally/ibtally/hw/internal/savedas"
)

const portsReport = `DR path slid 0; dlid 0; 0,1 -> new Switch {0002c90300bb0100} portnum 0 lid 1-1 "leaf01"
CA     2  1 0x0002c90300aa0011 4x HDR - SW     1  1 0x0002c90300bb0100 ( 'o'neil mlx4_0' - 'leaf-01' )
CA     3  2 0x0002c90300aa0012 2x NDR - SW     1  3 0x0002c90300bb0100 ( 'o'neil mlx4_0' - 'leaf-01' )
SW     1  3 0x0002c90300bb0100 2x NDR - CA     3  2 0x0002c90300aa0012 ( 'leaf-01' - 'o'neil mlx4_0' )
SW     1  2 0x0002c90300bb0100 4x ???                                    'leaf-01'
SW     1  1 0x0002c90300bb0100 4x HDR - CA     2  1 0x0002c90300aa0011 ( 'leaf-01' - 'o'neil mlx4_0' )
`

func TestPortsReportHoweverSaved(t *testing.T) {
	const want = "o'neil mlx4_0/1 lid 2 4X HDR to 1; o'neil mlx4_0/2 lid 3 2X NDR to 3; " +
		"leaf-01/1 lid 1 4X HDR to 1; leaf-01/2 down; leaf-01/3 lid 1 2X NDR to 2; "
	variants := savedas.Variants(portsReport)
	variants["from a mail"] = []byte(strings.NewReplacer(" '", " \u2018", "' ", "\u2019 ", " - ", " \u2013 ").Replace(portsReport))
	for way, data := range variants {
		f, err := Parse("f", data)
		if err != nil {
			t.Fatalf("%s: %v", way, err)
		}
		got := ""
		for _, n := range f.Nodes {
			for _, p := range n.Ports[1:] {
				if p.LinkUp() {
					got += fmt.Sprintf("%s/%d lid %d %s %s to %d; ", n.Name, p.Number, p.Agent().LID(), p.WidthName(), p.SpeedName(), p.Peer.Number)
				} else {
					got += fmt.Sprintf("%s/%d down; ", n.Name, p.Number)
				}
			}
		}
		if got != want || len(f.Nodes) != 2 {
			t.Errorf("%s: %d nodes, %s", way, len(f.Nodes), got)
		}
	}
}

func TestPortsReportMustBeWhole(t *testing.T) {
	var many strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&many, "SW 1 254 0x%x 4x SDR 'x'\n", i+1)
	}
	for want, text := range map[string]string{
		"f:2: no line has this cable": portsReport[:strings.LastIndex(portsReport, "SW  ")],
		"f:6: expected a whole line":  portsReport[:len(portsReport)-30],
		"f:8: this port is already":   portsReport + portsReport,
		"is it one subnet":            many.String(),
	} {
		if _, err := Parse("f", []byte(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v, want %s", err, want)
		}
	}
}

func FuzzPortsReport(f *testing.F) {
	f.Add(portsReport)
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse("f", []byte(text))
		if err != nil {
			return
		}
		for _, n := range parsed.Nodes {
			for _, p := range n.Ports {
				if p != nil && p.Peer != nil && (p.Peer.Peer != p || p.Peer == p) {
					t.Fatalf("the cable of %v has one end", p)
				}
			}
		}
		_, _ = EncodeCache(parsed)
	})
}
