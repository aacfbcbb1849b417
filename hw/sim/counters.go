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
	lostToFlaps // no counter's own: each link-down adds its share of these to the discards
	quantities
)

type rates [quantities]float32

type portState struct {
	totals     [quantities]uint64 // as of since
	fractions  rates              // of the next count, as of since
	rates      rates              // each second
	bursts     [burstKinds]bursts
	burstRates burstRates
	since      time.Duration
	swing      swing
	offsets    map[*attr.Field]uint64 // what resets and presets have added to a view
	phy        phyPort
}

// swing is how a port's traffic varies over time.
type swing struct {
	depth float32 // below 1, so that no count falls
	phase float32
}

// lead gives the seconds' worth of traffic by which the swing is ahead of a steady rate.
func (w swing) lead(t time.Duration) float64 {
	const pace = 0.4
	if w.depth == 0 {
		return 0
	}
	return float64(w.depth) * math.Sin(pace*t.Seconds()+float64(w.phase)) / pace
}

func isTraffic(quantity int) bool { return quantity >= xmitData && quantity <= multicastRcv }

func (s *Sim) port(p *fabric.Port) *portState {
	for len(s.ports) <= p.Index {
		s.ports = append(s.ports, nil)
	}
	if s.ports[p.Index] == nil {
		s.ports[p.Index] = &portState{since: s.now}
	}
	return s.ports[p.Index]
}

// span is the seconds' worth of its rates that a port has counted since they were last settled.
type span struct{ steady, traffic float64 }

func (s *Sim) span(p *fabric.Port) span { return s.spanAt(p, s.now) }

func (s *Sim) spanAt(p *fabric.Port, now time.Duration) span {
	state := s.port(p)
	now = max(now, state.since)
	seconds := (now - state.since).Seconds()
	lead := state.swing.lead(now) - state.swing.lead(state.since)
	return span{steady: seconds, traffic: seconds + lead}
}

// risen gives what a quantity's rate has added since the port was last settled.
func (state *portState) risen(quantity int, passed span) (count uint64, fraction float64) {
	const roundingSlack = 1e-6
	seconds := passed.steady
	if isTraffic(quantity) {
		seconds = passed.traffic
	}
	exact := min(float64(state.fractions[quantity])+float64(state.rates[quantity])*seconds, 1<<63)
	count = uint64(max(exact+roundingSlack, 0))
	return count, max(exact-float64(count), 0)
}

// burstsSoFar gives all the bursts of a kind that a port has had, whatever was cleared since.
func (state *portState) burstsSoFar(kind int, passed span) uint64 {
	return state.bursts[kind].countAfter(state.burstRates[kind] * passed.steady)
}

func (state *portState) total(quantity int, passed span) uint64 {
	counted, _ := state.risen(quantity, passed)
	if quantity == discards && state.rates[lostToFlaps] > 0 {
		downs, _ := state.risen(linkDowned, passed)
		counted += downs * uint64(state.rates[lostToFlaps]/state.rates[linkDowned])
	}
	for kind := range burstKinds {
		if each := burstCounts[kind][quantity]; each > 0 {
			counted += each * (state.burstsSoFar(kind, passed) - state.bursts[kind].happened)
		}
	}
	return state.totals[quantity] + min(counted, math.MaxUint64-state.totals[quantity])
}

// settle moves what has been counted into the totals, before the rates change.
func (s *Sim) settle(p *fabric.Port) *portState {
	state, passed := s.port(p), s.span(p)
	if s.now == state.since {
		return state
	}
	var fractions rates
	for quantity := range state.totals {
		_, fraction := state.risen(quantity, passed)
		state.totals[quantity] = state.total(quantity, passed)
		fractions[quantity] = float32(fraction)
	}
	state.fractions = fractions
	for kind, rate := range state.burstRates {
		state.bursts[kind].advance(rate * passed.steady)
	}
	state.since = s.now
	return state
}

// setRates changes how a port counts from now on.
func (s *Sim) setRates(p *fabric.Port, steady *rates, inBursts burstRates, traffic swing) {
	state := s.port(p)
	if *steady == state.rates && inBursts == state.burstRates && traffic == state.swing {
		return
	}
	s.settle(p)
	state.rates, state.burstRates, state.swing = *steady, inBursts, traffic
	for quantity, rate := range steady {
		if rate == 0 {
			state.fractions[quantity] = 0 // a later fault starts from nothing
		}
	}
	for kind := range state.bursts {
		if series := &state.bursts[kind]; series.expected == 0 {
			series.key = uint64(s.draw(p, lostToFlaps+kind) * (1 << 63))
		}
	}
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
func (state *portState) unbounded(f *attr.Field, passed span) uint64 {
	v := views[f]
	count := state.total(v.quantity, passed)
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
		if attr.ExtendedSpeedsRSFEC.Field(name) != nil {
			s.refresh() // a change to the PHY's past would add to what is set here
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
