package sitefile

import (
	"strconv"
	"strings"
)

// ReadKeys reads a subnet manager's file of port GUIDs and their keys. Its errors never quote a line.
func ReadKeys(file string) (map[uint64]uint64, error) {
	data, err := Read(file)
	if err != nil {
		return nil, err
	}
	text, err := Decode(file, data)
	if err != nil {
		return nil, err
	}
	keys := map[uint64]uint64{}
	for number, line := range Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t,;", r) })
		if len(words) == 0 {
			continue
		}
		guid, isGUID := parseHex(words[0])
		key, isKey := parseHex(words[len(words)-1])
		if len(words) != 2 || !isGUID || !isKey {
			return nil, Errorf(file, number, "expected a port GUID and its key, both in hexadecimal: name the subnet manager's guid2vskey")
		}
		keys[guid] = key
	}
	return keys, nil
}

func parseHex(word string) (uint64, bool) {
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(word), "0x"), 16, 64)
	return n, err == nil
}
