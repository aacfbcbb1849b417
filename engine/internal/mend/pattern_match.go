package mend

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const (
	noMatch = -1
	// workPerStopCheck is roughly how many bytes are examined between looks at the context.
	workPerStopCheck = 1 << 16
)

type span struct{ start, end int }

// matcher applies a pattern to one subject. A pattern has no alternatives, so a
// match sets every capture and backtracking has none to undo.
type matcher struct {
	*pattern
	thread   *lua.LState
	subject  string
	whole    span
	captures [maxCaptures]span
	work     int
}

// search finds the first match at or after from.
func (m *matcher) search(from int) bool {
	for start := from; start <= len(m.subject); start++ {
		if m.first != nil && !m.anchored {
			for start < len(m.subject) && !m.first.has(m.subject[start]) {
				start++
			}
		}
		if end := m.follow(m.steps, start); end != noMatch {
			m.whole = span{start, end}
			return true
		}
		if m.anchored {
			break
		}
	}
	return false
}

func (m *matcher) accepts(s *step, at int) bool {
	return at < len(m.subject) && s.set.has(m.subject[at])
}

// follow returns where steps end when they start at at, or noMatch.
func (m *matcher) follow(steps []step, at int) int {
	if m.work += 1 + len(steps); m.work > workPerStopCheck {
		m.work = 0
		checkStopped(m.thread)
	}
	for i := range steps {
		switch s := &steps[i]; s.kind {
		case stepOne:
			if !m.accepts(s, at) {
				return noMatch
			}
			at++
		case stepOptional:
			if m.accepts(s, at) {
				if end := m.follow(steps[i+1:], at+1); end != noMatch {
					return end
				}
			}
		case stepLongest:
			furthest := at
			for m.accepts(s, furthest) {
				furthest++
			}
			m.work += furthest - at
			for ; furthest > at; furthest-- {
				if end := m.follow(steps[i+1:], furthest); end != noMatch {
					return end
				}
			}
		case stepShortest:
			for ; m.accepts(s, at); at++ {
				if end := m.follow(steps[i+1:], at); end != noMatch {
					return end
				}
			}
		case stepOpen:
			m.captures[s.capture].start = at
		case stepClose:
			m.captures[s.capture].end = at
		default:
			if at = m.followSpecial(s, at); at == noMatch {
				return noMatch
			}
		}
	}
	return at
}

func (m *matcher) followSpecial(s *step, at int) int {
	switch s.kind {
	case stepBalanced:
		return m.balanced(s, at)
	case stepBackReference:
		text := m.text(m.captures[s.capture])
		m.work += len(text)
		if strings.HasPrefix(m.subject[at:], text) {
			return at + len(text)
		}
	case stepFrontier:
		if !s.set.has(m.byteOrZero(at-1)) && s.set.has(m.byteOrZero(at)) {
			return at
		}
	case stepEnd:
		if at == len(m.subject) {
			return at
		}
	}
	return noMatch
}

func (m *matcher) balanced(s *step, at int) int {
	if at == len(m.subject) || m.subject[at] != s.opener {
		return noMatch
	}
	for i, depth := at+1, 1; i < len(m.subject); i++ {
		m.work++
		switch m.subject[i] {
		case s.closer:
			if depth--; depth == 0 {
				return i + 1
			}
		case s.opener:
			depth++
		}
	}
	return noMatch
}

func (m *matcher) byteOrZero(i int) byte {
	if i < 0 || i >= len(m.subject) {
		return 0
	}
	return m.subject[i]
}

func (m *matcher) text(s span) string { return m.subject[s.start:s.end] }

// capture returns capture i. The whole match stands in if the pattern has none.
func (m *matcher) capture(i int) lua.LValue {
	switch {
	case len(m.isPosition) == 0:
		return lua.LString(m.text(m.whole))
	case m.isPosition[i]:
		return lua.LNumber(m.captures[i].start + 1)
	}
	return lua.LString(m.text(m.captures[i]))
}

func (m *matcher) resultCount() int { return max(len(m.isPosition), 1) }

func (m *matcher) pushCaptures(count int) int {
	for i := range count {
		m.thread.Push(m.capture(i))
	}
	return count
}

// resumeAt is where to look for the next match: past an empty one.
func (m *matcher) resumeAt() int { return max(m.whole.end, m.whole.start+1) }
