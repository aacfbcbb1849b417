package ibdiagnet

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/collect/nvidia"
	"github.com/ibtally/ibtally/hw/reading"
)

const (
	cablesEnding = ".cables"
	ratesEnding  = ".net_dump_ext"
)

var rateNames = []string{"raw_ber", "effective_ber", "symbol_ber"}

// portName is how the sections and the other files name a port: by its node's GUID or its own.
type portName struct{ guid, number uint64 }

// physical puts PHY data into the later reading of a dump.
type physical struct {
	*Dump
	entries map[portName]*reading.Entry
	ofNode  map[uint64][]*reading.Entry
}

// addPHY reads what the dump and its neighbours say about the physical layer. Damage there loses only that part.
func (d *Dump) addPHY(sweep *reading.Sweep, sections map[string]*section, run runInfo, beside Surroundings) {
	p := physical{d, map[portName]*reading.Entry{}, map[uint64][]*reading.Entry{}}
	for i := range sweep.Entries {
		if e := &sweep.Entries[i]; e.Err == nil {
			p.entries[portName{e.Port.GUID, uint64(e.Port.Number)}] = e
			p.entries[portName{e.Port.Node.GUID, uint64(e.Port.Number)}] = e
			p.ofNode[e.Port.Node.GUID] = append(p.ofNode[e.Port.Node.GUID], e)
		}
	}

	// The other files come first, so that the dump's own values replace theirs.
	for _, other := range beside.Files {
		started, isApart := other.apart(run)
		switch {
		case hasEnding(other.Name, cablesEnding) && isApart:
			p.readCables(other.Text, run.started.Sub(started).Abs().Seconds())
		case hasEnding(other.Name, cablesEnding):
			p.readCables(other.Text, 0)
		case hasEnding(other.Name, ratesEnding) && !isApart:
			p.readRates(other.Text)
		}
	}
	for _, step := range []struct {
		name    string
		columns []string
		read    func(*row)
	}{
		{"PORTS", nil, p.readFEC},
		{"GENERAL_INFO_SMP", []string{"NodeGUID"}, p.readFirmware},
		{"NODES_INFO", []string{"NodeGUID"}, p.readFirmware},
		{"TEMP_SENSING", []string{"NodeGUID", "CurrentTemperature"}, p.readTemperature},
		{"CABLE_INFO", []string{"NodeGUID", "PortNum"}, p.readCableInfo},
		{"PHY_DB16", []string{"NodeGUID", "PortNum", "field12", "field17"}, p.readRateFields},
	} {
		if sections[step.name] == nil {
			continue
		}
		if err := sections[step.name].each(step.columns, step.read); err != nil {
			d.warn("%v; the rest of %s is not used", err, step.name)
		}
	}
}

func (p physical) fillNode(r *row, values *reading.Values) {
	for _, e := range p.ofNode[r.number("NodeGUID", 64)] {
		if r.err == nil {
			dumpSets().Fill(e, values)
		}
	}
}

func (p physical) fillPort(r *row, values *reading.Values) {
	if e := p.entries[portName{r.number("NodeGUID", 64), r.number("PortNum", 8)}]; e != nil && r.err == nil {
		dumpSets().Fill(e, values)
	}
}

func (p physical) readFirmware(r *row) {
	part := func(name string) uint64 { return r.optional("FWInfo_Extended_"+name, 32) }
	node := nvidia.PHYNode.NewValues()
	node.Text("node_firmware", nvidia.FirmwareVersion(part("Major"), part("Minor"), part("SubMinor")))
	node.Text("node_psid", words(r.text("FWInfo_PSID")))
	p.fillNode(r, node)

	if seconds := r.optional("HWInfo_UpTime", 32); seconds > 0 {
		uptime := nvidia.PHYUptime.NewValues()
		uptime.Gauge("node_uptime", float64(seconds))
		p.fillNode(r, uptime)
	}
}

func (p physical) readTemperature(r *row) {
	if celsius, known := measured(r.text("CurrentTemperature")); known && celsius != 0 {
		node := nvidia.PHYNode.NewValues()
		node.Gauge("node_temperature", celsius)
		p.fillNode(r, node)
	}
}

// readCableInfo takes only the columns whose meaning is known.
func (p physical) readCableInfo(r *row) {
	module := nvidia.PHYModule.NewValues()
	describeModule(module, r.text)
	p.fillPort(r, module)
}

// readRateFields reads the three rates, each of which is a digit and a negative power of ten.
func (p physical) readRateFields(r *row) {
	const first = 12
	rates := nvidia.PHYErrors.NewValues()
	for i, name := range rateNames {
		digit, magnitude := r.optional(fmt.Sprint("field", first+2*i), 8), r.optional(fmt.Sprint("field", first+2*i+1), 8)
		if rate, known := nvidia.BER(digit, magnitude); known {
			rates.Gauge(name, rate)
		}
	}
	p.fillPort(r, rates)
}

// fecCodes gives PDDR's number for each FEC mode of the SMPs, which PORTS has. PDDR has none for the SMPs' 8 to 12.
var fecCodes = map[uint64]uint64{
	0:  0,  // none
	1:  1,  // Fire code
	2:  2,  // RS(528,514)
	3:  3,  // RS(271,257)
	4:  7,  // RS(544,514)
	13: 12, // RS(544,514) with PLR
	14: 13, // RS(271,257) with PLR
}

func (p physical) readFEC(r *row) {
	// From NDR on, the low-latency code is RS(272,258), which the SMPs give the same number.
	const lowLatencyPLR, lowLatencyPLRFromNDR = 13, 14

	e := p.entryAt(r.text("NodeGUID"), r.text("PortNum"))
	mode, err := parseNumber(r.text("FECActv"), 8)
	code, known := fecCodes[mode]
	if e == nil || e.Port.Peer == nil || err != nil || !known {
		return
	}
	if code == lowLatencyPLR && e.Port.Speed() >= fabric.NDR {
		code = lowLatencyPLRFromNDR
	}
	link := nvidia.PHYLink.NewValues()
	link.Count("link_fec", code)
	dumpSets().Fill(e, link)
}

func (p physical) entryAt(guid, number string) *reading.Entry {
	parsedGUID, guidErr := parseNumber(guid, 64)
	parsedNumber, numberErr := parseNumber(number, 8)
	if guidErr != nil || numberErr != nil {
		return nil
	}
	return p.entries[portName{parsedGUID, parsedNumber}]
}

// words gives a cell's text, or "" if it is not available.
func words(cell string) string {
	if notAvailable(cell) {
		return ""
	}
	return strings.TrimSpace(cell)
}

var leadingNumber = regexp.MustCompile(`^\s*-?\d+(\.\d+)?`)

// measured reads a number that a unit may follow.
func measured(cell string) (value float64, known bool) {
	value, err := strconv.ParseFloat(strings.TrimSpace(leadingNumber.FindString(cell)), 64)
	return value, err == nil && !notAvailable(cell)
}
