package mend

import (
	"bytes"

	"github.com/ibtally/ibtally/engine/charset"
)

// Decode turns a file as an editor saved it into Lua source: UTF-8, with a
// leading #! line blanked. It does not modify source.
func Decode(source []byte) []byte {
	source = charset.ToUTF8(source)
	if !bytes.HasPrefix(source, []byte("#!")) {
		return source
	}
	if end := bytes.IndexAny(source, "\r\n"); end >= 0 {
		return source[end:]
	}
	return nil
}
