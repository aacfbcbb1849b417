package rdma

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/hw/counter"
	"github.com/safchain/ethtool"
	"golang.org/x/sys/unix"
)

// NetStats reads what `ethtool -S` shows of one of this machine's network devices.
func NetStats(netdev string) (map[string]uint64, error) { return ethtool.Stats(netdev) }

// Netdevs lists the network devices whose cables an Ethernet link uses.
func (h *Host) Netdevs(l Link) []string {
	if l.LinkLayer != "Ethernet" {
		return nil
	}
	netdev := cmp.Or(l.Netdev, h.Sysfs.Netdev(l.Port))
	if netdev == "" {
		return nil
	}
	return h.Sysfs.PhysicalNetdevs(l.Device, netdev)
}

// NetCounters reads the statistics of a network device, in the order of their names.
func (h *Host) NetCounters(netdev string) (*counter.Sample, error) {
	if h.NetStats == nil {
		return nil, fmt.Errorf("%w Ethernet statistics with --sysfs", ErrUnsupported)
	}
	stats, err := h.NetStats(netdev)
	switch {
	case errors.Is(err, unix.EOPNOTSUPP), err == nil && len(stats) == 0:
		return nil, fmt.Errorf("%w statistics of %s", ErrUnsupported, netdev)
	case err != nil:
		return nil, fmt.Errorf("cannot read the statistics of %s (%w): is it in this network namespace?", netdev, err)
	}
	sample := &counter.Sample{Time: h.Now()}
	var fields []counter.Field
	for _, name := range slices.Sorted(maps.Keys(stats)) {
		fields = append(fields, counter.Field{Name: name, Bits: 64, Setting: slices.Contains(netGauges, name)})
		sample.Values = append(sample.Values, stats[name])
	}
	sample.Layout = counter.NewLayout(fields)
	return sample, nil
}

var netGauges = []string{"outbound_pci_stalled_rd", "outbound_pci_stalled_wr", "peer_ifindex"}

const (
	checkCable  = "Clean and reseat both ends of the cable; if it goes on, replace it."
	findPauser  = "The switch is holding this host back: look there for a congested port, or for a host that pauses it."
	findStall   = "This host cannot take what arrives: check its PCIe link, its memory load and the receiving program."
	checkModule = "Reseat the module; if it goes on, replace it."
	checkSlot   = "Reseat the adapter, and check its slot and riser."
)

