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

// counterFile is what one file held.
type counterFile struct {
	field counter.Field
	value uint64
	// failed means that reading failed, or gave something like "N/A (no PMA)", which is the kernel's way to say so.
	failed bool
}

func (t Tree) readCounter(dir, file, name string) counterFile {
	field := counter.Field{Name: name, Bits: 64}
	value, err := strconv.ParseUint(t.Text(dir, file), 10, 64)
	if err != nil {
		return counterFile{field: field, failed: true}
	}
	return counterFile{field: field, value: value}
}

func sampleOf(files []counterFile) *counter.Sample {
	fields := make([]counter.Field, len(files))
	sample := &counter.Sample{Values: make([]uint64, len(files))}
	for i, file := range files {
		fields[i], sample.Values[i] = file.field, file.value
		if file.failed {
			sample.Mark(i, counter.Failed)
		}
	}
	sample.Layout = counter.NewLayout(fields)
	return sample
}

// HardwareCounters reads a port's hw_counters/. The caller sets the sample's time.
func (t Tree) HardwareCounters(p Port) (*counter.Sample, error) {
	dir, files, err := t.counterFiles(p, "hw_counters")
	if err != nil {
		return nil, err
	}
	var read []counterFile
	for _, file := range files {
		read = append(read, t.readCounter(dir, file, file))
	}
	return sampleOf(read), nil
}

// PortCounters reads a port's counters/, under the PMA's names. The caller sets the sample's time.
func (t Tree) PortCounters(p Port) (*counter.Sample, error) {
	dir, files, err := t.counterFiles(p, "counters")
	if err != nil {
		return nil, err
	}
	extended := slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(file, "unicast_") })
	var read []counterFile
	for _, standard := range attr.PortCounters {
		i := slices.Index(files, CounterFiles[standard.Name])
		if i < 0 {
			continue
		}
		file := t.readCounter(dir, files[i], standard.Name)
		if isNarrow(standard, file.value, extended) {
			file.field.Bits = uint8(standard.Narrow.Bits)
		}
		read = append(read, file)
		files = slices.Delete(files, i, i+1)
	}
	for _, file := range files {
		read = append(read, t.readCounter(dir, file, file))
	}
	return sampleOf(read), nil
}

// isNarrow reports whether a value comes from the narrow attribute. The kernel takes errors from there. Traffic is
// narrow only on old devices, which nothing here gives away but a value that is stuck at 32 bits.
func isNarrow(standard attr.PortCounter, value uint64, extended bool) bool {
	if standard.Narrow == nil || value > standard.Narrow.Max() {
		return false
	}
	return !standard.Traffic || !extended && value == math.MaxUint32
}
