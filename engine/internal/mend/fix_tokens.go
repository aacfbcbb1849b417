package mend

import (
	"bytes"
	"strings"
)

// gopher-lua's scanner reserves goto, takes "--[=" for a long comment, wraps
// \256 around, splits "3x" in two and loses the line of an unfinished string.
// This pass finds the tokens first, refuses bad ones and respells the rest.

// gotoAlias stands for the name goto while gopher-lua parses.
const gotoAlias = "goto__mend_alias"

func restoreName(name string) string {
	if name == gotoAlias {
		return "goto"
	}
	return name
}

type tokenMender struct {
	source []byte
	mended []byte
	copied int // how much of source mended accounts for
}

func mendTokens(source []byte) []byte {
	m := tokenMender{source: source}
	for i := 0; i < len(source); {
		i = m.token(i)
	}
	if m.copied == 0 {
		return source
	}
	return append(m.mended, source[m.copied:]...)
}

func (m *tokenMender) respell(start, end int, text string) {
	m.mended = append(append(m.mended, m.source[m.copied:start]...), text...)
	m.copied = end
}

// at returns the byte at i, or 0 past the end.
func (m *tokenMender) at(i int) byte {
	if i < len(m.source) {
		return m.source[i]
	}
	return 0
}

// token returns the end of the token that starts at i.
func (m *tokenMender) token(i int) int {
	switch c := m.source[i]; {
	case isDigit(c), c == '.' && isDigit(m.at(i+1)):
		return m.numeral(i)
	case isNameByte(c):
		return m.name(i)
	case c == '"', c == '\'':
		return m.quoted(i)
	case c == '-' && m.at(i+1) == '-':
		return m.comment(i)
	case c == '[':
		if end, ok := m.longBracket(i, "string"); ok {
			return end
		}
	case c == '.' && m.at(i+1) == '.':
		if m.at(i+2) == '.' {
			return i + 3
		}
		return i + 2
	case c == ':' && m.at(i+1) == ':':
		refuse(lineAt(m.source, i), "Lua 5.1 has no goto and no labels")
	case c == '!' && m.at(i+1) == '=':
		refuse(lineAt(m.source, i), "syntax error near '!=' (Lua writes \"not equal\" as ~=)")
	case c == '\f', c == '\v':
		m.respell(i, i+1, " ")
	case c >= 0x7f, c < ' ' && !isSpace(c):
		refuse(lineAt(m.source, i), "unexpected character %+q outside a string", bytes.Runes(m.source[i:min(i+4, len(m.source))])[0])
	}
	return i + 1
}

func (m *tokenMender) name(start int) int {
	end := start
	for isNameByte(m.at(end)) {
		end++
	}
	if string(m.source[start:end]) == "goto" {
		m.respell(start, end, gotoAlias)
	}
	return end
}

func (m *tokenMender) numeral(start int) int {
	end := start
	for isDigit(m.at(end)) || m.at(end) == '.' {
		end++
	}
	if m.at(end)|0x20 == 'e' && (m.at(end+1) == '+' || m.at(end+1) == '-') {
		end += 2
	}
	for isNameByte(m.at(end)) {
		end++
	}
	text := string(m.source[start:end])
	if _, ok := parseNumber(text); !ok {
		refuse(lineAt(m.source, start), "malformed number near '%.40s'", text)
	}
	if isHex(text) && strings.ContainsAny(text, "pP") {
		m.respell(start, end, decimalLiteral(text))
	}
	return end
}

func (m *tokenMender) quoted(start int) int {
	for i := start + 1; i < len(m.source) && !isNewline(m.source[i]); i++ {
		if m.source[i] == m.source[start] {
			return i + 1
		}
		if m.source[i] != '\\' {
			continue
		}
		i++
		if isNewline(m.at(i)) {
			i = afterNewline(m.source, i) - 1
		} else if isDigit(m.at(i)) && isDigit(m.at(i+1)) && isDigit(m.at(i+2)) && string(m.source[i:i+3]) > "255" {
			refuse(lineAt(m.source, i), "escape sequence too large near '\\%s'", m.source[i:i+3])
		}
	}
	refuse(lineAt(m.source, start), "unfinished string (the closing %c is missing)", m.source[start])
	return 0
}

// comment blanks a comment but for its line ends.
func (m *tokenMender) comment(start int) int {
	end, long := m.longBracket(start+2, "comment")
	if !long {
		for end = start; end < len(m.source) && !isNewline(m.source[end]); {
			end++
		}
	}
	m.respell(start, end, " "+strings.Repeat("\n ", lineAt(m.source[start:], end-start)-1))
	return end
}

// longBracket returns the end of the [==[ ... ]==] at start, if there is one.
func (m *tokenMender) longBracket(start int, kind string) (end int, ok bool) {
	open := start + 1
	for m.at(open) == '=' {
		open++
	}
	if m.at(start) != '[' || m.at(open) != '[' {
		return 0, false
	}
	closer := "]" + string(m.source[start+1:open]) + "]"
	length := bytes.Index(m.source[open:], []byte(closer))
	if length < 0 {
		panic(&SyntaxError{
			Line:       lineAt(m.source, start),
			Message:    "unfinished long " + kind + " (the closing " + closer + " is missing)",
			Incomplete: true,
		})
	}
	return open + length + len(closer), true
}

func isNameByte(c byte) bool { return isLetter(c) || isDigit(c) || c == '_' }
func isNewline(c byte) bool  { return c == '\n' || c == '\r' }

// afterNewline skips one line end: LF, CR, CRLF or LFCR.
func afterNewline(source []byte, i int) int {
	if i+1 < len(source) && isNewline(source[i+1]) && source[i+1] != source[i] {
		return i + 2
	}
	return i + 1
}

func lineAt(source []byte, offset int) int {
	line := 1
	for i := 0; i < offset; i++ {
		if isNewline(source[i]) {
			line++
			i = afterNewline(source, i) - 1
		}
	}
	return line
}
