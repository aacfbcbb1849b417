package bindings

import (
	"slices"
	"testing"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/scripts"
)

func TestCompletionKnowsItsPlace(t *testing.T) {
	session := NewSession()
	it, err := (&engine.Engine{Modules: session.Modules(), Bundled: scripts.FS}).Start(engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer it.Close()

	for line, want := range map[string][]string{
		`pma.sweep(ports, { s`:                             {"sets", "sums"},
		`pma.sweep(f:ports { type = "ca" }, { fec = 1, pa`: {"patient"},
		`pma.measure("a,(", "5s", {se`:                     {"sets"},
		`pma.sweep("all", { sets = { "errors", "phy_m`:     {"phy_module"},
		`phy.sweep(ports, { sets = { 'mo`:                  {"module"},
		`rdma.sweep(links, { sets = { "ad`:                 {"adapter"},
		`fabric.discover():ports { `:                       {"hosts", "linked", "name", "type"},
		`found:ports { type = "sw`:                         {"switch"},
		`pma.counters "tra`:                                {"traffic"},
		`sweep:under { rx_power_l`:                         {"rx_power_lane0", "rx_power_lane1", "rx_power_lane2", "rx_power_lane3", "rx_power_low"},
		`pma.sweep("all", { patient = tostr`:               {"tostring"},
		`x = { tostr`:                                      {"tostring"},
		`select module_se`:                                 {"module_serial", "module_serial_state"},
		`select * from ca`:                                 {"cables"},
		`select 1 from stays where first`:                  {"first_seen"},
		`WITH a as (select p.peer_h`:                       {"peer_host"},
		`select("#", tostr`:                                {"tostring"},
	} {
		if _, got := it.Complete(line); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
