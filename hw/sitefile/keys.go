package sitefile

import (
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/hw/mad"
)

// eachEntry reads one of a subnet manager's cache files, whose lines hold only numbers. Its errors never quote a line.
func eachEntry(file, expected string, take func(words []string) bool) error {
	data, err := Read(file)
	if err != nil {
		return err
	}
	text, err := Decode(file, data)
	if err != nil {
		return err
	}
	for number, line := range Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t,;", r) })
		if len(words) > 0 && !take(words) {
			return Errorf(file, number, "expected %s", expected)
		}
	}
	return nil
}

// ReadKeys reads a subnet manager's file of port GUIDs and their keys.
func ReadKeys(file string) (map[uint64]uint64, error) {
	const expected = "a port GUID and its key, both in hexadecimal: name the subnet manager's guid2vskey or guid2mkey"
	keys := map[uint64]uint64{}
	err := eachEntry(file, expected, func(words []string) bool {
		guid, isGUID := parseHex(words[0])
		key, isKey := parseHex(words[len(words)-1])
		keys[guid] = key
		return len(words) == 2 && isGUID && isKey
	})
	if err != nil {
		return nil, err
	}
	return keys, nil
}

// ReadNeighbours reads OpenSM's file of the far end of each cable.
func ReadNeighbours(file string) (map[mad.End]mad.End, error) {
	neighbours := map[mad.End]mad.End{}
	err := eachEntry(file, "two ports, each as GUID:NUMBER, as in the subnet manager's neighbors", func(words []string) bool {
		near, isNear := parseEnd(words[0])
		far, isFar := parseEnd(words[len(words)-1])
		neighbours[near] = far
		return len(words) == 2 && isNear && isFar
	})
	return neighbours, err
}

// ReadLIDs reads OpenSM's file of each port's first and last LID, and gives the GUID that has each.
func ReadLIDs(file string) (map[uint16]uint64, error) {
	const mostOfOnePort = 128
	owners := map[uint16]uint64{}
	err := eachEntry(file, "a port GUID and its first and last LID, as in the subnet manager's guid2lid", func(words []string) bool {
		if len(words) != 3 {
			return false
		}
		guid, isGUID := parseHex(words[0])
		first, isFirst := parseHex(words[1])
		last, isLast := parseHex(words[2])
		if !isGUID || !isFirst || !isLast || last > mad.MaxUnicastLID || last-first >= mostOfOnePort {
			return false
		}
		for lid := first; lid <= last; lid++ {
			owners[uint16(lid)] = guid
		}
		return true
	})
	return owners, err
}

func parseEnd(word string) (mad.End, bool) {
	guidText, numberText, _ := strings.Cut(word, ":")
	guid, isGUID := parseHex(guidText)
	number, err := strconv.ParseUint(numberText, 10, 8)
	return mad.End{GUID: guid, Number: uint8(number)}, isGUID && err == nil
}

func parseHex(word string) (uint64, bool) {
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(word), "0x"), 16, 64)
	return n, err == nil
}
