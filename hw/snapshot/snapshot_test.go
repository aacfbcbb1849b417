package snapshot

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibtally/ibtally/hw/reading"
)

func fixture(t testing.TB) (packed, plain []byte) {
	packed, err := os.ReadFile("testdata/version1.snap")
	if err != nil {
		t.Fatal(err)
	}
	zip, _ := gzip.NewReader(bytes.NewReader(packed))
	plain, _ = io.ReadAll(zip)
	return packed, plain
}

// The fixture was written by the first release. Every later one must read it, and it must never be rewritten.
func TestVersion1OpensWhole(t *testing.T) {
	packed, plain := fixture(t)
	rewritten := func(old, with string) []byte { return bytes.ReplaceAll(plain, []byte(old), []byte(with)) }
	for _, data := range [][]byte{packed, plain, rewritten("\n", "\r\n"), rewritten(`","`, `", "`), rewritten(`":"`, `" : "`), rewritten(`"}`, `" }`),
		rewritten(`"PortXmitData":"1`, `"PortXmit\u0044ata":"\u0031`), rewritten(`,"PortXmitData":`, `,"note":"a\"b","PortXmitData":`)} {
		s, err := Parse("f", data)
		if err != nil {
			t.Fatal(err)
		}
		var facts []string
		for _, e := range s.Sweep.Entries {
			place := fmt.Sprintf("%s/%d", e.Port.Node.Name, e.Port.Number)
			if e.Err != nil {
				facts = append(facts, place+" "+reading.KindOf(e.Err))
				continue
			}
			for i, f := range e.Sample.Layout.Fields {
				facts = append(facts, fmt.Sprint(place, " ", f.Name, " ", e.Sample.Values[i], " ", e.Sample.State(i)))
			}
		}
		for _, want := range []string{"leaf01/2 PortXmitData 18446744073709551614 impossible", "leaf01/2 SymbolErrorCounter 7 ok", "leaf01/2 PortFECUncorrectableBlockCtr 0 ok",
			"gpu002 mlx5_0/1 PortRcvErrors 65535 saturated", "gpu002 mlx5_0/1 PortXmitWait 0 absent", "gpu004 mlx5_0/1 timeout"} {
			if !slices.Contains(facts, want) {
				t.Errorf("lost: %s", want)
			}
		}
		if origin := s.Fabric.Origin; len(s.Fabric.Nodes) != 7 || len(s.Sweep.Entries) != 18 || origin.Peer.Node.Name != "leaf01" || origin.SpeedName() != "HDR" || s.Time.Year() != 2026 {
			t.Errorf("%d nodes, %d entries, from %v at %v", len(s.Fabric.Nodes), len(s.Sweep.Entries), origin, s.Time)
		}
	}
}

func TestADamagedFileIsNeverHalfRead(t *testing.T) {
	packed, plain := fixture(t)
	for length := range packed {
		if _, err := Parse("f", packed[:length]); err == nil {
			t.Fatalf("%d of %d bytes were accepted", length, len(packed))
		}
	}
	lines := bytes.SplitAfter(plain, []byte("\n"))
	for i := range len(lines) - 1 {
		if _, err := Parse("f", bytes.Join(slices.Delete(slices.Clone(lines), i, i+1), nil)); err == nil {
			t.Errorf("accepted without line %d", i+1)
		}
	}
	if _, err := Parse("f", bytes.Replace(plain, []byte(`"version":1`), []byte(`"version":3`), 1)); err == nil || !strings.Contains(err.Error(), "upgrade ibtally") {
		t.Errorf("a newer version: %v", err)
	}
}

func TestThinningDeletesOnlyOurSurplus(t *testing.T) {
	packed, _ := fixture(t)
	s, _ := Parse("f", packed)
	dir, now := t.TempDir(), time.Date(2026, 3, 10, 0, 0, 0, 0, time.UTC)
	for age := time.Duration(0); age < 7*24*time.Hour; age += 30 * time.Minute {
		var data bytes.Buffer
		s.Time = now.Add(-age)
		if err := s.Write(&data, false); err != nil || os.WriteFile(NewPath(dir, s.Time), data.Bytes(), 0o600) != nil {
			t.Fatal(err)
		}
	}
	old := now.AddDate(-1, 0, 0)
	foreign := map[string][]byte{filepath.Join(dir, "notes.txt"): nil, filepath.Join(dir, "by-hand.snap"): packed, NewPath(dir, old): []byte("not ours"), NewPath(dir, old): packed}
	for path, data := range foreign {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// Three from the last hour, one for each of the 47 before it, and one for each of three days more.
	for _, c := range []struct {
		keep Keep
		left int
	}{{Keep{Age: 5 * 24 * time.Hour}, 3 + 47 + 3}, {Keep{Count: 4}, 4}, {Keep{Age: time.Nanosecond}, 1}} {
		_, err := Thin(dir, now, c.keep)
		if entries, _ := os.ReadDir(dir); err != nil || len(entries)-len(foreign) != c.left {
			t.Errorf("%+v leaves %d, want %d: %v", c.keep, len(entries)-len(foreign), c.left, err)
		}
	}
	for path := range foreign {
		if _, err := os.Stat(path); err != nil {
			t.Error(err)
		}
	}
}

func FuzzParse(f *testing.F) {
	packed, plain := fixture(f)
	f.Add(packed)
	f.Add(plain)
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Parse("f", data)
		if err != nil {
			return
		}
		var again bytes.Buffer
		if err := s.Write(&again, false); err != nil {
			return // such as a year that JSON cannot hold
		}
		if copied, err := Parse("f", again.Bytes()); err != nil || len(copied.Sweep.Entries) != len(s.Sweep.Entries) {
			t.Errorf("it does not survive being saved again: %v", err)
		}
	})
}
