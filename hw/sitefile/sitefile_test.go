package sitefile

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"unicode"

	"github.com/ibtally/ibtally/hw/internal/savedas"
)

const (
	thresholds = "# limits\nSymbolErrorCounter=10\nPortXmitWait\t=\t1000 # busy\nadvice = \"call #4711\"\n"
	nameMap    = "# names\n0xfc6a1c0300b00001\t\"core A\"\n0XFC6A1C0300B00002 unquoted name\nfc6a1c0300b00003\t\"rack #3\"\n0xfc6a1c0300b00001 \"too late\"\n0xGUID \"placeholder\"\n0x5\n"
)

func TestSettingsHoweverSaved(t *testing.T) {
	for way, data := range savedas.Variants(thresholds) {
		settings, _, err := ParseSettings("f", data)
		got := ""
		for _, s := range settings {
			got += fmt.Sprintf("%s:%s;", s.Name, s.Value)
		}
		if got != "SymbolErrorCounter:10;PortXmitWait:1000;advice:call #4711;" {
			t.Errorf("%s: %s, %v", way, got, err)
		}
	}
}

func TestNameMapHoweverSaved(t *testing.T) {
	want := map[uint64]string{0xfc6a1c0300b00001: "core A", 0xfc6a1c0300b00002: "unquoted name", 0xfc6a1c0300b00003: "rack #3"}
	for way, data := range savedas.Variants(nameMap) {
		if names, warnings, err := ParseNameMap("f", data); !maps.Equal(names, want) || len(warnings) < 2 {
			t.Errorf("%s: %v, %v, %v", way, names, warnings, err)
		}
	}
	if names, _, _ := ParseNameMap("f", []byte("0x1 \x93Z\xfcrich\x94")); names[1] != "Zürich" {
		t.Errorf("Windows-1252: %q", names[1])
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{"a=1\nnonsense\n": "f:2: expected", "\nnonsense": "f:2: expected", "a=\x00\x01\x02=": "not a text file",
		"a=1\n" + strings.Repeat("x", MaxLineLength+1): "f:2: the line is longer"} {
		if _, _, err := ParseSettings("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: %v, want %s", text, err, want)
		}
	}
}

func FuzzSettings(f *testing.F) {
	f.Add([]byte(thresholds))
	f.Add([]byte("CA=mlx5_0\r\nPort=1\r\nm_key=0x10\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		settings, _, _ := ParseSettings("f", data)
		for _, s := range settings {
			if s.Line < 1 || strings.ContainsAny(s.Name+s.Value, "\r\n\x00") {
				t.Errorf("%+v", s)
			}
		}
	})
}

func FuzzNameMap(f *testing.F) {
	f.Add([]byte(nameMap))
	f.Fuzz(func(t *testing.T, data []byte) {
		names, _, _ := ParseNameMap("f", data)
		for _, name := range names {
			if name == "" || strings.ContainsFunc(name, unicode.IsControl) {
				t.Errorf("the name %q is not safe to print", name)
			}
		}
	})
}
