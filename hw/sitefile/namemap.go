package sitefile

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// ParseNameMap reads lines of a node GUID and a name. A bad line costs only itself, and gives a warning.
func ParseNameMap(file string, data []byte) (names map[uint64]string, warnings []error, err error) {
	text, err := Decode(file, data)
	if err != nil {
		return nil, nil, err
	}
	names = map[uint64]string{}
	firstLine := map[uint64]int{}
	for number, line := range Lines(text) {
		if line[0] == '#' {
			continue
		}
		if !utf8.ValidString(line) {
			line, _ = charmap.Windows1252.NewDecoder().String(line) // every byte decodes
			line = typography.Replace(line)
		}
		word, rest := line, ""
		if end := strings.IndexAny(line, " \t,;"); end >= 0 {
			word, rest = line[:end], strings.TrimLeft(line[end:], " \t,;")
		}
		guid, ok := parseGUID(strings.Trim(word, `"`))
		name := strings.Map(printable, strings.TrimPrefix(withoutComment(rest), `"`))
		switch _, taken := names[guid]; {
		case !ok:
			warnings = append(warnings, Errorf(file, number, `skipped: expected a GUID and a name, as in 0x0002c90300a1b2c0 "leaf01"`))
		case strings.TrimSpace(name) == "":
			warnings = append(warnings, Errorf(file, number, "skipped: 0x%016x has no name", guid))
		case taken:
			const format = "skipped: line %d already names 0x%016x %q"
			warnings = append(warnings, Errorf(file, number, format, firstLine[guid], guid, names[guid]))
		default:
			names[guid], firstLine[guid] = name, number
		}
	}
	return names, warnings, nil
}

// parseGUID takes 16 digits without 0x as hexadecimal too, which is how ibnetdiscover prints them.
func parseGUID(word string) (uint64, bool) {
	digits, base := strings.ReplaceAll(word, ":", ""), 0
	if len(digits) == 16 && !strings.HasPrefix(strings.ToLower(digits), "0x") {
		base = 16
	}
	guid, err := strconv.ParseUint(digits, base, 64)
	return guid, err == nil
}

func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return ' '
}
