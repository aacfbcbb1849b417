package nvidia_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/collect/nvidia"
	"github.com/ibtally/ibtally/hw/internal/wiretap"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/sim"
)

// The rig's fabric is leaf01 at LID 1, with gpu001 (LID 2) and gpu002 (LID 3) on its two ports.
const (
	adapter    = "gpu002"
	switchPort = "leaf01/2"
)

// rig is a reader on a small fabric, whose registers a test fills in.
type rig struct {
	*wiretap.Tap
	*firmware
	fabric    *fabric.Fabric
	reader    nvidia.Reader
	moduleAge time.Duration
}

func newRig(t *testing.T, lanes int) *rig {
	tap := wiretap.New(t, sim.Tree{Pods: 1, Leaves: 1, Hosts: 2, Lanes: lanes, Speed: fabric.NDR})
	r := &rig{Tap: tap, firmware: newFirmware(t), fabric: tap.Discover()}
	tap.Edit = func(reply *mad.Packet) bool {
		r.answer(&reply.Message)
		return true
	}
	return r
}

// values is what was read, by our names: a float64 for a gauge, an int for a count or a code, or a string.
type values map[string]any

// read gives one set of one port, without the fields that are absent, and why any could not be read.
func (r *rig) read(address, set string) (values, error) {
	named := nvidia.PHYSets[slices.IndexFunc(nvidia.PHYSets, func(s *reading.Set) bool { return s.Name == set })]
	options := reading.SweepOptions{Sets: reading.MustChoose(named), ModuleAge: r.moduleAge}
	levels := mad.FixedLevel(0)
	ports := []*fabric.Port{r.Port(r.fabric, address)}
	sweep := reading.NewSweep(ports, options.Sets, r.Client.Now())
	r.Must(r.reader.Fill(r.t.Context(), r.Client, levels, sweep, []*reading.Set{named}, options))

	entry := &sweep.Entries[0]
	failure := entry.Err
	for _, miss := range entry.Missed {
		failure = errors.Join(failure, miss.Err)
	}
	return valuesOf(&entry.Sample), failure
}

func valuesOf(sample *counter.Sample) values {
	found := values{}
	for i, field := range sample.Layout.Fields {
		switch {
		case !sample.Known(i):
		case field.Text:
			found[field.Name] = sample.Text(i)
		case field.Real:
			found[field.Name] = sample.Float(i)
		default:
			found[field.Name] = int(sample.Values[i])
		}
	}
	return found
}

// expect reads a set of the adapter, and compares all the fields whose names start with a prefix.
func (r *rig) expect(set, prefix string, want values) {
	r.t.Helper()
	got, failure := r.read(adapter, set)
	r.Must(failure)
	maps.DeleteFunc(got, func(name string, _ any) bool { return !strings.HasPrefix(name, prefix) })
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Errorf("%s (-want +read):\n%s", set, diff)
	}
}

// with gives a page in which some fields differ.
func (f fields) with(changes fields) fields {
	changed := maps.Clone(f)
	maps.Copy(changed, changes)
	return changed
}
