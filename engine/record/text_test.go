package record

import (
	"bytes"
	"testing"
)

func TestEveryByteIsJudgedAlikeInEveryPlace(t *testing.T) {
	for _, filler := range []byte(" a~\n") {
		for value := range 256 {
			for place := range 19 {
				text := bytes.Repeat([]byte{filler}, 19)
				text[place] = byte(value)
				if want := Printable(string(text), false) == string(text); IsPlain(text) != want {
					t.Errorf("%q: plain is %v, want %v", text, !want, want)
				}
			}
		}
	}
}
