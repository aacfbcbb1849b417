package ibdiagnet

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

func gauge(name string, value float64) string {
	return fmt.Sprintf("gpu01 mlx5_0/1 %s %d ok", name, math.Float64bits(value))
}

func TestRatesOfPHYDB16(t *testing.T) {
	const section = "START_PHY_DB16\nNodeGuid,PortNum,field12,field13,field14,field15,field16,field17\n" +
		"0x0002c90300aa0010,1,3,5,15,255,0,0\nEND_PHY_DB16\n"
	d := parse(t, fixture(t)+section)
	expectFacts(t, d, gauge("raw_ber", 3e-5), gauge("effective_ber", 0), "gpu01 mlx5_0/1 symbol_ber 0 absent")

	d = parse(t, fixture(t)+strings.Replace(section, ",3,", ",x,", 1))
	expectFacts(t, d, "gpu01 mlx5_0/1 raw_ber 0 absent", "gpu01 mlx5_0/1 PortXmitDiscards 900 ok")
	if len(d.Warnings) != 1 {
		t.Errorf("warnings: %q", d.Warnings)
	}
}

func TestRatesOfNetDumpExtCountOnlyFromTheSameRun(t *testing.T) {
	const row = "CA : 1 : 1 : 0x0002c90300aa0010 : 11 : ACT : LINK UP : 4x : 100 : a : b:c : RS-FEC : NO-RTR : " +
		"2e-07 : 1.5e-254 : 1.5e-254 : 0 : 0 : \"gpu01 : mlx5_0\"\n"
	d := parse(t, fixture(t), Neighbour{"ibdiagnet2.net_dump_ext", row})
	expectFacts(t, d, gauge("raw_ber", 2e-7), gauge("symbol_ber", 0))

	const old = "# Running timestamp : 2025-12-20 07:00:00 UTC +0000\n"
	d = parse(t, fixture(t), Neighbour{"ibdiagnet2.net_dump_ext", old + row})
	expectFacts(t, d, "gpu01 mlx5_0/1 raw_ber 0 absent")
}

func TestRatesOfNetDumpExtAreFoundByTheirHeading(t *testing.T) {
	const start = "CA : 1 : 1 : 0x0002c90300aa0010 : 11 (0xb ) : ACT : LINK UP : 4x : 100 : 2 (1) : RS-FEC : NO-RTR : "
	const name = ` : 900 : 900 : "gpu01 : mlx5_0"`
	for _, text := range []string{
		usualHeading + "\n" + start + "N/A : N/A : 2e-09" + name,
		usualHeading + "\n" + start + "      :    : 2e-09" + name,
		usualHeading + "\n" + start + ": NaN : 2e-09 : : : gpu01 : mlx5_0",
		"GUID : #IB : Symbol BER : Raw BER\n0x0002c90300aa0010 : 1 : 2e-09 :",
	} {
		d := parse(t, fixture(t), Neighbour{"ibdiagnet2.net_dump_ext", text})
		expectFacts(t, d, "gpu01 mlx5_0/1 raw_ber 0 absent", "gpu01 mlx5_0/1 effective_ber 0 absent", gauge("symbol_ber", 2e-9))
	}
}

func TestTheFECModeIsNumberedAsInPDDR(t *testing.T) {
	const hdr, ndr = "1024", "2048"
	for _, c := range []struct{ mode, speed, want string }{
		{"0", hdr, "0 ok"},
		{"4", ndr, "7 ok"},
		{"13", hdr, "12 ok"},
		{"14", hdr, "13 ok"},
		{"14", ndr, "14 ok"},
		{"9", hdr, "0 absent"},
		{"N/A", ndr, "0 absent"},
	} {
		var heading []string
		text := editSection(fixture(t), "PORTS", func(cells []string, isHeading bool) []string {
			if isHeading {
				heading = cells
				return cells
			}
			cells[slices.Index(heading, "FECActv")] = c.mode
			cells[slices.Index(heading, "LinkSpeedActv")] = c.speed
			return cells
		})
		expectFacts(t, parse(t, text), "gpu01 mlx5_0/1 link_fec "+c.want)
	}
}
