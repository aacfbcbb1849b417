package phy

import (
	"errors"
	"slices"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/pma"
)

func describesNode(set *pma.Set) bool { return set == pma.PHYUptime || set == pma.PHYNode }

func appliesTo(set *pma.Set, p *fabric.Port) bool {
	switch {
	case describesNode(set):
		return true
	case p.Number == 0, p.Peer != nil && p.Peer.Node.IsAggregator():
		return false
	case set == pma.PHYLink, set == pma.PHYModule:
		return true // these say why a port is down
	}
	return p.LinkUp() || !p.Known
}

func (v *visit) readNode(set *pma.Set) (*pma.Row, error) {
	row := set.NewRow()
	if set == pma.PHYUptime {
		if v.info.uptime > 0 {
			row.Gauge("node_uptime", float64(v.info.uptime))
		}
		return row, nil
	}
	row.Text("node_firmware", v.info.firmware)
	row.Text("node_psid", v.info.psid)
	if v.info.capabilities&hasRegisters == 0 {
		return row, nil
	}
	return row, v.decodeIfThere(row, chipHeatPage, place{}, decodeChipHeat)
}

// decodeIfThere adds a page to a row. One that the device lacks leaves its fields absent.
func (v *visit) decodeIfThere(row *pma.Row, p *page, at place, decode func(*pma.Row, []byte)) error {
	data, err := v.get(p, at)
	if err == nil {
		decode(row, data)
	}
	if lacks(err) {
		return nil
	}
	return err
}

// readPort gives no row and no error if the port does not have the set.
func (v *visit) readPort(set *pma.Set, p *fabric.Port) (*pma.Row, error) {
	if v.info.capabilities&hasRegisters == 0 {
		return nil, nil
	}
	at, found, err := v.placeOf(p)
	if !found {
		return nil, err
	}

	row := set.NewRow()
	switch set {
	case pma.PHYErrors:
		lanes := p.Lanes()
		if lanes == 0 {
			lanes = pma.PHYLanes
		}
		err = v.decodeIfThere(row, errorsPage, at, func(row *pma.Row, data []byte) { decodeErrors(row, data, lanes, v.info) })
	case pma.PHYRetries:
		err = v.decodeIfThere(row, retriesPage, at, decodeRetries)
	case pma.PHYHistogram:
		err = v.readHistogram(row, at)
	case pma.PHYLink:
		err = v.readLink(row, at)
	case pma.PHYModule:
		return v.readModule(p, at)
	}
	return row, err
}

func (v *visit) readHistogram(row *pma.Row, at place) error {
	data, err := v.get(binsPage, at)
	if err != nil {
		return err
	}
	bins := decodeBins(data)
	if len(bins) == 0 {
		return nil
	}
	return v.decodeIfThere(row, histogramPage, at, func(row *pma.Row, data []byte) { decodeHistogram(row, data, bins) })
}

func (v *visit) readLink(row *pma.Row, at place) error {
	if err := v.decodeIfThere(row, operationPage, at, decodeOperation); err != nil {
		return err
	}
	if err := v.decodeIfThere(row, statusPage, at, decodeStatus); err != nil {
		return err
	}
	// Older firmware does not know this page, and calls its number a bad value.
	if err := v.decodeIfThere(row, linkDownPage, at, decodeLinkDown); !errors.Is(err, mad.StatusBadValue) {
		return err
	}
	return nil
}

func (v *visit) readModule(p *fabric.Port, at place) (*pma.Row, error) {
	now := v.client.Now()
	if kept, isKept := v.memory.modules[at]; isKept && now.Sub(kept.read) < v.options.ModuleAge {
		row := kept.row.Clone()
		row.Gauge("module_age", now.Sub(kept.read).Seconds())
		return row, nil
	}

	lanes, err := v.lanesOf(p, at)
	if err != nil {
		return nil, err
	}
	data, err := v.get(modulePage, at)
	if err != nil {
		return nil, err
	}
	row := pma.PHYModule.NewRow()
	decodeModule(row, data, lanes)
	if v.options.ModuleAge > 0 {
		v.memory.modules[at] = keptModule{row, now}
	}
	return row, nil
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
		own := []int{0, 1, 2, 3}[:min(p.Lanes(), pma.PHYLanes)]
		lanes = &laneMap{send: own, hear: own}
	}
	v.memory.lanes[at] = lanes
	return lanes, nil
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
	for known.locals[p.Number] == 0 && known.scanned < last {
		local := known.scanned + 1
		data, err := v.get(portMapPage, place{local: local})
		if _, unused := errors.AsType[mad.Status](err); err != nil && !unused {
			return place{}, false, err
		}
		known.scanned = local
		if err == nil {
			known.note(decodePortNumber(data), local)
		}
	}
	local := known.locals[p.Number]
	return place{local: local}, local != 0, nil
}

func (m *memory) note(number uint64, local uint16) {
	if number >= 1 && number <= uint64(m.ports) && m.locals[uint8(number)] == 0 {
		m.locals[uint8(number)] = local
	}
}
