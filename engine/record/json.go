package record

import (
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"
)

// AppendLine appends a record as one line of JSON.
func AppendLine(b []byte, r *Record) []byte {
	b = appendString(append(b, `{"type":`...), r.Type)
	for _, f := range r.Fields {
		b = AppendJSON(append(appendString(append(b, ','), f.Name), ':'), f.Value)
	}
	return append(b, "}\n"...)
}

// AppendJSON appends a value. It is valid UTF-8 with no control characters, and safe inside an HTML script element.
func AppendJSON(b []byte, v Value) []byte {
	switch v.Kind {
	case Bool:
		return strconv.AppendBool(b, v.Bits != 0)
	case Exact:
		if v.Negative {
			b = append(b, '-')
		}
		return strconv.AppendUint(b, v.Bits, 10)
	case Number:
		if n := v.Float(); !math.IsNaN(n) && !math.IsInf(n, 0) {
			return appendNumber(b, n)
		}
	case String:
		return appendString(b, v.Text)
	case List, Object, Counters:
		marks := "{}"
		if v.Kind == List {
			marks = "[]"
		}
		b = append(b, marks[0])
		for i, item := range v.Items {
			if i > 0 {
				b = append(b, ',')
			}
			if v.Kind != List {
				b = append(appendString(b, item.Name), ':')
			}
			b = AppendJSON(b, item.Value)
		}
		return append(b, marks[1])
	}
	return append(b, "null"...)
}

func appendString(b []byte, text string) []byte {
	b = append(b, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case r == '\n':
			b = append(b, `\n`...)
		case isControl(r) || r == '<':
			b = fmt.Appendf(b, `\u%04x`, r)
		default:
			b = utf8.AppendRune(b, r)
		}
	}
	return append(b, '"')
}
