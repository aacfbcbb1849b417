package topofile

import (
	"strconv"
	"strings"
)

// scanner takes a line apart from the left. It is several times faster than a regular expression, which shows on large fabrics.
type scanner string

func (s *scanner) skipSpace() { *s = scanner(strings.TrimLeft(string(*s), " \t")) }

// word takes prefix if it comes next, in any letter case.
func (s *scanner) word(prefix string) bool {
	s.skipSpace()
	if len(*s) < len(prefix) || !strings.EqualFold(string((*s)[:len(prefix)]), prefix) {
		return false
	}
	*s = (*s)[len(prefix):]
	return true
}

func (s *scanner) number(base int) (uint64, bool) {
	if s.skipSpace(); base == 16 {
		s.word("0x")
	}
	end := 0
	for ; end < len(*s); end++ {
		c := (*s)[end]
		if (c < '0' || c > '9') && (base == 10 || c|0x20 < 'a' || c|0x20 > 'f') {
			break
		}
	}
	n, err := strconv.ParseUint(string((*s)[:end]), base, 64)
	*s = (*s)[end:]
	return n, err == nil
}

// between takes the text inside a pair of marks, if the first comes next.
func (s *scanner) between(left, right string) (scanner, bool) {
	rest := *s
	if !rest.word(left) {
		return "", false
	}
	inside, after, closed := strings.Cut(string(rest), right)
	if closed {
		*s = scanner(after)
	}
	return scanner(inside), closed
}

// labelled finds "label N" among words.
func (s scanner) labelled(label string) (uint64, bool) {
	for s != "" {
		if s.word(label) {
			return s.number(10)
		}
		_, rest, _ := strings.Cut(string(s), " ")
		s = scanner(rest)
	}
	return 0, false
}

// comment splits what follows "#" at its outermost quotes, since a description may hold quotes of its own.
func (s scanner) comment() (before scanner, description string, after scanner) {
	_, text, _ := strings.Cut(string(s), "#")
	first, last := strings.IndexByte(text, '"'), strings.LastIndexByte(text, '"')
	spaced := func(text string) scanner { return scanner(strings.ReplaceAll(text, "\t", " ")) }
	if first == last {
		return spaced(text), "", spaced(text)
	}
	return spaced(text[:first]), text[first+1 : last], spaced(text[last+1:])
}

// portEnd takes "[3]", with any "[ext 3]", cage label "(1/1/3)" and port GUID "(2c9...)" after it.
func (s *scanner) portEnd() (number, guid uint64, ok bool) {
	inside, _ := s.between("[", "]")
	if number, ok = inside.number(10); !ok || inside != "" {
		return 0, 0, false
	}
	for {
		if _, found := s.between("[", "]"); found {
			continue
		}
		inside, found := s.between("(", ")")
		if !found {
			return number, guid, true
		}
		if value, isHex := inside.number(16); isHex && inside == "" && value > 0xff {
			guid = value
		}
	}
}
