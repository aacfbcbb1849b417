package nvidia

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

func describesNode(set *reading.Set) bool { return set == PHYUptime || set == PHYNode }

func appliesTo(set *reading.Set, p *fabric.Port) bool {
	switch {
	case describesNode(set):
		return true
	case p.Number == 0, p.Peer != nil && p.Peer.Node.IsAggregator():
		return false
	case set == PHYLink, set == PHYModule:
		return true // these say why a port is down
	}
	return p.LinkUp() || !p.Known
}

func (v *visit) readNode(set *reading.Set) (*reading.Values, error) {
	values := set.NewValues()
	if set == PHYUptime {
		if v.info.uptime > 0 {
			values.Gauge("node_uptime", float64(v.info.uptime))
		}
		return values, nil
	}
	values.Text("node_firmware", v.info.firmware)
	values.Text("node_psid", v.info.psid)
	if v.info.capabilities&hasRegisters == 0 {
		return values, nil
	}
	return values, v.decodeIfThere(values, chipHeatPage, place{}, decodeChipHeat)
}

// decodeIfThere adds a page to some values. One that the device lacks leaves its fields absent.
func (v *visit) decodeIfThere(values *reading.Values, p *page, at place, decode func(*reading.Values, []byte)) error {
	data, err := v.get(p, at)
	if err == nil {
		decode(values, data)
	}
	if lacks(err) {
		return nil
	}
	return err
}

// readPort gives no values and no error if the port does not have the set.
func (v *visit) readPort(set *reading.Set, p *fabric.Port) (*reading.Values, error) {
	if v.info.capabilities&hasRegisters == 0 {
		return nil, nil
	}
	at, found, err := v.placeOf(p)
	if !found {
		return nil, err
	}
	v.label(p, at)

	values := set.NewValues()
	switch set {
	case PHYErrors:
		lanes := p.Lanes()
		if lanes == 0 {
			lanes = PHYLanes
		}
		err = v.decodeIfThere(values, errorsPage, at, func(values *reading.Values, data []byte) { decodeErrors(values, data, lanes, v.info) })
		if v.options.Turns > 1 {
			values.Gauge(counter.PHYAge, 0)
		}
	case PHYRetries:
		err = v.decodeIfThere(values, retriesPage, at, decodeRetries)
	case PHYHistogram:
		err = v.readHistogram(values, at)
	case PHYLink:
		err = v.readLink(values, at)
	case PHYModule:
		return v.readModule(p, at)
	}
	return values, err
}

func (v *visit) readHistogram(values *reading.Values, at place) error {
	data, err := v.get(binsPage, at)
	if err != nil {
		return err
	}
	bins := decodeBins(data)
	if len(bins) == 0 {
		return nil
	}
	return v.decodeIfThere(values, histogramPage, at, func(values *reading.Values, data []byte) { decodeHistogram(values, data, bins) })
}

func (v *visit) readLink(values *reading.Values, at place) error {
	if err := v.decodeIfThere(values, operationPage, at, decodeOperation); err != nil {
		return err
	}
	if err := v.decodeIfThere(values, statusPage, at, decodeStatus); err != nil {
		return err
	}
	// Older firmware does not know this page, and calls its number a bad value.
	if err := v.decodeIfThere(values, linkDownPage, at, decodeLinkDown); !errors.Is(err, mad.StatusBadValue) {
		return err
	}
	return nil
}

func (v *visit) readModule(p *fabric.Port, at place) (*reading.Values, error) {
	now := v.client.Now()
	kept, isKept := v.memory.modules[at]
	if isKept && now.Sub(kept.read) < v.options.ModuleAge {
		values := kept.values.Clone()
		values.Gauge("module_age", now.Sub(kept.read).Seconds())
		return values, nil
	}

	lanes, err := v.lanesOf(p, at)
	if err != nil {
		return nil, err
	}
	data, err := v.get(modulePage, at)
	if err != nil {
		return nil, err
	}
	values := PHYModule.NewValues()
	decodeModule(values, data, lanes)
	if isKept || v.options.ModuleAge > 0 {
		v.memory.modules[at] = keptModule{values, now}
	}
	return values, nil
}

// lanesOf gives nil if the device does not say which lanes are the port's.
func (v *visit) lanesOf(p *fabric.Port, at place) (*laneMap, error) {
	if known, isKnown := v.memory.lanes[at]; isKnown {
		return known, nil
	}
	var lanes *laneMap
	switch data, err := v.get(laneMapPage, at); {
	case err == nil:
		lanes = decodeLaneMap(data)
	case !lacks(err):
		return nil, err
	case p.Node.Type != fabric.Switch && at.plane == 0:
		// An adapter's port has its module to itself.
		own := []int{0, 1, 2, 3}[:min(p.Lanes(), PHYLanes)]
		lanes = &laneMap{send: own, hear: own}
	}
	v.memory.lanes[at] = v.shared(lanes)
	return lanes, nil
}

// shared gives one map for all the ports that have the same, of which a fabric has few.
func (r *Reader) shared(lanes *laneMap) *laneMap {
	key := fmt.Sprint(lanes)
	if r.laneMaps == nil {
		r.laneMaps = map[string]*laneMap{}
	}
	r.laneMaps[key] = cmp.Or(r.laneMaps[key], lanes)
	return r.laneMaps[key]
}

// placeOf gives the chip's own number for a port. A switch must be asked about each such number in turn.
func (v *visit) placeOf(p *fabric.Port) (at place, found bool, err error) {
	if p.Node.Type != fabric.Switch {
		return place{local: 1, plane: uint8(slices.Index(p.Planes(), p) + 1)}, true, nil
	}

	// A chip numbers the ports that it would have if all were split.
	const fewestLocal = 130
	last := uint16(max(fewestLocal, 2*p.Node.NumPorts()+2))
	known := v.memory
	if len(known.locals) == 0 && known.scanned == last && !v.client.Now().Before(known.rescanAt) {
		known.scanned = 0
	}
	for known.locals[p.Number] == 0 && known.scanned < last {
		local := known.scanned + 1
		data, err := v.get(portMapPage, place{local: local})
		if _, unused := errors.AsType[mad.Status](err); err != nil && !unused {
			return place{}, false, err
		}
		known.scanned, known.rescanAt = local, v.client.Now().Add(nodeRest)
		if err == nil {
			known.note(decodePortNumber(data), local)
		}
	}
	if len(known.locals) == 0 {
		return place{}, false, errRefused // without its numbers, no port of the switch can be asked about
	}
	local := known.locals[p.Number]
	return place{local: local}, local != 0, nil
}

func (m *memory) note(number uint64, local uint16) {
	if number >= 1 && number <= uint64(m.ports) && m.locals[uint8(number)] == 0 {
		m.locals[uint8(number)] = local
	}
}
