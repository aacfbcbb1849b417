package charset

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestEveryEncodingGivesUTF8(t *testing.T) {
	for name, c := range map[string]struct{ saved, want string }{
		"empty":              {"", ""},
		"one byte":           {"x", "x"},
		"UTF-8":              {"café", "café"},
		"UTF-8, marked":      {"\xef\xbb\xbfxé", "xé"},
		"only a mark":        {"\xef\xbb\xbf", ""},
		"UTF-16":             {"\xff\xfex\x00\xe9\x00", "xé"},
		"UTF-16, big-endian": {"\xfe\xff\x00x\x00\xe9", "xé"},
		"UTF-16, unmarked":   {"x\x00\xe9\x00", "x\x00\xe9\x00"},
		"UTF-16, cut short":  {"\xff\xfex\x00y", "x\ufffd"},
		"Windows-1252":       {"caf\xe9", "caf\xe9"},
	} {
		if got := ToUTF8([]byte(c.saved)); string(got) != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		got, err := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(c.saved))))
		if string(got) != c.want || err != nil {
			t.Errorf("%s, as a stream: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}
