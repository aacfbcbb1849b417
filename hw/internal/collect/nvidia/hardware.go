package nvidia

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"

	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

// chipSensor is the chip's own among MTMP's sensors.
const chipSensor = 0

// hardware is the part of a visit that reads a switch's supplies, fans and sensors. It asks for each register once.
type hardware struct {
	*visit
	known map[string]content // by part

	// These belong to the set that is being read.
	rows    []result
	trouble error
}

// readHardware reads the sets of rows. Firmware need not serve their registers by Get, so a refusal leaves them absent.
func (v *visit) readHardware(greeting error) {
	isRefused := errors.Is(greeting, errRefused)
	if isRefused || greeting == nil && v.info.capabilities&hasRegisters == 0 {
		return
	}

	// Firmware that ignores one of these registers may still give its counters, so the switch is not left alone for that.
	if v.memory != nil {
		withheld, silentUntil := v.memory.withheld, v.memory.silentUntil
		defer func() { v.memory.withheld, v.memory.silentUntil = withheld, silentUntil }()
	}

	h := &hardware{visit: v, known: map[string]content{}}
	for _, set := range v.rowSets {
		h.rows, h.trouble = nil, greeting
		h.read(set)
		if h.trouble != nil {
			h.rows = []result{{err: h.trouble}}
		}
		for _, row := range h.rows {
			row.set, row.time = set, v.client.Now()
			v.results = append(v.results, row)
		}
	}
}

func (h *hardware) read(set *reading.Set) {
	switch set {
	case SwitchIdentity:
		if general := h.register(msgi, 0); general.isReported() {
			h.add("", decodeSwitch(general, h.register(mgpir, 0)))
		}
	case reading.PowerSupplies:
		for _, s := range suppliesOf(h.register(msps, 0)) {
			h.add(strconv.Itoa(s.bay), s.values())
		}
	case Fans:
		for _, number := range h.tachometers() {
			h.add(strconv.Itoa(number), decodeFan(h.register(fore, 0), number))
		}
	case FanSpeeds:
		for _, number := range h.tachometers() {
			h.add(strconv.Itoa(number), decodeFanSpeed(h.register(mfsm, number), h.register(mfsl, number)))
		}
	case ChipTemperature:
		h.add("", decodeChip(h.register(mtmp, chipSensor)))
	case BoardTemperatures:
		for _, number := range h.boardSensors() {
			h.add(strconv.Itoa(number), decodeSensor(h.register(mtmp, number)))
		}
	case SwitchRegisters:
		h.readRaw()
	}
}

func (h *hardware) add(part string, values *reading.Values) {
	if values != nil {
		h.rows = append(h.rows, result{part: part, values: values})
	}
}

func (h *hardware) tachometers() []int { return setBits(h.register(mfcr, 0).number("tacho_active")) }

func (h *hardware) boardSensors() []int {
	sensors := h.register(mtcap, 0)
	mask := sensors.number("sensor_map_hi")<<32 | sensors.number("sensor_map_lo")
	return setBits(mask &^ (1 << chipSensor))
}

// readRaw reads the one register that the options name, or else each for every fan and sensor that the switch lists.
func (h *hardware) readRaw() {
	for _, r := range Registers {
		for _, index := range h.indexesOf(r) {
			if c := h.register(r, index); c.isReported() {
				values := SwitchRegisters.NewValues()
				values.Text("register_hex", hex.EncodeToString(c.data))
				h.add(r.Part(index), values)
			}
		}
	}
}

func (h *hardware) indexesOf(r *Register) []int {
	switch only := h.options.Register; {
	case only.Name == r.Name:
		return []int{only.Index}
	case only.Name != "", r == pllp: // that would take a request for each port
		return nil
	case r == mfsm, r == mfsl:
		return h.tachometers()
	case r == mtmp:
		return append([]int{chipSensor}, h.boardSensors()...)
	}
	return []int{0}
}

// register gives a register's content. A failure is kept as the trouble of the set, of which nothing more is then asked.
func (h *hardware) register(r *Register, index int) content {
	part := r.Part(index)
	if known, isKnown := h.known[part]; isKnown {
		return known
	}
	if h.trouble != nil {
		return content{Register: r}
	}

	data, err := h.fetch(r, index)
	if err != nil {
		h.trouble = err
		return content{Register: r}
	}
	h.known[part] = content{r, data}
	return h.known[part]
}

// fetch gives no data and no error if the switch refuses.
func (h *hardware) fetch(r *Register, index int) ([]byte, error) {
	h.target().askRegister(&h.request, r, index)
	reply, err := h.exchange()
	if _, isRefusal := errors.AsType[mad.Status](err); isRefusal {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}

	data := bytes.Clone(reply[registerAt:][:r.bytes])
	if bytes.Count(data, []byte{0xff}) == len(data) {
		return nil, fmt.Errorf("%s: %w", r.Name, garbled("its reply is all ones"))
	}
	// Nothing promises that the index comes back, but one that does must be ours.
	if echo := r.find(r.Index).get(data); echo != 0 && echo != uint64(index) {
		return nil, fmt.Errorf("%s: %w", r.Name, garbled("its reply is about another "+r.Index))
	}
	return data, nil
}

// storeRow puts a result that belongs to the node into the sweep.
func (v *visit) storeRow(r result) {
	owner := reading.Owner{Node: v.agent.Node}
	if r.err != nil {
		v.sweep.LoseRow(owner, r.set, r.part, r.err)
		return
	}
	v.sweep.AddRow(owner, r.part, r.values, r.time)
}
