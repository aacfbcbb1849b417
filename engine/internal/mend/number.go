package mend

import (
	"errors"
	"math"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const spaces = " \t\n\v\f\r"

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isSpace(c byte) bool  { return c == ' ' || '\t' <= c && c <= '\r' }

func isHex(text string) bool {
	return len(text) >= 2 && text[0] == '0' && text[1]|0x20 == 'x'
}

// FormatNumber writes a whole number up to 2^64 in full, so that a counter
// keeps its digits, and any other number as C's %.14g.
func FormatNumber(n float64) string {
	var digits [32]byte
	return string(appendNumber(digits[:0], n))
}

func appendNumber(out []byte, n float64) []byte {
	size := math.Abs(n)
	switch {
	case math.IsNaN(n):
		return append(out, "nan"...)
	case math.IsInf(n, 1):
		return append(out, "inf"...)
	case math.IsInf(n, -1):
		return append(out, "-inf"...)
	case n != math.Trunc(n) || size > 1<<64:
		return strconv.AppendFloat(out, n, 'g', 14, 64)
	case n != 0 && size < 1<<63:
		return strconv.AppendInt(out, int64(n), 10)
	}
	return strconv.AppendFloat(out, n, 'f', 0, 64)
}

// parseNumber reads what C's strtod reads, with spaces around it.
func parseNumber(text string) (float64, bool) {
	text = strings.Trim(text, spaces)
	if strings.IndexByte(text, '_') >= 0 {
		return 0, false
	}
	if isHex(strings.TrimLeft(text, "+-")) && !strings.ContainsAny(text, "pP") {
		text += "p0"
	}
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil || errors.Is(err, strconv.ErrRange)
}

func toNumber(v lua.LValue) (float64, bool) {
	switch v := v.(type) {
	case lua.LNumber:
		return float64(v), true
	case lua.LString:
		return parseNumber(string(v))
	}
	return 0, false
}

// toText converts a string or a number.
func toText(v lua.LValue) (string, bool) {
	switch v := v.(type) {
	case lua.LString:
		return string(v), true
	case lua.LNumber:
		return FormatNumber(float64(v)), true
	}
	return "", false
}

// ToString returns what tostring gives. Inside a binding, an error in
// __tostring is raised; outside any call, the plain form is returned instead.
func ToString(L *lua.LState, v lua.LValue) string {
	if method := L.GetMetaField(v, "__tostring"); method != lua.LNil {
		if _, running := L.GetStack(0); running {
			text, ok := toText(callForValue(L, method, v))
			if !ok {
				L.RaiseError("'__tostring' must return a string")
			}
			return text
		}
		if text, ok := interpreterOf(L).tryToString(L, method, v); ok {
			return text
		}
	}
	if text, ok := toText(v); ok {
		return text
	}
	return v.String()
}

// parseInBase reads a whole number. One past 64 bits saturates, as in C.
func parseInBase(text string, base int) (float64, bool) {
	text, negative := strings.CutPrefix(strings.Trim(text, spaces), "-")
	if !negative {
		text = strings.TrimPrefix(text, "+")
	}
	if base == 16 && isHex(text) {
		text = text[2:]
	}
	n, err := strconv.ParseUint(text, base, 64)
	ok := err == nil || errors.Is(err, strconv.ErrRange)
	if negative && n != 0 {
		return -float64(n), ok
	}
	return float64(n), ok
}
