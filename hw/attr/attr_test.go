package attr

import (
	"bytes"
	hexadecimal "encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"math/bits"
	"os"
	"strings"
	"testing"
)

var classes = map[string]uint8{"PMA": ClassPMA, "SMP": ClassSMP}

func lines(t *testing.T, path string) []string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(data)), "\n")
}

// The vectors were decoded by libibmad, apart from the fields that it lacks or misreads.
func TestDecodersMatchVectors(t *testing.T) {
	tested := map[*Attribute]bool{}
	for _, line := range lines(t, "testdata/vectors.jsonl") {
		var v struct {
			Attribute, Class, Payload string
			Values                    map[string]string
			FromLayout                map[string]string `json:"values_from_layout"`
			Misreads                  map[string]string `json:"libibmad_misreads"`
		}
		if err := json.Unmarshal([]byte(line), &v); err != nil {
			t.Fatal(err)
		}
		maps.Copy(v.Values, v.FromLayout)
		a := Find(classes[v.Class], v.Attribute)
		data, _ := hexadecimal.DecodeString(v.Payload)
		tested[a] = true
		for _, f := range a.Fields {
			var got string
			if f.Bits > 64 {
				got = hexadecimal.EncodeToString(f.Bytes(data))
			} else {
				got = fmt.Sprint(f.Get(data))
				again := bytes.Clone(data)
				f.Put(again, ^f.Get(data))
				f.Put(again, f.Get(data))
				if !bytes.Equal(again, data) {
					t.Errorf("%s.%s: Put touches other bits", a.Name, f.Name)
				}
			}
			if got != v.Values[f.Name] || got == v.Misreads[f.Name] {
				t.Errorf("%s.%s = %s, want %s", a.Name, f.Name, got, v.Values[f.Name])
			}
		}
	}
	if len(tested) != len(All) {
		t.Errorf("vectors cover %d of %d attributes", len(tested), len(All))
	}
}

func TestOrderFormatAndResetBits(t *testing.T) {
	next := map[*Attribute]int{}
	for _, line := range lines(t, "testdata/fields.tsv")[1:] {
		col := strings.Split(line, "\t")
		a := Find(classes[col[6]], col[0])
		f := a.Fields[next[a]]
		next[a]++
		reset := "-"
		if bit := bits.TrailingZeros64(f.Select); f.Select != 0 {
			reset = fmt.Sprint("CounterSelect:", bit)
			if a.Field("CounterSelect2") != nil && bit >= 16 {
				reset = fmt.Sprint("CounterSelect2:", bit-16)
			}
		}
		got := fmt.Sprintf("0x%04x %s %d %d %s", a.ID, f.Name, f.Offset, f.Bits, reset)
		if want := strings.Join(col[1:6], " "); got != want {
			t.Errorf("%s: got %s, want %s", a.Name, got, want)
		}
		if style := col[7]; style == "dec" && f.Hex != 0 || strings.HasPrefix(style, "hex") && style != fmt.Sprint("hex", f.Hex) {
			t.Errorf("%s.%s prints with %d hex digits, want %s", a.Name, f.Name, f.Hex, style)
		}
	}
}
