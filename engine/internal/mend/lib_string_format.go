package mend

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// directive is one %... of a format, which follows C's printf.
type directive struct {
	left, zeros, alternate bool
	// positiveSign is "+", " " or "".
	positiveSign string
	// precision is negative if absent.
	width, precision int
	verb             byte
}

func (in *interpreter) format(L *lua.LState) int {
	var room [128]byte
	out, rest := room[:0], checkString(L, 1)
	for argument := 2; ; {
		plain, after, found := strings.Cut(rest, "%")
		out = append(out, plain...)
		in.checkLength(L, len(out))
		if !found {
			return pushString(L, string(out))
		}
		if rest, found = strings.CutPrefix(after, "%"); found {
			out = append(out, '%')
			continue
		}
		var d directive
		rest = d.parse(L, rest)
		out = d.format(L, out, argument)
		argument++
	}
}

func (d *directive) parse(L *lua.LState, text string) (rest string) {
	for ; text != "" && strings.IndexByte("-0#+ ", text[0]) >= 0; text = text[1:] {
		d.left = d.left || text[0] == '-'
		d.zeros = d.zeros || text[0] == '0'
		d.alternate = d.alternate || text[0] == '#'
		if text[0] == '+' || text[0] == ' ' && d.positiveSign == "" {
			d.positiveSign = text[:1]
		}
	}
	d.width, text = cutTwoDigits(text)
	d.precision = -1
	if after, ok := strings.CutPrefix(text, "."); ok {
		d.precision, text = cutTwoDigits(after)
	}
	switch {
	case text == "":
		L.RaiseError("%s", "invalid format (it ends in the middle of a '%'; write %% for a percent sign)")
	case isDigit(text[0]):
		L.RaiseError("invalid format (width or precision too long)")
	}
	d.verb = text[0]
	return text[1:]
}

func cutTwoDigits(text string) (n int, rest string) {
	for range 2 {
		if text != "" && isDigit(text[0]) {
			n, text = n*10+int(text[0]-'0'), text[1:]
		}
	}
	return n, text
}

func (d *directive) format(L *lua.LState, out []byte, argument int) []byte {
	switch d.verb {
	case 's':
		return d.appendText(out, formattableText(L, argument))
	case 'q':
		return appendQuoted(out, checkString(L, argument))
	case 'c':
		d.precision = -1
		return d.appendText(out, string([]byte{byte(checkInt(L, argument))}))
	case 'd', 'i':
		return d.appendSigned(out, checkNumber(L, argument))
	case 'u', 'o', 'x', 'X':
		n := checkNumber(L, argument)
		if !(n >= math.MinInt64 && n <= 1<<64) {
			argumentError(L, argument, "number does not fit in 64 bits")
		}
		return d.appendUnsigned(out, toUnsigned(n))
	case 'e', 'E', 'f', 'g', 'G':
		return d.appendFloat(out, checkNumber(L, argument))
	}
	L.RaiseError("invalid option '%%%c' to 'format'", d.verb)
	return nil
}

func formattableText(L *lua.LState, argument int) string {
	if v := L.Get(argument); !lua.LVCanConvToString(v) && L.GetMetaField(v, "__tostring") != lua.LNil {
		return ToString(L, v)
	}
	return checkString(L, argument)
}

// toUnsigned maps 2^64 to all ones, the saturated counter that it was rounded from.
func toUnsigned(n float64) uint64 {
	switch {
	case n < 0:
		return uint64(int64(n))
	case n >= 1<<64:
		return math.MaxUint64
	}
	return uint64(n)
}

func appendRepeated(out []byte, c byte, count int) []byte {
	for range count {
		out = append(out, c)
	}
	return out
}

func (d *directive) appendText(out []byte, text string) []byte {
	if d.precision >= 0 {
		text = text[:min(len(text), d.precision)]
	}
	if d.left {
		return appendRepeated(append(out, text...), ' ', d.width-len(text))
	}
	return append(appendRepeated(out, ' ', d.width-len(text)), text...)
}

