// Package attr declares where every field of the PMA and SMP attributes lies, and what each counter means.
package attr

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/ibtally/ibtally/hw/counter"
)

// Management classes that have attributes here.
const (
	ClassSMP = 0x01
	ClassPMA = 0x04
)

// Capabilities is a PMA's CapabilityMask, with CapabilityMask2 above bit 15.
type Capabilities uint64

// The capability bits that decide what can be read.
const (
	AllPortSelect  Capabilities = 1 << 8
	ExtendedAll    Capabilities = 1 << 9
	ExtendedData   Capabilities = 1 << 10
	XmitWait       Capabilities = 1 << 12
	RSFEC          Capabilities = 1 << 14
	QP1Dropped     Capabilities = 1 << 15
	ExtendedErrors Capabilities = 1 << 17
	// No device has this bit, so a field that needs it is never decoded.
	secret Capabilities = 1 << 63
)

// Has reports whether every one of bits is set.
func (c Capabilities) Has(bits Capabilities) bool { return c&bits == bits }

// Extended reports whether PortCountersExtended is supported.
func (c Capabilities) Extended() bool { return c&(ExtendedAll|ExtendedData) != 0 }

// Field is a run of bits in an attribute. Offset 0 is the top bit of the first byte.
type Field struct {
	Name         string
	Offset, Bits int
	Hex          int          // digits when printed in hexadecimal
	Counter      bool         // it only rises, and sticks at all ones
	Select       uint64       // the bits of a reset mask that clear it; 0 if only a full reset is known to
	Needs        Capabilities // without these the field holds nothing
	Info         counter.Info
	Signed       bool    // a gauge in two's complement
	Real         bool    // a gauge that holds the bits of a float64
	Scale        float64 // what one step of a gauge is worth; 0 means 1
	Text         bool    // characters, which end at the first zero byte
	Raw          bool    // bytes, which are given in hexadecimal however few they are
	Component    uint64  // the bits of the SA's ComponentMask that filter by it; 0 if none is known to
	Declared     bool    // by a script
}

// Get reads a field of at most 64 bits.
func (f *Field) Get(data []byte) uint64 {
	at, skip := f.Offset>>3, f.Offset&7
	if skip+f.Bits <= 8 {
		return uint64(data[at] << skip >> (8 - f.Bits))
	} else if skip == 0 {
		switch f.Bits {
		case 16:
			return uint64(binary.BigEndian.Uint16(data[at:]))
		case 32:
			return uint64(binary.BigEndian.Uint32(data[at:]))
		case 64:
			return binary.BigEndian.Uint64(data[at:])
		}
	}
	var v uint64
	for bit := f.Offset; bit < f.Offset+f.Bits; bit++ {
		v = v<<1 | uint64(data[bit/8]>>(7-bit%8)&1)
	}
	return v
}

// Put writes the low bits of v.
func (f *Field) Put(data []byte, v uint64) {
	if f.Offset%8 == 0 && f.Bits == 64 {
		binary.BigEndian.PutUint64(data[f.Offset/8:], v)
		return
	} else if f.Offset%8 == 0 && f.Bits%8 == 0 {
		for at := (f.Offset+f.Bits)/8 - 1; at >= f.Offset/8; at-- {
			data[at] = byte(v)
			v >>= 8
		}
		return
	}
	for bit := f.Offset + f.Bits - 1; bit >= f.Offset; bit-- {
		shift := 7 - bit%8
		data[bit/8] = data[bit/8]&^(1<<shift) | byte(v&1)<<shift
		v >>= 1
	}
}

// Bytes gives a field that is wider than 64 bits.
func (f *Field) Bytes(data []byte) []byte { return data[f.Offset/8 : (f.Offset+f.Bits)/8] }

// Printable gives a field of text. It comes from a device, so what cannot be printed is blanked.
func (f *Field) Printable(data []byte) string {
	text, _, _ := strings.Cut(string(f.Bytes(data)), "\x00")
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}

// Copy writes the field as other data have it.
func (f *Field) Copy(data, from []byte) {
	if f.Bits > 64 {
		copy(f.Bytes(data), f.Bytes(from))
	} else {
		f.Put(data, f.Get(from))
	}
}

// Describe gives the field's place in a layout. One that is wider than 64 bits is text there.
func (f *Field) Describe() counter.Field {
	field := counter.Field{Name: f.Name, Bits: uint8(min(f.Bits, 64)), Hex: uint8(f.Hex), Setting: !f.Counter}
	field.Signed, field.Scale, field.Unit = f.Signed, f.Scale, f.Info.Unit
	field.Text = f.Text || f.Raw || f.Bits > 64
	field.Declared, field.Real = f.Declared, f.Real
	return field
}

// Store reads the field into value i of a sample whose layout Describe gave.
func (f *Field) Store(sample *counter.Sample, i int, data []byte) {
	switch {
	case f.Text && f.Declared:
		sample.SetText(i, f.Printable(data))
	case f.Text:
		text, _, _ := strings.Cut(string(f.Bytes(data)), "\x00")
		sample.SetText(i, text)
	case f.Raw, f.Bits > 64:
		sample.SetText(i, fmt.Sprintf("0x%x", f.Bytes(data)))
	default:
		sample.Values[i] = f.Get(data)
	}
}

// Secret reports whether the field holds a key.
func (f *Field) Secret() bool { return f.Needs.Has(secret) }

