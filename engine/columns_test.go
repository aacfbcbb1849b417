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
		"wrapping":     {Wrap(wideWord+" "+accentedWord+" x", 9, 0), wideWord + " " + accentedWord + "\nx"},
		"a help's row": {HelpRow(wideWord, "text"), "  " + wideWord + gap + "text\n"},
		"a cut":        {Cut(accentedWord+wideWord, 7), accentedWord + "機"},
		"a short cut":  {Cut(wideWord, 5), wideWord},
		"an empty cut": {Cut(wideWord, 0), ""},
		"a short name": {Fit(wideWord, 6), wideWord + "  "},
		"a long name":  {Fit(wideWord+"-0123-"+accentedWord, 7), "機…" + accentedWord},
		"progress":     {progressLine("x" + strings.Repeat(wideWord, 20)), "x" + strings.Repeat(wideWord, 17)},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %q, want %q", name, c.got, c.want)
		}
	}
}

func TestNamesKeepWhatTellsThemApart(t *testing.T) {
	const name, sentence = "gpu023 mlx5_0/1", "Reseat gpu023 mlx5_0/1, then gpu023 mlx5_0/1."
	for _, c := range []struct{ got, want string }{
		{Wrap(sentence, 20, 0), "Reseat gpu023\nmlx5_0/1, then\ngpu023 mlx5_0/1."},
		{Wrap(sentence, 20, 2, name, ""), "Reseat\n  gpu023 mlx5_0/1,\n  then\n  gpu023 mlx5_0/1."},
		{Wrap("at "+name+" now", 8, 0, name), "at\ngpu023 mlx5_0/1\nnow"},
		{Wrap("a spine-01/17,leaf-02/3 b", 22, 0), "a\nspine-01/17,leaf-02/3\nb"},
		{Wrap(" ", 8, 0, name), ""},
		{Fit("Quantum-2 Mellanox Technologies#b02601/17", 19), "Quantu…es#b02601/17"},
		{Fit("Quantum-2 Mellanox Technologies#b02601/17", 12), "Q…#b02601/17"},
		{Fit("storage-leaf-0123/17", 8), "…0123/17"},
		{Fit("leaf01/17", 1), "…"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
