package sim

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
)

// The things that a port counts. A counter that is not among them can be set, and stays as it is.
// Every other field of every attribute is a view of one of them.
const (
	symbolErrors = iota
	recoveries
	linkDowned
	rcvErrors
	remoteErrors
	relayErrors
	discards
	xmitConstraint
	rcvConstraint
	linkIntegrity
	overruns
	vl15Dropped
	waits
	qp1Dropped
	xmitData
	rcvData
	xmitPackets
	rcvPackets
	unicastXmit
	unicastRcv
	multicastXmit
	multicastRcv
	correctableBlocks
	uncorrectableBlocks
	correctedSymbols
	quantities
)

type rates [quantities]float32

type portState struct {
	totals  [quantities]uint64 // as of since
	rates   rates              // each second
	since   time.Duration
	wobble  float32                // how far the rates swing over time, below 1
	offsets map[*attr.Field]uint64 // what resets and presets have added to a view
	phy     phyPort
}

func (s *Sim) port(p *fabric.Port) *portState {
	for len(s.ports) <= p.Index {
		s.ports = append(s.ports, nil)
	}
	if s.ports[p.Index] == nil {
		s.ports[p.Index] = &portState{since: s.now}
	}
	return s.ports[p.Index]
}

// span gives the seconds' worth of its rates that a port has counted since they were last settled.
func (s *Sim) span(p *fabric.Port) float64 { return s.spanAt(p, s.now) }

func (s *Sim) spanAt(p *fabric.Port, now time.Duration) float64 {
	state := s.port(p)
	now = max(now, state.since)
	span := (now - state.since).Seconds()
	if state.wobble != 0 {
		const pace = 0.4
		swing := func(t time.Duration) float64 { return math.Sin(pace*t.Seconds()+float64(p.Node.GUID>>8%97)) / pace }
		span += float64(state.wobble) * (swing(now) - swing(state.since))
	}
	return span
}

func (state *portState) total(quantity int, span float64) uint64 {
	const roundingSlack = 1e-6
	counted := uint64(min(max(float64(state.rates[quantity])*span+roundingSlack, 0), 1<<63))
	return state.totals[quantity] + min(counted, math.MaxUint64-state.totals[quantity])
}

// settle moves what has been counted into the totals, before the rates change.
func (s *Sim) settle(p *fabric.Port) *portState {
	state, span := s.port(p), s.span(p)
	for quantity := range state.totals {
		state.totals[quantity] = state.total(quantity, span)
	}
	state.since = s.now
	return state
}

// view says which quantity a field shows, and what share of it.
type view struct {
	quantity int
	share    float64
}

var views = makeViews()

// quantityOf gives the quantity that a counter shows in full, in whichever attribute.
var quantityOf = map[string]int{
	"SymbolErrorCounter": symbolErrors, "LinkErrorRecoveryCounter": recoveries, "LinkDownedCounter": linkDowned,
	"PortRcvErrors": rcvErrors, "PortRcvRemotePhysicalErrors": remoteErrors, "PortRcvSwitchRelayErrors": relayErrors,
	"PortXmitDiscards": discards, "PortXmitConstraintErrors": xmitConstraint, "PortRcvConstraintErrors": rcvConstraint,
	"LocalLinkIntegrityErrors": linkIntegrity, "ExcessiveBufferOverrunErrors": overruns, "VL15Dropped": vl15Dropped,
	"PortXmitWait": waits, "QP1Dropped": qp1Dropped,
	"PortXmitData": xmitData, "PortRcvData": rcvData, "PortXmitPkts": xmitPackets, "PortRcvPkts": rcvPackets,
	"PortUnicastXmitPkts": unicastXmit, "PortUnicastRcvPkts": unicastRcv,
	"PortMulticastXmitPkts": multicastXmit, "PortMulticastRcvPkts": multicastRcv,
	"PortFECCorrectableBlockCtr": correctableBlocks, "PortFECUncorrectableBlockCtr": uncorrectableBlocks,
	"PortFECCorrectedSymbolCtr": correctedSymbols,
	"PortLocalPhysicalErrors":   rcvErrors, "PortSwHOQLifetimeLimitDiscards": discards, "PortDLIDMappingErrors": relayErrors,
}

