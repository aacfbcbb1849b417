// Package bit declares the Lua module of bit operations.
package bit

import (
	"fmt"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

const (
	width = 64
	// firstInexact is the first number that may stand for a rounded one.
	firstInexact = 1 << 53
	valueType    = "integer|string"
)

var (
	value  = engine.P("value", valueType, "")
	values = bind.Params{value, engine.P("...", valueType, "")}
	shift  = bind.Params{value, engine.P("places", "integer", "from 0 to 64")}
	result = bind.Params{engine.P("result", valueType, "")}
)

// Module declares bit.
func Module() *engine.Module {
	return &engine.Module{
		Name: "bit",
		Summary: "Works on the bits of unsigned 64-bit values. A value is a whole number, or a string such as a GUID, a mask or " +
			"the digits of `Sample:exact`. A result below 2^53 is a number, and a greater one is a string of `0x` and 16 digits.",
		Funcs: []engine.Func{{
			Name: "band", Summary: "Gives the bits that all the values have.", Params: values, Results: result,
			Example: `print(bit.band("0xb8cef60300a1b2c3", 0xff))`,
			Run:     func(c engine.Call) bind.Results { return give(fold(c, and)) },
		}, {
			Name: "bor", Summary: "Gives the bits that any of the values has.", Params: values, Results: result,
			Example: `print(bit.bor(0x10, 0x01))`,
			Run:     func(c engine.Call) bind.Results { return give(fold(c, or)) },
		}, {
			Name: "bxor", Summary: "Gives the bits that an odd number of the values have.", Params: values, Results: result,
			Example: `print(bit.bxor(0xff, 0x0f))`,
			Run:     func(c engine.Call) bind.Results { return give(fold(c, xor)) },
		}, {
			Name: "bnot", Summary: "Inverts all 64 bits.", Params: bind.Params{value}, Results: result,
			Example: `print(bit.band(0xffff, bit.bnot(0x8000)))`,
			Run:     func(c engine.Call) bind.Results { return give(^operand(c, 1)) },
		}, {
			Name: "btest", Summary: "Tells whether the values have a bit in common.", Params: values,
			Results: bind.Params{engine.P("shared", "boolean", "")},
			Example: `print(bit.btest(fabric.locate("gpu001").info.CapMask, 0x2))`,
			Run:     func(c engine.Call) bind.Results { return engine.Return(lua.LBool(fold(c, and) != 0)) },
		}, {
			Name: "lshift", Summary: "Shifts to the left.", Params: shift, Results: result,
			Example: `print(bit.lshift(1, 63))`,
			Run:     func(c engine.Call) bind.Results { return give(operand(c, 1) << count(c, 2, "places", 0, width)) },
		}, {
			Name: "rshift", Summary: "Shifts to the right, and fills with zeros.", Params: shift, Results: result,
			Example: `print(bit.rshift("0xb8cef60300a1b2c3", 40) == 0xb8cef6)`,
			Run:     func(c engine.Call) bind.Results { return give(operand(c, 1) >> count(c, 2, "places", 0, width)) },
		}, {
			Name: "extract", Summary: "Gives some neighbouring bits, as a value of their own.",
			Params: bind.Params{
				value,
				engine.P("lowest", "integer", "the first of them; bit 0 is the least significant"),
				engine.P("bits?", "integer", "how many; 1 by default"),
			},
			Results: result,
			Example: `print(bit.extract(0xabcd, 4, 8) == 0xbc)`,
			Run:     extract,
		}, {
			Name: "tohex", Summary: "Writes a value in hexadecimal, without `0x`.",
			Params:  bind.Params{value, engine.P("digits?", "integer", "how many of the last digits; by default 8, or 16 if it needs more")},
			Results: bind.Params{engine.P("text", "string", "")},
			Example: `print("0x" .. bit.tohex(bit.band("0x0002c90300a1b2c3", bit.bnot(0xff)), 16))`,
			Run:     toHex,
		}},
	}
}

func and(a, b uint64) uint64 { return a & b }
func or(a, b uint64) uint64  { return a | b }
func xor(a, b uint64) uint64 { return a ^ b }

// operand takes a negative number as its two's complement.
func operand(c engine.Call, n int) uint64 {
	number, isNumber := c.Arg(n).(lua.LNumber)
	if !isNumber {
		return bind.Exact(c, fmt.Sprint("argument ", n), c.Arg(n))
	}
	if number >= firstInexact || number <= -firstInexact {
		c.Raise("argument %d may have been rounded: give a value from 2^53 up as a string", n)
	}
	return uint64(int64(number))
}

func count(c engine.Call, n int, name string, low, high int) int {
	given := int(c.Number(n))
	if given < low || given > high {
		c.Raise("%s must be from %d to %d, not %d", name, low, high, given)
	}
	return given
}

// give has one form for each value, so that == works on results, and a test against 0 is never of a string.
func give(n uint64) bind.Results {
	if n < firstInexact {
		return engine.Return(bind.Number(n))
	}
	return engine.Return(bind.String(bind.GUID(n)))
}

func fold(c engine.Call, combine func(a, b uint64) uint64) uint64 {
	folded := operand(c, 1)
	for n := 2; n <= c.L.GetTop(); n++ {
		if c.Arg(n) == lua.LNil {
			c.Raise("argument %d is nil", n)
		}
		folded = combine(folded, operand(c, n))
	}
	return folded
}

func extract(c engine.Call) bind.Results {
	lowest, bits := count(c, 2, "lowest", 0, width-1), 1
	if c.Arg(3) != lua.LNil {
		bits = count(c, 3, "bits", 1, width-lowest)
	}
	mask := uint64(1)<<bits - 1
	return give(operand(c, 1) >> lowest & mask)
}

func toHex(c engine.Call) bind.Results {
	const allDigits = width / 4
	n := operand(c, 1)
	text := fmt.Sprintf("%016x", n)
	switch {
	case c.Arg(2) != lua.LNil:
		text = text[allDigits-count(c, 2, "digits", 1, allDigits):]
	case n>>32 == 0:
		text = text[allDigits/2:]
	}
	return engine.Return(bind.String(text))
}
