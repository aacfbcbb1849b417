//go:build peers

package main

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// hardwareRegister is a register that gets random bytes.
type hardwareRegister struct {
	name       string
	id, length int
	index      string // ours, in Lua
	indexes    string // mstreg's
	header     string // the first bytes, which hold the index
}

var hardwareRegisters = []hardwareRegister{
	{"MSGI", 0x9021, 128, "nil", "", ""},
	{"MSPS", 0x900d, 160, "nil", "", ""},
	{"MFCR", 0x9001, 8, "nil", "", ""},
	{"MFSM", 0x9003, 8, "3", "tacho=3", "03"},
	{"MFSL", 0x9004, 12, "3", "tacho=3", "03"},
	{"FORE", 0x9007, 12, "nil", "", ""},
	{"MTCAP", 0x9009, 16, "nil", "slot_index=0", ""},
	{"MTMP", 0x900a, 32, "3", "sensor_index=3,slot_index=0,asic_index=0,ig=0,i=0", "00000003"},
	{"MGPIR", 0x9100, 160, "nil", "slot_index=0", ""},
	{"PLLP", 0x504a, 24, "117", "local_port=117,lp_msb=0", ""},
}

// plantRandom fills a register with capital letters where it holds text, and else with any bytes.
func (r hardwareRegister) plantRandom(random *rand.Rand) string {
	data := make([]byte, r.length)
	for i := range data {
		data[i] = byte(random.Uint32())
		isText := r.name == "MSGI" || r.name == "MTMP" && i >= 24 || r.name == "MSPS" && i%80 >= 16
		if isText {
			data[i] = 'A' + data[i]%26
		}
	}
	digits := r.header + hex.EncodeToString(data)[len(r.header):]
	const line = "sim.set_hardware_register { node = 'whole', register = %d, index = %s, hex = %q }\n"
	return fmt.Sprintf(line, r.id, r.index, digits)
}

// mstregWords are mstreg's fields. It prints an array word by word, and a mask of 16 bits in two parts.
type mstregWords map[string]uint64

func (w mstregWords) text(name string, first, count int) string {
	var text []byte
	for i := first; i < first+count; i++ {
		word, found := w[fmt.Sprintf("%s[%d]", name, i)]
		if !found {
			break
		}
		text = append(text, byte(word>>24), byte(word>>16), byte(word>>8), byte(word))
	}
	return string(text)
}

// supply takes one of ibswinfo's guesses out of the words that mstreg prints.
func (w mstregWords) supply(bay, field string) any {
	word := func(i int) uint64 { return w[fmt.Sprintf("%s[%d]", bay, i)] }
	return map[string]any{
		"presence": word(0) >> 28, "dc": word(0) >> 4 & 0xf, "fan": word(1) & 0xf, "power_flags": word(2) >> 28, "power": word(2) & 0xfffffff,
		"serial_number": w.text(bay, 4, 3), "part_number": w.text(bay, 12, 4),
	}[field]
}

func (w mstregWords) value(name string) any {
	if bay, field, _ := strings.Cut(name, "_"); strings.HasPrefix(bay, "psu") {
		return w.supply(bay, field)
	}
	switch value, found := w[name]; {
	case name == "revision":
		return mstregWords{"[0]": value}.text("", 0, 1)
	case name == "sensor_name":
		return mstregWords{"[0]": w["sensor_name_hi"], "[1]": w["sensor_name_lo"]}.text("", 0, 2)
	case strings.Contains(name, "temperature"):
		return int16(value)
	case found:
		return w[name+"_msb"]<<10 | value
	}
	return w.text(name, 0, 16)
}

func TestPeerMstregDecodesHardwareRegistersAsWeDo(t *testing.T) {
	t.Parallel()
	random, scenario := rand.New(rand.NewPCG(25, 0)), phyFabric
	for _, r := range hardwareRegisters {
		if r.name != "PLLP" { // the simulator works that out
			scenario += r.plantRandom(random)
		}
	}
	s := startSimulate(t, scenario)

	for _, r := range hardwareRegisters {
		command := []string{"mstreg", "-d", "lid-1", "--reg_name", r.name, "--get"}
		if r.indexes != "" {
			command = append(command, "--indexes", r.indexes)
		}
		printed, theirs := s.real(command...), mstregWords{}
		for _, match := range mstregLine.FindAllStringSubmatch(printed.stdout, -1) {
			theirs[match[1]], _ = strconv.ParseUint(match[2], 16, 64)
		}

		got := s.ours("ibtally", "-e", fmt.Sprintf(`print(json.encode((assert(phy.register("whole", %q, %s)))))`, r.name, r.index))
		var ours map[string]json.RawMessage
		if err := json.Unmarshal([]byte(got.stdout), &ours); err != nil || len(theirs) == 0 {
			t.Fatalf("%s: %v: %+v\nmstreg: %+v", r.name, err, got, printed)
		}
		delete(ours, "hex")
		for name, value := range ours {
			if want := fmt.Sprint(theirs.value(name)); strings.Trim(string(value), `"`) != want {
				t.Errorf("%s: %s is %s, and %q by mstreg", r.name, name, value, want)
			}
		}
	}
}
