package sim

import (
	"fmt"
	"strings"
	"syscall"
)

// netCounters are on every simulated Ethernet port.
var netCounters = []string{"rx_crc_errors_phy", "rx_symbol_err_phy", "rx_pcs_symbol_err_phy", "rx_corrected_bits_phy", "link_down_events_phy", "rx_discards_phy",
	"rx_prio3_pause", "rx_prio3_pause_duration", "tx_prio3_pause", "tx_prio3_pause_duration", "tx_pause_storm_error_events",
	"rx_pci_signal_integrity", "outbound_pci_stalled_wr", "rx0_packets"}

// adapterFiles are those of every simulated adapter, which has a PCIe link of the fifth generation.
var adapterFiles = map[string]string{
	"node_type": "1: CA", "fw_ver": "28.40.1000", "board_id": "MT_0000000838",
	"device/current_link_speed": "32.0 GT/s PCIe", "device/current_link_width": "16",
	"device/max_link_speed": "32.0 GT/s PCIe", "device/max_link_width": "16",
}

func netdevOf(a *hostAdapter, p *hostPort) string {
	return fmt.Sprintf("eth%sp%d", a.name[strings.LastIndexByte(a.name, '_')+1:], p.number)
}

// NetStats gives what `ethtool -S` would show of one of the host's network devices.
func (s *Sim) NetStats(netdev string) (map[string]uint64, error) {
	for _, a := range s.machine().adapters {
		for _, p := range a.ports {
			if a.removed == 0 && p.LinkLayer == "Ethernet" && netdevOf(a, p) == netdev {
				return s.netStatsOf(p), nil
			}
		}
	}
	return nil, syscall.ENODEV
}

func (s *Sim) netStatsOf(p *hostPort) map[string]uint64 {
	stats := map[string]uint64{}
	for _, name := range netCounters {
		stats[name] = 0
	}
	for name := range p.netCounters {
		stats[name] = p.netCounters.value(name, s.now)
	}

	// The lanes' errors add up to the corrected bits. Those of no lane in particular are shared evenly.
	even := stats["rx_corrected_bits_phy"] / phyLanes
	stats["rx_corrected_bits_phy"] = 0
	for lane := range phyLanes {
		name := fmt.Sprintf("rx_err_lane_%d_phy", lane)
		stats[name] += even
		stats["rx_corrected_bits_phy"] += stats[name]
	}
	return stats
}

// HostNetRise makes the statistics of an Ethernet port's network device rise by so many each second.
func (s *Sim) HostNetRise(device string, number int, rates map[string]float64) (Change, error) {
	p, err := s.hostPort(device, number)
	return func() func() {
		p.netCounters.add(s.now, rates, 1)
		return func() { p.netCounters.add(s.now, rates, -1) }
	}, err
}
