package nvidia

import (
	"strings"

	"github.com/ibtally/ibtally/hw/attr"
)

// field is a run of bits in a register, counted from the top bit of its first byte.
type field struct{ offset, bits int }

func (f field) get(data []byte) uint64 {
	if f.bits == 0 {
		return 0
	}
	return (&attr.Field{Offset: f.offset, Bits: f.bits}).Get(data)
}

func (f field) put(data []byte, value uint64) {
	if f.bits != 0 {
		(&attr.Field{Offset: f.offset, Bits: f.bits}).Put(data, value)
	}
}

// nth gives the field's like in an array whose items are some bits apart.
func (f field) nth(n, apart int) field { return field{f.offset + n*apart, f.bits} }

// signed reads a field of 16 bits in two's complement.
func (f field) signed(data []byte) float64 { return float64(int16(f.get(data))) }

// text reads characters, which may be padded at either end.
func (f field) text(data []byte) string {
	raw := string(data[f.offset/8 : min((f.offset+f.bits)/8, len(data))])
	text, _, _ := strings.Cut(strings.TrimLeft(raw, "\x00"), "\x00")
	return strings.TrimSpace(strings.ToValidUTF8(text, "?"))
}
