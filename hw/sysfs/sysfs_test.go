package sysfs

import (
	"io/fs"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ibtally/ibtally/hw/counter"
)

func TestPortCounterStates(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       counter.State
	}{
		{"SymbolErrorCounter", "65534\n", counter.OK}, {"SymbolErrorCounter", "65535", counter.Saturated}, {"SymbolErrorCounter", "70000", counter.OK},
		{"ExcessiveBufferOverrunErrors", "15", counter.Saturated}, {"PortXmitData", "4294967295", counter.Saturated}, {"PortXmitData", "4294967296", counter.OK},
		{"PortRcvErrors", "N/A (no PMA)", counter.Failed}, {"PortRcvErrors", "", counter.Failed}, {"PortRcvErrors", "-1", counter.Failed},
	} {
		tree := Tree{fstest.MapFS{"class/infiniband/a,b/ports/1/counters/" + CounterFiles[c.name]: {Data: []byte(c.text)}}}
		sample, err := tree.PortCounters(Port{Device: "a,b", Number: 1})
		if err != nil || sample.State(sample.Layout.Index(c.name)) != c.want {
			t.Errorf("%s = %q: got %v, %v; want %v", c.name, c.text, sample, err, c.want)
		}
	}
}

func TestGigabits(t *testing.T) {
	for rate, want := range map[string]float64{"2.5 Gb/sec (1X SDR)": 2.5, "400 Gb/sec": 400, "": 0, "NaN Gb/sec": 0} {
		if got := (Port{Rate: rate}).Gigabits(); got != want {
			t.Errorf("%q: got %v", rate, got)
		}
	}
}

type hanging chan struct{}

func (h hanging) Open(string) (fs.File, error) {
	<-h
	return nil, fs.ErrInvalid
}

func TestHungDeviceIsGivenUpOnce(t *testing.T) {
	firmware := make(hanging)
	defer close(firmware)
	tree := Patient(firmware, time.Millisecond)
	first := tree.Text("mlx5_0/ports/1/state")
	tree.FS.(*patient).limit = time.Hour // a second wait would never end
	if second := tree.Text("mlx5_0/ports/1/rate"); first != "" || second != "" {
		t.Errorf("read %q and %q", first, second)
	}
}