func makeViews() map[*attr.Field]view {
	views := map[*attr.Field]view{}
	levels := map[int]float64{0: 0.85, 1: 0.10, 3: 0.05}
	split := map[string]int{"XmtDataSL": xmitData, "RcvDataSL": rcvData, "PortVLXmitWait": waits}
	for _, a := range attr.All {
		for _, f := range a.Fields {
			stem := strings.TrimRight(f.Name, "0123456789")
			level, _ := strconv.Atoi(f.Name[len(stem):])
			if quantity, ok := split[stem]; ok {
				views[f] = view{quantity, levels[level]}
			} else if quantity, ok := quantityOf[f.Name]; ok {
				views[f] = view{quantity, 1}
			}
		}
	}
	return views
}

// unbounded gives a field's count before it is cut to the field's width.
func (state *portState) unbounded(f *attr.Field, span float64) uint64 {
	v := views[f]
	count := state.total(v.quantity, span)
	if v.share != 1 {
		count = uint64(float64(count) * v.share)
	}
	return count + state.offsets[f]
}

func (state *portState) offset(f *attr.Field, by uint64) {
	if state.offsets == nil {
		state.offsets = map[*attr.Field]uint64{}
	}
	state.offsets[f] += by
}

func (s *Sim) setField(p *fabric.Port, f *attr.Field, value uint64) {
	state := s.port(p)
	state.offset(f, value-state.unbounded(f, s.span(p)))
}

// fieldsNamed finds a counter in every attribute that has it.
func fieldsNamed(name string) (fields []*attr.Field, err error) {
	for _, a := range attr.All {
		if f := a.Field(name); f != nil && f.Counter {
			fields = append(fields, f)
		}
	}
	if len(fields) == 0 {
		return nil, fmt.Errorf("%q is not a PMA counter", name)
	}
	return fields, nil
}

// SetCounter sets a counter in every attribute that has it. Each field sticks at its own width.
func (s *Sim) SetCounter(p *fabric.Port, name string, value uint64) (Change, error) {
	fields, err := fieldsNamed(name)
	return func() func() {
		if s.age > 0 {
			s.refresh() // growing old would add to what is set here
		}
		state := s.settle(p)
		for _, f := range fields {
			if v := views[f]; v.share == 1 && attr.Wide.Field(name) != nil {
				state.totals[v.quantity] = value
				delete(state.offsets, f)
			} else {
				s.setField(p, f, min(value, f.Max()))
			}
		}
		return nil
	}, err
}

// Rise makes a counter that sweeps read rise at a steady rate.
func (s *Sim) Rise(p *fabric.Port, name string, perSecond float64) (Change, error) {
	fields, err := fieldsNamed(name)
	if err != nil {
		return nil, err
	}
	v := views[fields[0]]
	if v.share != 1 {
		return nil, fmt.Errorf("%s follows from other counters and cannot be given a rate", name)
	}
	return s.emit(func(add adder) { add(p, v.quantity, perSecond) }), nil
}

// Clear zeroes all of a port's counters, as a restart or another tool would.
func (s *Sim) Clear(p *fabric.Port) Change {
	return func() func() {
		s.refresh()
		state := s.settle(p)
		state.totals, state.offsets = [quantities]uint64{}, nil
		s.clearPHY(p)
		return nil
	}
}

// ClearSet zeroes a port's error counters or its traffic counters, as ibqueryerrors does with -k or -K.
func (s *Sim) ClearSet(p *fabric.Port, traffic bool) Change {
	return func() func() {
		s.refresh()
		for _, c := range attr.PortCounters {
			for _, f := range []*attr.Field{c.Narrow, c.Wide} {
				if f != nil && c.Traffic == traffic {
					s.setField(p, f, 0)
				}
			}
		}
		return nil
	}
}

// Counter gives the true value of a field, for tests to compare readings with.
func (s *Sim) Counter(p *fabric.Port, f *attr.Field) uint64 {
	s.Advance()
	return min(s.port(p).unbounded(f, s.span(p)), f.Max())
}
