// Package hostlist expands and folds Slurm's short form for lists of host names.
package hostlist

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Limits, far above real use.
const (
	maxHosts      = 262144
	maxNameLength = 255
)

// Expand turns "gpu[01-03],login1" into its names, in order.
func Expand(text string) ([]string, error) {
	var hosts []string
	depth := 0
	patterns := strings.FieldsFunc(text, func(r rune) bool {
		switch r {
		case '[':
			depth++
		case ']':
			depth--
		}
		return depth == 0 && (r == ',' || unicode.IsSpace(r))
	})
	for _, pattern := range patterns {
		names, err := expandOne(pattern, maxHosts-len(hosts))
		if err != nil {
			return nil, fmt.Errorf("%.80q is not a hostlist such as gpu[01-64],login1: %w", text, err)
		}
		hosts = append(hosts, names...)
	}
	if len(hosts) == 0 {
		return nil, fmt.Errorf("the hostlist is empty: name hosts as in gpu[01-64],login1")
	}
	return hosts, nil
}

var errTooMany = fmt.Errorf("it has more than the limit of %d names", maxHosts)

func expandOne(pattern string, room int) ([]string, error) {
	names := []string{""}
	for pattern != "" {
		literal, rest, bracket := strings.Cut(pattern, "[")
		ranges, after, closed := strings.Cut(rest, "]")
		if strings.Contains(literal, "]") || bracket != closed {
			return nil, fmt.Errorf("its brackets do not match")
		}
		numbers := []string{""}
		if bracket {
			var err error
			if numbers, err = expandRanges(ranges, room/len(names)); err != nil {
				return nil, err
			}
		}
		longer := make([]string, 0, len(names)*len(numbers))
		for _, name := range names {
			for _, number := range numbers {
				if len(name)+len(literal)+len(number) > maxNameLength {
					return nil, fmt.Errorf("a name is longer than %d characters", maxNameLength)
				}
				longer = append(longer, name+literal+number)
			}
		}
		names, pattern = longer, after
	}
	if len(names) > room {
		return nil, errTooMany
	}
	return names, nil
}

func expandRanges(ranges string, room int) (numbers []string, err error) {
	for item := range strings.SplitSeq(ranges, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if from, to = strings.TrimSpace(from), strings.TrimSpace(to); !isRange {
			to = from
		}
		low, lowErr := strconv.ParseUint(from, 10, 62)
		high, highErr := strconv.ParseUint(to, 10, 62)
		if lowErr != nil || highErr != nil || low > high || len(from) > maxNameLength {
			return nil, fmt.Errorf("%.40q is not a number or a range from low to high", item)
		}
		if high-low >= uint64(room-len(numbers)) {
			return nil, errTooMany
		}
		for n := low; n <= high; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(from), n))
		}
	}
	return numbers, nil
}
