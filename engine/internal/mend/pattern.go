package mend

import (
	"errors"
	"strings"
)

const (
	maxCaptures = 32
	// maxPatternSteps bounds the recursion of a match.
	maxPatternSteps = 10000
)

// byteSet is the bytes that one step of a pattern accepts.
type byteSet [4]uint64

func (s *byteSet) has(c byte) bool { return s[c>>6]&(1<<(c&63)) != 0 }
func (s *byteSet) add(c byte)      { s[c>>6] |= 1 << (c & 63) }

func (s *byteSet) addRange(low, high byte) {
	for c := int(low); c <= int(high); c++ {
		s.add(byte(c))
	}
}

func (s byteSet) inverse() byteSet { return byteSet{^s[0], ^s[1], ^s[2], ^s[3]} }

// classRanges gives each %class as pairs of first and last byte.
var classRanges = map[byte]string{
	'a': "azAZ", 'c': "\x00\x1f\x7f\x7f", 'd': "09", 'l': "az", 'p': "!/:@[`{~",
	's': "\t\r  ", 'u': "AZ", 'w': "azAZ09", 'x': "afAF09", 'z': "\x00\x00",
}

// addEscape adds what %c stands for.
func (s *byteSet) addEscape(c byte) {
	ranges, isClass := classRanges[c|0x20]
	if !isClass || !isLetter(c) {
		s.add(c)
		return
	}
	var class byteSet
	for i := 0; i < len(ranges); i += 2 {
		class.addRange(ranges[i], ranges[i+1])
	}
	if c <= 'Z' {
		class = class.inverse()
	}
	for i := range s {
		s[i] |= class[i]
	}
}

type stepKind uint8

const (
	stepOne stepKind = iota
	stepOptional
	stepLongest
	stepShortest
	stepOpen
	stepClose
	stepBackReference
	stepBalanced
	stepFrontier
	stepEnd
)

type step struct {
	set            byteSet
	kind           stepKind
	capture        uint8
	opener, closer byte
}

// pattern is a compiled Lua pattern.
type pattern struct {
	steps    []step
	anchored bool
	// isPosition says for each capture whether it is ().
	isPosition []bool
	// first is the bytes a match can start with, if every match needs one.
	first *byteSet
}

type patternKey struct {
	text string
	// canAnchor is false in gmatch, where ^ is an ordinary character.
	canAnchor bool
}

type patternCompiler struct {
	pattern
	rest string
	open []uint8
}

func compilePattern(key patternKey) (*pattern, error) {
	c := patternCompiler{rest: key.text}
	c.anchored = key.canAnchor && c.take("^")
	for c.rest != "" {
		if len(c.steps) >= maxPatternSteps {
			return nil, errors.New("pattern too complex")
		}
		if err := c.item(); err != nil {
			return nil, err
		}
	}
	if len(c.open) > 0 {
		return nil, errors.New("malformed pattern (unfinished capture; write %( for a plain parenthesis)")
	}
	for i, s := range c.steps {
		if s.kind == stepOne {
			c.first = &c.steps[i].set
		}
		if s.kind != stepOpen {
			break
		}
	}
	return &c.pattern, nil
}

func (c *patternCompiler) take(prefix string) (found bool) {
	c.rest, found = strings.CutPrefix(c.rest, prefix)
	return found
}

func (c *patternCompiler) emit(steps ...step) error {
	c.steps = append(c.steps, steps...)
	return nil
}

func (c *patternCompiler) item() error {
	switch {
	case c.take("("):
		return c.openCapture()
	case c.take(")"):
		if len(c.open) == 0 {
			return errors.New("invalid pattern capture (write %) for a plain parenthesis)")
		}
		capture := c.open[len(c.open)-1]
		c.open = c.open[:len(c.open)-1]
		return c.emit(step{kind: stepClose, capture: capture})
	case c.rest == "$":
		c.rest = ""
		return c.emit(step{kind: stepEnd})
	case c.take("%b"):
		if len(c.rest) < 2 {
			return errors.New("malformed pattern (%b needs two characters)")
		}
		balanced := step{kind: stepBalanced, opener: c.rest[0], closer: c.rest[1]}
		c.rest = c.rest[2:]
		return c.emit(balanced)
	case c.take("%f"):
		if !strings.HasPrefix(c.rest, "[") {
			return errors.New("missing '[' after '%f' in pattern")
		}
		set, err := c.class()
		return errors.Join(err, c.emit(step{kind: stepFrontier, set: set}))
	case len(c.rest) > 1 && c.rest[0] == '%' && isDigit(c.rest[1]):
		return c.backReference()
	}
	return c.repetition()
}

func (c *patternCompiler) openCapture() error {
	if len(c.isPosition) == maxCaptures {
		return errors.New("too many captures")
	}
	capture, isPosition := uint8(len(c.isPosition)), c.take(")")
	c.isPosition = append(c.isPosition, isPosition)
	if !isPosition {
		c.open = append(c.open, capture)
	}
	return c.emit(step{kind: stepOpen, capture: capture})
}

func (c *patternCompiler) backReference() error {
	capture := c.rest[1] - '1'
	c.rest = c.rest[2:]
	if int(capture) >= len(c.isPosition) || strings.IndexByte(string(c.open), capture) >= 0 {
		return errors.New("invalid capture index")
	}
	if c.isPosition[capture] {
		return c.emit(step{kind: stepOne}) // a position is not text, so nothing matches it
	}
	return c.emit(step{kind: stepBackReference, capture: capture})
}

func (c *patternCompiler) repetition() error {
	set, err := c.class()
	switch {
	case err != nil:
		return err
	case c.take("?"):
		return c.emit(step{kind: stepOptional, set: set})
	case c.take("*"):
		return c.emit(step{kind: stepLongest, set: set})
	case c.take("+"):
		return c.emit(step{kind: stepOne, set: set}, step{kind: stepLongest, set: set})
	case c.take("-"):
		return c.emit(step{kind: stepShortest, set: set})
	}
	return c.emit(step{kind: stepOne, set: set})
}

func (c *patternCompiler) class() (set byteSet, err error) {
	switch {
	case c.take("."):
		return set.inverse(), nil
	case c.take("["):
		return c.bracketed()
	case c.rest == "%":
		return set, errors.New("malformed pattern (ends with '%')")
	case c.take("%"):
		set.addEscape(c.rest[0])
	default:
		set.add(c.rest[0])
	}
	c.rest = c.rest[1:]
	return set, nil
}

func (c *patternCompiler) bracketed() (set byteSet, err error) {
	negated := c.take("^")
	end := 0
	for ; end < len(c.rest) && (end == 0 || c.rest[end] != ']'); end++ {
		if c.rest[end] == '%' {
			end++
		}
	}
	if end >= len(c.rest) {
		return set, errors.New("malformed pattern (missing ']')")
	}
	for i := 0; i < end; i++ {
		switch {
		case c.rest[i] == '%':
			i++
			set.addEscape(c.rest[i])
		case i+2 < end && c.rest[i+1] == '-':
			set.addRange(c.rest[i], c.rest[i+2])
			i += 2
		default:
			set.add(c.rest[i])
		}
	}
	c.rest = c.rest[end+1:]
	if negated {
		return set.inverse(), nil
	}
	return set, nil
}