// Max is the largest value that the field holds.
func (f *Field) Max() uint64 { return ^uint64(0) >> (64 - min(f.Bits, 64)) }

// Attribute is the payload of one kind of MAD.
type Attribute struct {
	Name   string
	Class  uint8
	ID     uint16
	Fields []*Field // in the order that perfquery prints them
}

// Field finds a field by name, or returns nil.
func (a *Attribute) Field(name string) *Field {
	for _, f := range a.Fields {
		if f.Name == name {
			return f
		}
	}
	return nil
}

// AllOnes reports whether every one of many counters is full, which is a failing device and not a count.
func (a *Attribute) AllOnes(data []byte) bool {
	const many = 8
	counters := 0
	for _, f := range a.Fields {
		if f.Counter && f.Get(data) != f.Max() {
			return false
		}
		if f.Counter {
			counters++
		}
	}
	return counters >= many
}

// Sample decodes every field, as a device with these capabilities has them. Text comes last, and a key never.
func (a *Attribute) Sample(data []byte, caps Capabilities) counter.Sample {
	var numbers, texts []*Field
	for _, f := range a.Fields {
		if f.Describe().Text {
			texts = append(texts, f)
		} else {
			numbers = append(numbers, f)
		}
	}
	fields := slices.Concat(numbers, texts)
	sample := counter.Sample{Layout: layoutOf(fields, caps), Values: make([]uint64, len(fields))}
	for i, f := range fields {
		if caps.Has(f.Needs) {
			f.Store(&sample, i, data)
		}
	}
	return sample
}

func layoutOf(fields []*Field, caps Capabilities) *counter.Layout {
	described := make([]counter.Field, len(fields))
	for i, f := range fields {
		described[i] = f.Describe()
		if !caps.Has(f.Needs) {
			described[i].Bits = 0
		}
	}
	return counter.NewLayout(described)
}

func (a *Attribute) numbers() []*Field {
	return slices.DeleteFunc(slices.Clone(a.Fields), func(f *Field) bool { return f.Describe().Text })
}

// Layout describes the fields that are numbers, as a device with these capabilities has them.
func (a *Attribute) Layout(caps Capabilities) *counter.Layout { return layoutOf(a.numbers(), caps) }

// Decode gives the values that Layout describes.
func (a *Attribute) Decode(data []byte, caps Capabilities) []uint64 {
	return a.Sample(data, caps).Values[:len(a.numbers())]
}

// PutMask writes a reset mask: CounterSelect, and above it CounterSelect2.
func (a *Attribute) PutMask(data []byte, mask uint64) {
	first := a.Field("CounterSelect")
	first.Put(data, mask)
	if second := a.Field("CounterSelect2"); second != nil {
		second.Put(data, mask>>first.Bits)
	}
}

// Mask reads what PutMask writes.
func (a *Attribute) Mask(data []byte) uint64 {
	first := a.Field("CounterSelect")
	mask := first.Get(data)
	if second := a.Field("CounterSelect2"); second != nil {
		mask |= second.Get(data) << first.Bits
	}
	return mask
}

// FullMask selects every counter that a device with these capabilities has.
func (a *Attribute) FullMask(caps Capabilities) uint64 {
	mask := a.Field("CounterSelect").Max()
	for _, f := range a.Fields {
		if caps.Has(f.Needs) {
			mask |= f.Select
		}
	}
	return mask
}

// Find looks up a standard attribute of a class by name, or returns nil.
func Find(class uint8, name string) *Attribute {
	i := slices.IndexFunc(All, func(a *Attribute) bool { return a.Class == class && a.Name == name })
	if i < 0 {
		return nil
	}
	return All[i]
}

// Names lists the attributes of a class.
func Names(class uint8) []string {
	var names []string
	for _, a := range All {
		if a.Class == class {
			names = append(names, a.Name)
		}
	}
	return names
}

// Counters describes every PMA counter once.
func Counters() []counter.Info {
	var infos []counter.Info
	seen := map[string]bool{}
	for _, a := range All {
		for _, f := range a.Fields {
			if f.Counter && !seen[f.Name] {
				seen[f.Name] = true
				info := f.Info
				info.Name = f.Name
				infos = append(infos, info)
			}
		}
	}
	return infos
}

func dec(name string, offset, bits int) *Field { return &Field{Name: name, Offset: offset, Bits: bits} }

func hex(name string, offset, bits, digits int) *Field {
	return &Field{Name: name, Offset: offset, Bits: bits, Hex: digits}
}

const noResetBit = -1

func count(name string, offset, bits, resetBit int, unit, meaning string) *Field {
	f := &Field{Name: name, Offset: offset, Bits: bits, Counter: true, Info: counter.Info{Unit: unit, Meaning: meaning}}
	if resetBit != noResetBit {
		f.Select = 1 << resetBit
	}
	return f
}

// series repeats first n times, end to end, numbering the name and any # in the meaning.
func series(n int, first *Field) []*Field {
	fields := make([]*Field, n)
	for i := range fields {
		f, number := *first, fmt.Sprint(i)
		f.Name += number
		f.Offset += i * f.Bits
		f.Select <<= i
		f.Info.Meaning = strings.Replace(f.Info.Meaning, "#", number, 1)
		fields[i] = &f
	}
	return fields
}
