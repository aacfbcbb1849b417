package hostlist

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// numbered is a name taken apart at its last number.
type numbered struct {
	prefix, digits, suffix string
	value                  int
}

var lastNumber = regexp.MustCompile(`^(.*?)(\d{1,9})(\D*)$`)

func takeApart(name string) numbered {
	parts := lastNumber.FindStringSubmatch(name)
	if parts == nil {
		return numbered{prefix: name}
	}
	value, _ := strconv.Atoi(parts[2]) // the pattern admits only digits
	return numbered{parts[1], parts[2], parts[3], value}
}

func (n numbered) isLike(other numbered) bool {
	return n.prefix == other.prefix && n.suffix == other.suffix && n.digits != "" && other.digits != ""
}

// continues reports whether n is next in a range from first to last. A range pads its numbers to the width of its first.
func (n numbered) continues(first, last numbered) bool {
	isPadded := len(n.digits) > 1 && n.digits[0] == '0'
	return n.value == last.value+1 && (len(n.digits) == len(first.digits) || !isPadded && first.digits[0] != '0')
}

// Fold turns names into the short form, sorted and each once. Expand gives them back.
func Fold(names []string) string {
	hosts := make([]numbered, len(names))
	for i, name := range names {
		hosts[i] = takeApart(name)
	}
	slices.SortFunc(hosts, func(a, b numbered) int {
		return cmp.Or(strings.Compare(a.prefix, b.prefix), strings.Compare(a.suffix, b.suffix),
			len(a.digits)-len(b.digits), a.value-b.value)
	})
	hosts = slices.Compact(hosts)

	var patterns []string
	for len(hosts) > 0 {
		count := 1
		for count < len(hosts) && hosts[count].isLike(hosts[0]) {
			count++
		}
		numbers := hosts[0].digits
		if count > 1 {
			numbers = "[" + foldRanges(hosts[:count]) + "]"
		}
		patterns = append(patterns, hosts[0].prefix+numbers+hosts[0].suffix)
		hosts = hosts[count:]
	}
	return strings.Join(patterns, ",")
}

func foldRanges(hosts []numbered) string {
	var ranges []string
	for len(hosts) > 0 {
		count := 1
		for count < len(hosts) && hosts[count].continues(hosts[0], hosts[count-1]) {
			count++
		}
		text := hosts[0].digits
		if count > 1 {
			text += "-" + hosts[count-1].digits
		}
		ranges, hosts = append(ranges, text), hosts[count:]
	}
	return strings.Join(ranges, ",")
}
