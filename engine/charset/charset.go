// Package charset turns text into UTF-8 without a byte order mark, however an editor saved it.
// It imports nothing else of ibtally, so that engine and hw can both use it.
package charset

import (
	"bufio"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// startSize is two characters of UTF-16.
const startSize = 4

// ToUTF8 decodes a whole text. Unless that is UTF-16, bytes that are not UTF-8 stay as they are.
func ToUTF8(text []byte) []byte {
	decoded, _, _ := transform.Bytes(decoder(text), text) // it cannot fail: a bad unit becomes U+FFFD
	return decoded
}

// NewReader is ToUTF8 for a stream.
func NewReader(text io.Reader) io.Reader {
	buffered := bufio.NewReader(text)
	start, _ := buffered.Peek(startSize) // the next read meets a failure again
	return transform.NewReader(buffered, decoder(start))
}

func decoder(start []byte) transform.Transformer {
	return unicode.BOMOverride(withoutMark(start))
}

// withoutMark gives the decoder for text that has no mark. UTF-16 then shows by the zeros of its first two characters.
func withoutMark(start []byte) transform.Transformer {
	switch {
	case len(start) < startSize:
	case start[0] != 0 && start[1] == 0 && start[3] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case start[0] == 0 && start[1] != 0 && start[2] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.Nop
}
