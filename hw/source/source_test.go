package source

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/testclock"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/sim"
	"github.com/ibtally/ibtally/hw/topofile"
)

const (
	dumpFolder   = "../../docs/examples/symptoms/ibdiagnet2"
	snapshotFile = "../snapshot/testdata/version1.snap"
)

func must[T any](t *testing.T) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write(data)
	_ = zip.Close()
	return packed.Bytes()
}

func TestOpenTellsFormatsApartByContent(t *testing.T) {
	bytesOf := must[[]byte](t)
	saved := must[*Content](t)(Open(snapshotFile)).Reading.Fabric
	plainSnapshot := new(bytes.Buffer)
	_, _ = plainSnapshot.ReadFrom(must[*gzip.Reader](t)(gzip.NewReader(bytes.NewReader(bytesOf(os.ReadFile(snapshotFile))))))

	for want, data := range map[Kind][]byte{
		Dump:     bytesOf(os.ReadFile(dumpFolder + "/ibdiagnet2.db_csv")),
		Snapshot: plainSnapshot.Bytes(),
		Topology: bytesOf(topofile.EncodeCache(saved)),
		Scenario: []byte("sim.fat_tree {}\n"),
	} {
		for _, form := range [][]byte{data, gzipped(data)} {
			path := filepath.Join(t.TempDir(), "attachment")
			if err := os.WriteFile(path, form, 0o600); err != nil {
				t.Fatal(err)
			}
			if content, err := Open(path); err != nil || content.Kind != want {
				t.Errorf("%s: %+v, %v", want, content, err)
			}
		}
	}
}

func TestAFolderStandsForItsDump(t *testing.T) {
	content := must[*Content](t)(Open(dumpFolder))
	from, _ := FromFile(content, Config{Clock: new(testclock.Clock)})
	if traits := from.Traits(); traits.Live || !traits.Counters || !strings.Contains(from.Earlier().Caveat, "1 s") {
		t.Errorf("%+v, %+v", traits, from.Earlier())
	}
	if _, err := Open(t.TempDir()); err == nil || !strings.Contains(err.Error(), "has no ibdiagnet2.db_csv") {
		t.Errorf("an empty folder: %v", err)
	}
}

func TestNothingIsClearedWithoutTheRight(t *testing.T) {
	clock := new(testclock.Clock)
	simulator := sim.New(clock)
	if err := simulator.Load(must[*Content](t)(Open(snapshotFile)).Reading.Fabric); err != nil {
		t.Fatal(err)
	}
	live := NewLive(Config{Kind: Scenario, Sim: simulator, Clock: clock})
	ports := must[*fabric.Fabric](t)(live.Discover(t.Context(), Discovery{})).CountedPorts()[:1]
	target, clearing := reading.At(ports[0]), reading.Query{Attribute: attr.Narrow, Clears: true}
	sets := must[*reading.SetList](t)(reading.Choose(reading.SetOf(clearing)))

	try := func() []error {
		_, reset := live.Reset(t.Context(), []reading.Target{target}, attr.Selection{Attribute: attr.Narrow})
		_, _, query := live.Query(t.Context(), target, clearing)
		_, sweep := live.Sweep(t.Context(), ports, reading.SweepOptions{Sets: sets})
		_, read := live.Read(t.Context(), reading.SweepOptions{Sets: sets})
		return []error{reset, query, sweep, read}
	}
	live.WithResets(func() {
		if err := errors.Join(try()...); err != nil || live.Stats().Sets != 1 {
			t.Errorf("with the right: %v, and %d Sets", err, live.Stats().Sets)
		}
	})
	sent := live.Stats().Sent
	for i, err := range try() {
		if !errors.Is(err, ErrNoRight) || live.Stats().Sent != sent {
			t.Errorf("request %d after the right has ended: %v", i, err)
		}
	}
}
