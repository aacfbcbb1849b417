package mend

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
)

// Decode turns a file as an editor saved it into Lua source. It strips a UTF-8
// byte order mark, decodes UTF-16 that has one, and blanks a leading #! line.
// It does not modify source.
func Decode(source []byte) []byte {
	if bytes.HasPrefix(source, []byte("\xff\xfe")) || bytes.HasPrefix(source, []byte("\xfe\xff")) {
		if decoded, err := unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(source); err == nil {
			source = decoded
		}
	}
	source = bytes.TrimPrefix(source, []byte("\xef\xbb\xbf"))
	if !bytes.HasPrefix(source, []byte("#!")) {
		return source
	}
	if end := bytes.IndexAny(source, "\r\n"); end >= 0 {
		return source[end:]
	}
	return nil
}