func appendQuoted(out []byte, text string) []byte {
	out = append(out, '"')
	for i := range len(text) {
		switch c := text[i]; c {
		case '"', '\\', '\n':
			out = append(out, '\\', c)
		case '\r':
			out = append(out, `\r`...)
		case 0:
			out = append(out, `\000`...)
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}

// appendPadded lays out a sign or 0x, leading zeros and digits within the width.
func (d *directive) appendPadded(out []byte, prefix string, zeros int, digits []byte) []byte {
	if d.verb <= 'Z' {
		for i, c := range digits {
			if isLetter(c) {
				digits[i] = c &^ 0x20
			}
		}
	}
	before, after := max(d.width-len(prefix)-zeros-len(digits), 0), 0
	if d.left {
		before, after = 0, before
	} else if d.zeros {
		before, zeros = 0, zeros+before
	}
	out = append(appendRepeated(out, ' ', before), prefix...)
	out = append(appendRepeated(out, '0', zeros), digits...)
	return appendRepeated(out, ' ', after)
}

func (d *directive) sign(negative bool) string {
	if negative {
		return "-"
	}
	return d.positiveSign
}

func (d *directive) appendSigned(out []byte, n float64) []byte {
	if math.IsNaN(n) || math.IsInf(n, 0) {
		return d.appendFloat(out, n)
	}
	var room [32]byte
	if math.Abs(n) >= 1<<64 {
		return d.appendWhole(out, d.sign(n < 0), strconv.AppendFloat(room[:0], math.Abs(n), 'f', 0, 64))
	}
	return d.appendWhole(out, d.sign(n <= -1), strconv.AppendUint(room[:0], uint64(math.Abs(n)), 10))
}

func (d *directive) appendUnsigned(out []byte, n uint64) []byte {
	base, prefix := 10, ""
	switch d.verb {
	case 'o':
		base = 8
	case 'x':
		base, prefix = 16, "0x"
	case 'X':
		base, prefix = 16, "0X"
	}
	if !d.alternate || n == 0 {
		prefix = ""
	}
	var room [32]byte
	return d.appendWhole(out, prefix, strconv.AppendUint(room[:0], n, base))
}

func (d *directive) appendWhole(out []byte, prefix string, digits []byte) []byte {
	if d.precision == 0 && digits[0] == '0' {
		digits = nil
	}
	zeros := max(d.precision-len(digits), 0)
	if d.verb == 'o' && d.alternate && string(digits) != "0" {
		zeros = max(zeros, 1)
	}
	d.zeros = d.zeros && d.precision < 0
	return d.appendPadded(out, prefix, zeros, digits)
}

func (d *directive) appendFloat(out []byte, n float64) []byte {
	var room [64]byte
	sign, size := d.sign(math.Signbit(n) && !math.IsNaN(n)), math.Abs(n)
	if math.IsNaN(n) || math.IsInf(n, 0) {
		d.zeros = false
		return d.appendPadded(out, sign, 0, appendNumber(room[:0], size))
	}
	style, precision := d.verb|0x20, d.precision
	if precision < 0 {
		precision = 6
	}
	if style == 'g' {
		precision = max(precision, 1)
		if d.alternate {
			style, precision = styleKeepingZeros(size, precision)
		}
	}
	digits := strconv.AppendFloat(room[:0], size, style, precision, 64)
	if d.alternate && bytes.IndexByte(digits, '.') < 0 {
		point := bytes.IndexByte(digits, 'e')
		if point < 0 {
			point = len(digits)
		}
		digits = slices.Insert(digits, point, '.')
	}
	return d.appendPadded(out, sign, 0, digits)
}

// styleKeepingZeros gives the %e or %f that prints what %#g does.
func styleKeepingZeros(size float64, significant int) (style byte, precision int) {
	_, suffix, _ := strings.Cut(strconv.FormatFloat(size, 'e', significant-1, 64), "e")
	if exponent, _ := strconv.Atoi(suffix); exponent >= -4 && exponent < significant {
		return 'f', significant - 1 - exponent
	}
	return 'e', significant - 1
}
