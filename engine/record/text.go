package record

import (
	"encoding/binary"
	"strings"
	"unicode/utf8"
)

// Styles are the only escape sequences that text output lets through, and only to a terminal that shows colour.
var Styles = map[string]string{
	"bold": "\x1b[1m", "dim": "\x1b[2m", "reverse": "\x1b[7m", "red": "\x1b[31m", "green": "\x1b[32m", "yellow": "\x1b[33m", "plain": "\x1b[0m",
}

// isControl includes the marks that reverse the direction of text.
func isControl(r rune) bool {
	return r < ' ' || r >= 0x7f && (r < 0xa0 || r >= 0x2028 && r <= 0x202e || r >= 0x2066 && r <= 0x2069)
}

func plainPrefix[Text string | []byte](text Text) (length int) {
	for length < len(text) && (text[length]-' ' < 0x5f || text[length] == '\n' || text[length] == '\t') {
		length++
	}
	return length
}

// IsPlain reports whether text is ASCII that Printable would leave as it is.
func IsPlain(text []byte) bool {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; len(text) >= 8; text = text[8:] {
		// Eight at a time: a top bit is set if any byte is below a space or above a tilde.
		if word := binary.NativeEndian.Uint64(text); (word|(word-' '*ones)|(word+ones))&tops != 0 && plainPrefix(text[:8]) < 8 {
			return false
		}
	}
	return plainPrefix(text) == len(text)
}

// Printable replaces control characters, other than tab and newline, and bytes that are not UTF-8.
func Printable(text string, styles bool) string {
	plain := plainPrefix(text)
	if plain == len(text) {
		return text
	}
	clean := []byte(text[:plain])
	for rest := text[plain:]; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		if style := stylePrefix(rest); styles && style != "" {
			clean, size = append(clean, style...), len(style)
		} else if r != '\n' && r != '\t' && isControl(r) {
			clean = append(clean, ' ')
		} else {
			clean = utf8.AppendRune(clean, r)
		}
		rest = rest[size:]
	}
	return string(clean)
}

func stylePrefix(text string) string {
	if text[0] == 0x1b {
		for _, style := range Styles {
			if strings.HasPrefix(text, style) {
				return style
			}
		}
	}
	return ""
}