// EthernetCounters describes the statistics of mlx5, and a few of bnxt. A # stands for each of the eight priorities.
func EthernetCounters() (infos []counter.Info) {
	for _, c := range [][4]string{
		{"rx_prio#_pause", "frames", "The switch asked this host to stop sending on priority #."},
		{"rx_prio#_pause_duration", "microseconds", "This host was held back by the switch on priority #.", findPauser},
		{"tx_prio#_pause", "frames", "This host asked the switch to stop sending on priority #."},
		{"tx_prio#_pause_duration", "microseconds", "This host held the switch back on priority #.", findStall},
		{"rx_prio#_discards", "packets", "Packets of priority # were dropped for want of a receive buffer.", findStall},
		{"rx_global_pause", "frames", "The switch asked this host to stop sending altogether."},
		{"rx_global_pause_duration", "microseconds", "This host was held back by the switch on all priorities.", findPauser},
		{"tx_global_pause", "frames", "This host asked the switch to stop sending altogether."},
		{"tx_global_pause_duration", "microseconds", "This host held the switch back on all priorities.", findStall},
		{"rx_pause_ctrl_phy", "frames", "Pause frames arrived."},
		{"tx_pause_ctrl_phy", "frames", "Pause frames were sent."},
		{"tx_pause_storm_warning_events", "events", "This host paused the switch for a long time without a break.", findStall},
		{"tx_pause_storm_error_events", "events", "This host paused for so long that the adapter stopped sending pauses.", findStall},
		{"rx_discards_phy", "packets", "Packets were dropped because the port's buffer was full.", findStall},
		{"tx_discards_phy", "packets", "Packets were dropped instead of sent, as when the link is down or paused for long.", findPauser},
		{"rx_crc_errors_phy", "packets", "Packets arrived with a bad frame checksum.", checkCable},
		{"rx_symbol_err_phy", "packets", "Packets were dropped for errors in their line code.", checkCable},
		{"rx_pcs_symbol_err_phy", "events", "Errors on the line got past FEC, or there is no FEC.", checkCable},
		{"rx_corrected_bits_phy", "bits", "Bits that FEC repaired. Over the bits that the link's rate gives in that time, this is the raw bit error rate."},
		{"rx_err_lane_0_phy", "bits", "Those of them that arrived on lane 0."},
		{"rx_err_lane_1_phy", "bits", "Those of them that arrived on lane 1."},
		{"rx_err_lane_2_phy", "bits", "Those of them that arrived on lane 2."},
		{"rx_err_lane_3_phy", "bits", "Those of them that arrived on lane 3."},
		{"rx_fcs_err_frames", "packets", "Packets arrived at a Broadcom adapter with a bad frame checksum.", checkCable},
		{"rx_stat_discard", "packets", "A Broadcom adapter dropped packets because its buffer was full.", findStall},
		{"rx_pfc_ena_frames_pri#", "frames", "The switch asked a Broadcom adapter to stop sending on priority #."},
		{"rx_bits_phy", "bits", "All that arrived on the cable. The kernel's manual lists it, and its driver does not have it."},
		{"rx_bytes_phy", "bytes", "Data that arrived on the port."},
		{"tx_bytes_phy", "bytes", "Data that left by the port."},
		{"link_down_events_phy", "events", "The link went down.", checkCable},
		{"module_unplug", "events", "The module was pulled out.", checkModule},
		{"module_bus_stuck", "events", "The module's management bus was stuck.", checkModule},
		{"module_high_temp", "events", "The module was too hot.", "Check the fans and the airflow."},
		{"module_bad_shorted", "events", "The module or its cable was shorted.", checkModule},
		{"rx_pci_signal_integrity", "events", "The PCIe link received damaged data.", checkSlot},
		{"tx_pci_signal_integrity", "events", "The far end of the PCIe link asked for it to be retrained.", checkSlot},
		{"outbound_pci_buffer_overflow", "packets", "Packets were dropped because the PCIe link could not take them.", findStall},
		{"outbound_pci_stalled_rd", "percent", "The share of the last second in which reads waited for the PCIe link. It is a gauge."},
		{"outbound_pci_stalled_wr", "percent", "The share of the last second in which writes waited for the PCIe link. It is a gauge."},
		{"outbound_pci_stalled_rd_events", "seconds", "Seconds in which reads waited for the PCIe link for over 30% of the time.", findStall},
		{"outbound_pci_stalled_wr_events", "seconds", "Seconds in which writes waited for the PCIe link for over 30% of the time.", findStall},
	} {
		for priority := range 1 + 7*strings.Count(c[0], "#") {
			numbered := strings.NewReplacer("#", fmt.Sprint(priority)).Replace
			infos = append(infos, counter.Info{Name: numbered(c[0]), Unit: c[1], Meaning: numbered(c[2]), Advice: c[3]})
		}
	}
	return infos
}

// wraps reports whether a counter is one of those that mlx5's firmware keeps in 32 bits, and lets wrap.
func wraps(name string) bool {
	for _, ionics := range []string{"req_rx_", "req_tx_", "resp_rx_", "resp_tx_"} {
		if strings.HasPrefix(name, ionics) {
			return false
		}
	}
	for _, start := range []string{"rx_write_", "rx_read_", "rx_atomic_", "rx_dct_", "out_of_buffer", "out_of_sequence", "duplicate_request",
		"rnr_nak_", "packet_seq_", "implied_nak_", "local_ack_", "req_", "resp_", "roce_adp_", "roce_slow_"} {
		if strings.HasPrefix(name, start) {
			return true
		}
	}
	return false
}

// described marks the values of a driver's sample that wrap, and those that are gauges.
func described(sample *counter.Sample) *counter.Sample {
	fields := slices.Clone(sample.Layout.Fields)
	for i := range fields {
		fields[i].Wraps, fields[i].Setting = wraps(fields[i].Name), isLevel(fields[i].Name)
	}
	sample.Layout = counter.NewLayout(fields)
	return sample
}
