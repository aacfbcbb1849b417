package snapshot

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/reading"
)

// Version 1 has no layouts. It holds these counters, each in the widest form that the port's capabilities offer.
var version1Counters = strings.Fields(`
	SymbolErrorCounter LinkErrorRecoveryCounter LinkDownedCounter PortRcvErrors PortRcvRemotePhysicalErrors
	PortRcvSwitchRelayErrors PortXmitDiscards PortXmitConstraintErrors PortRcvConstraintErrors LocalLinkIntegrityErrors
	ExcessiveBufferOverrunErrors VL15Dropped PortXmitWait QP1Dropped
	PortXmitData PortRcvData PortXmitPkts PortRcvPkts
	PortUnicastXmitPkts PortUnicastRcvPkts PortMulticastXmitPkts PortMulticastRcvPkts
	PortFECCorrectableBlockCtr PortFECUncorrectableBlockCtr PortFECCorrectedSymbolCtr`)

// version1Layouts has a layout for each of today's that a file has called for.
var version1Layouts sync.Map

// version1Layout is today's layout for such a port, without the narrow forms and the counters that came later.
func version1Layout(caps attr.Capabilities, fec bool) *counter.Layout {
	today := reading.StandardLayout(caps, fec)
	if known, found := version1Layouts.Load(today); found {
		return known.(*counter.Layout)
	}
	fields := slices.Clone(today.Fields)
	for i := range fields {
		fields[i].NarrowBits, fields[i].Unasked = 0, false
		if !slices.Contains(version1Counters, fields[i].Name) {
			fields[i].Bits = 0
		}
	}
	layout, _ := version1Layouts.LoadOrStore(today, counter.NewLayout(fields))
	return layout.(*counter.Layout)
}

func version1Sample(l *line) (sample counter.Sample, err error) {
	_, hasFEC := l.Counters["PortFECCorrectableBlockCtr"]
	sample.Layout = version1Layout(l.Capabilities, hasFEC)
	sample.Values = make([]uint64, len(sample.Layout.Fields))
	for i, f := range sample.Layout.Fields {
		if f.Bits == 0 {
			continue
		}
		sample.Values[i], err = strconv.ParseUint(l.Counters[f.Name], 10, int(f.Bits))
		if err != nil {
			return sample, fmt.Errorf("%s is missing or out of range", f.Name)
		}
	}
	return sample, nil
}
