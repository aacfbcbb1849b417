package engine

import (
	"strings"
	"testing"
)

// Each takes four columns of a terminal, in 6 bytes and 2 code points, and in 6 bytes and 5 code points.
const (
	wideWord     = "機房"
	accentedWord = "cafe\u0301"
)

func TestTextIsMeasuredInColumns(t *testing.T) {
	gap := strings.Repeat(" ", 22)
	for name, c := range map[string]struct{ got, want string }{
		"columns": {
			Columns([][]string{{"leaf1", "a"}, {wideWord, "b"}, {accentedWord, "c"}}, ""),
			"leaf1  a\n" + wideWord + "   b\n" + accentedWord + "   c\n",
		},
		"wrapping":     {Wrap(wideWord+" "+accentedWord+" x", 9, 0), wideWord + " " + accentedWord + "\nx"},
		"a help's row": {HelpRow(wideWord, "text"), "  " + wideWord + gap + "text\n"},
		"a cut":        {Cut(accentedWord+wideWord, 7), accentedWord + "機"},
		"a short cut":  {Cut(wideWord, 5), wideWord},
		"an empty cut": {Cut(wideWord, 0), ""},
		"a short name": {Fit(wideWord, 6), wideWord + "  "},
		"a long name":  {Fit(wideWord+"-0123-"+accentedWord, 7), "機~" + accentedWord},
		"progress":     {progressLine("x" + strings.Repeat(wideWord, 20)), "x" + strings.Repeat(wideWord, 17)},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %q, want %q", name, c.got, c.want)
		}
	}
}
