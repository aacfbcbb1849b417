package ibdiagnet

import (
	"fmt"
	"math"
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
