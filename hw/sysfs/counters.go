package sysfs

import (
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
)

// CounterFiles gives the file under counters/ that holds each standard counter.
var CounterFiles = map[string]string{
	"SymbolErrorCounter": "symbol_error", "LinkErrorRecoveryCounter": "link_error_recovery", "LinkDownedCounter": "link_downed",
	"PortRcvErrors": "port_rcv_errors", "PortRcvRemotePhysicalErrors": "port_rcv_remote_physical_errors",
	"PortRcvSwitchRelayErrors": "port_rcv_switch_relay_errors", "PortXmitDiscards": "port_xmit_discards",
	"PortXmitConstraintErrors": "port_xmit_constraint_errors", "PortRcvConstraintErrors": "port_rcv_constraint_errors",
	"LocalLinkIntegrityErrors": "local_link_integrity_errors", "ExcessiveBufferOverrunErrors": "excessive_buffer_overrun_errors",
	"VL15Dropped": "VL15_dropped", "PortXmitWait": "port_xmit_wait", "PortXmitData": "port_xmit_data", "PortRcvData": "port_rcv_data",
	"PortXmitPkts": "port_xmit_packets", "PortRcvPkts": "port_rcv_packets", "PortUnicastXmitPkts": "unicast_xmit_packets",
	"PortUnicastRcvPkts": "unicast_rcv_packets", "PortMulticastXmitPkts": "multicast_xmit_packets", "PortMulticastRcvPkts": "multicast_rcv_packets",
}

func (t Tree) counterFiles(p Port, folder string) (dir string, files []string, err error) {
	dir = path.Join(t.devicesDir(), p.Device, "ports", strconv.Itoa(p.Number), folder)
	// lifespan is a setting: how long the kernel caches the others.
	files, err = t.List(dir)
	if files = slices.DeleteFunc(files, func(name string) bool { return name == "lifespan" }); err == nil && len(files) == 0 {
		err = fs.ErrNotExist
	}
	return dir, files, err
}

// counter reads one file. One that fails, or holds something like "N/A (no PMA)", has no bits and so is absent.
func (t Tree) counter(dir, file, name string) (counter.Field, uint64) {
	value, err := strconv.ParseUint(t.Text(dir, file), 10, 64)
	if err != nil {
		return counter.Field{Name: name}, 0
	}
	return counter.Field{Name: name, Bits: 64}, value
}

// HardwareCounters reads a port's hw_counters/. The caller sets the sample's time.
func (t Tree) HardwareCounters(p Port) (*counter.Sample, error) {
	dir, files, err := t.counterFiles(p, "hw_counters")
	if err != nil {
		return nil, err
	}
	fields, values := make([]counter.Field, len(files)), make([]uint64, len(files))
	for i, file := range files {
		fields[i], values[i] = t.counter(dir, file, file)
	}
	return &counter.Sample{Layout: counter.NewLayout(fields), Values: values}, nil
}

// PortCounters reads a port's counters/, under the PMA's names. The caller sets the sample's time.
func (t Tree) PortCounters(p Port) (*counter.Sample, error) {
	dir, files, err := t.counterFiles(p, "counters")
	if err != nil {
		return nil, err
	}
	var fields []counter.Field
	var values []uint64
	extended := slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(file, "unicast_") })
	for _, standard := range attr.PortCounters {
		i := slices.Index(files, CounterFiles[standard.Name])
		if i < 0 {
			continue
		}
		field, value := t.counter(dir, files[i], standard.Name)
		// The kernel takes errors from the narrow attribute. Traffic is narrow only on old devices, which nothing
		// here gives away but a value stuck at 32 bits.
		if narrow := standard.Narrow; field.Bits != 0 && narrow != nil && value>>narrow.Bits == 0 && (!standard.Traffic || !extended && value == math.MaxUint32) {
			field.Bits = uint8(narrow.Bits)
		}
		fields, values, files = append(fields, field), append(values, value), slices.Delete(files, i, i+1)
	}
	for _, file := range files {
		field, value := t.counter(dir, file, file)
		fields, values = append(fields, field), append(values, value)
	}
	return &counter.Sample{Layout: counter.NewLayout(fields), Values: values}, nil
}
