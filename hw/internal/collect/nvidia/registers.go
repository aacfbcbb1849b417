package nvidia

import (
	"fmt"
	"slices"
)

// Register is one of a switch's hardware registers. Its fields have NVIDIA's names.
type Register struct {
	Name string
	// Index names the one field that a request fills in, or is "".
	Index string

	id     uint16
	bytes  int
	fields []namedField
}

type namedField struct {
	name string
	field
	form form
}

type form uint8

const (
	unsigned form = iota
	signed
	characters
)

// The registers of a switch's hardware. The insides of a supply in MSPS are not documented, and follow ibswinfo's guesses.
var (
	msgi = &Register{Name: "MSGI", id: 0x9021, bytes: 128, fields: []namedField{
		{"serial_number", field{0, 192}, characters},
		{"part_number", field{256, 160}, characters},
		{"revision", field{448, 32}, characters},
		{"product_name", field{512, 512}, characters},
	}}
	msps = &Register{Name: "MSPS", id: 0x900d, bytes: 160, fields: slices.Concat(supplyFields(0), supplyFields(1))}
	mfcr = &Register{Name: "MFCR", id: 0x9001, bytes: 8, fields: []namedField{
		{"pwm_frequency", field{25, 7}, unsigned},
		{"tacho_active", field{32, 16}, unsigned}, // with tacho_active_msb
		{"pwm_active", field{59, 5}, unsigned},
	}}
	mfsm = &Register{Name: "MFSM", Index: "tacho", id: 0x9003, bytes: 8, fields: []namedField{
		{"tacho", field{4, 4}, unsigned},
		{"rpm", field{48, 16}, unsigned},
	}}
	mfsl = &Register{Name: "MFSL", Index: "tacho", id: 0x9004, bytes: 12, fields: []namedField{
		{"tacho", field{4, 4}, unsigned},
		{"tach_min", field{48, 16}, unsigned},
		{"tach_max", field{80, 16}, unsigned},
	}}
	fore = &Register{Name: "FORE", id: 0x9007, bytes: 12, fields: []namedField{
		{"fan_under_limit", field{0, 16}, unsigned}, // with fan_under_limit_msb
		{"fan_over_limit", field{32, 16}, unsigned}, // with fan_over_limit_msb
	}}
	mtcap = &Register{Name: "MTCAP", id: 0x9009, bytes: 16, fields: []namedField{
		{"sensor_count", field{25, 7}, unsigned},
		{"internal_sensor_count", field{56, 8}, unsigned},
		{"sensor_map_hi", field{64, 32}, unsigned},
		{"sensor_map_lo", field{96, 32}, unsigned},
	}}
	mtmp = &Register{Name: "MTMP", Index: "sensor_index", id: 0x900a, bytes: 32, fields: []namedField{
		{"sensor_index", field{20, 12}, unsigned},
		{"temperature", field{48, 16}, signed},
		{"mte", field{64, 1}, unsigned},
		{"max_temperature", field{80, 16}, signed},
		{"temperature_threshold_hi", field{112, 16}, signed},
		{"temperature_threshold_lo", field{144, 16}, signed},
		{"sensor_name", field{192, 64}, characters},
	}}
	mgpir = &Register{Name: "MGPIR", id: 0x9100, bytes: 160, fields: []namedField{
		{"device_type", field{4, 4}, unsigned},
		{"num_of_modules_per_system", field{16, 8}, unsigned},
		{"num_of_devices", field{24, 8}, unsigned},
		{"num_of_slots", field{48, 8}, unsigned},
		{"num_of_modules", field{56, 8}, unsigned},
	}}
	pllp = &Register{Name: "PLLP", Index: "local_port", id: 0x504a, bytes: 24, fields: []namedField{
		{"local_port", localPort, unsigned},
		{"label_port", field{22, 10}, unsigned},
		{"ipil_stat", field{36, 4}, unsigned},
		{"split_stat", field{44, 4}, unsigned},
		{"ipil_num", field{52, 4}, unsigned},
		{"split_num", field{60, 4}, unsigned},
		{"slot_num", field{92, 4}, unsigned},
		{"is_fnm", field{111, 1}, unsigned},
		{"conn_type", field{125, 3}, unsigned},
	}}

	// Registers lists all that can be asked for by name.
	Registers = []*Register{msgi, msps, mfcr, mfsm, mfsl, fore, mtcap, mtmp, mgpir, pllp}
)

// supplyBays is how many supplies MSPS describes.
const supplyBays = 2

func supplyFields(bay int) []namedField {
	const supplyBits = 640
	fields := []namedField{
		{"presence", field{0, 4}, unsigned},
		{"dc", field{24, 4}, unsigned},
		{"fan", field{60, 4}, unsigned},
		{"power_flags", field{64, 4}, unsigned},
		{"power", field{68, 28}, unsigned},
		{"serial_number", field{128, 96}, characters},
		{"part_number", field{384, 128}, characters},
	}
	for i, f := range fields {
		fields[i].name, fields[i].field = supplyField(bay, f.name), f.nth(bay, supplyBits)
	}
	return fields
}

func supplyField(bay int, name string) string { return fmt.Sprintf("psu%d_%s", bay, name) }

// find gives a field with no bits for a name that the register lacks.
func (r *Register) find(name string) field {
	for _, f := range r.fields {
		if f.name == name {
			return f.field
		}
	}
	return field{}
}

// LastIndex is the highest index that a request can hold.
func (r *Register) LastIndex() int { return 1<<r.find(r.Index).bits - 1 }

// Part names a row of SwitchRegisters, as in "MSGI" or "MFSM 3".
func (r *Register) Part(index int) string {
	if r.Index == "" {
		return r.Name
	}
	return fmt.Sprint(r.Name, " ", index)
}

// Decode visits each field with its value: an int64 or a string. It reports false if the data are not the register's length.
func (r *Register) Decode(data []byte, visit func(name string, value any)) bool {
	if len(data) != r.bytes {
		return false
	}
	for _, f := range r.fields {
		switch f.form {
		case unsigned:
			visit(f.name, int64(f.get(data)))
		case signed:
			visit(f.name, int64(f.signed(data)))
		case characters:
			visit(f.name, f.text(data))
		}
	}
	return true
}

// content is what a switch has given of one register.
type content struct {
	*Register
	data []byte // nil if the switch does not report it; every number is then 0, and every text empty
}

func (c content) isReported() bool { return c.data != nil }

func (c content) number(name string) uint64 {
	if !c.isReported() {
		return 0
	}
	return c.find(name).get(c.data)
}

func (c content) text(name string) string {
	if !c.isReported() {
		return ""
	}
	return c.find(name).text(c.data)
}
