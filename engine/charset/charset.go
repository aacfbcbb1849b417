// Package charset turns text into UTF-8 without a byte order mark, however an editor saved it.
// It imports nothing else of ibtally, so that engine and hw can both use it.
package charset

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ToUTF8 decodes a whole text by its byte order mark. Text with no mark stays as it is.
func ToUTF8(text []byte) []byte {
	decoded, _, _ := transform.Bytes(decoder(), text) // it cannot fail: a bad unit becomes U+FFFD
	return decoded
}

// NewReader is ToUTF8 for a stream.
func NewReader(text io.Reader) io.Reader { return transform.NewReader(text, decoder()) }

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }
