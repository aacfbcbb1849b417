// Package savedas gives tests a text as different editors and terminals save it.
package savedas

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// Variants maps a way of saving to the bytes that it gives.
func Variants(text string) map[string][]byte {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	wide := func(order unicode.Endianness) []byte {
		data, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes([]byte(crlf)) // any text encodes
		return data
	}
	return map[string][]byte{
		"CRLF":               []byte(crlf),
		"CR":                 []byte(strings.ReplaceAll(text, "\n", "\r")),
		"byte order mark":    []byte("\ufeff" + crlf),
		"UTF-16":             wide(unicode.LittleEndian),
		"UTF-16, big-endian": wide(unicode.BigEndian),
		"no last line end":   []byte(strings.TrimSpace(text)),
		"padded":             []byte("\n  " + strings.ReplaceAll(text, "\n", " \t\n\n   ")),
		"tabs as spaces":     []byte(strings.ReplaceAll(text, "\t", "    ")),
		"no-break spaces":    []byte(strings.ReplaceAll(text, "\t", "\u00a0")),
		"terminal log":       []byte("=~=~=~= PuTTY log 2026.01.05 =~=~=~=\r\n\x1b[01;32m[root@admin ~]#\x1b[0m cat file\r\n" + crlf),
		"title":              []byte("East hall, March\n\n" + text),
	}
}
