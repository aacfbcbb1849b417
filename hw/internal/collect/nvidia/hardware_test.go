package nvidia_test

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/collect/nvidia"
	"github.com/ibtally/ibtally/hw/internal/wiretap"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/sim"
)

const registerAttribute = 0x0051

// switchRig is a reader of one simulated switch's hardware.
type switchRig struct {
	*wiretap.Tap
	t      *testing.T
	port   *fabric.Port
	reader nvidia.Reader
}

func newSwitchRig(t *testing.T) *switchRig {
	tap := wiretap.New(t, sim.Tree{Pods: 1, Leaves: 1, Hosts: 2, Lanes: 4, Speed: fabric.NDR})
	return &switchRig{Tap: tap, t: t, port: tap.Port(tap.Discover(), switchPort)}
}

func (r *switchRig) plant(register uint16, index int, digits string) {
	data, err := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
	r.Must(err)
	r.Sim.OverlayHardware(r.Port(r.Sim.Fabric, switchPort).Node, register, index, data)()
}

func (r *switchRig) sweep(client *mad.Client, sets ...*reading.Set) *reading.Sweep {
	options := reading.SweepOptions{Sets: reading.MustChoose(sets...)}
	sweep := reading.NewSweep([]*fabric.Port{r.port}, options.Sets, client.Now())
	r.Must(r.reader.Fill(r.t.Context(), client, mad.FixedLevel(0), sweep, sets, options))
	return sweep
}

// expect compares a set's rows by their parts. A row that has failed has the kind of its failure.
func (r *switchRig) expect(set *reading.Set, want map[string]values) {
	r.t.Helper()
	got := map[string]values{}
	for _, row := range r.sweep(r.Client, set).Rows {
		if row.Err != nil {
			got[row.Part] = values{"failure": reading.KindOf(row.Err)}
		} else {
			got[row.Part] = valuesOf(&row.Sample)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Errorf("%s (-want +read):\n%s", set.Name, diff)
	}
}

// requestLog notes each request for a register: its method, its id, and its bytes up to the last that is not zero.
type requestLog struct {
	*wiretap.Tap
	requests []string
}

func (l *requestLog) Send(p *mad.Packet) error {
	if m := &p.Message; m.Class() == mad.ClassNVIDIA && m.Attribute() == registerAttribute {
		payload := strings.TrimRight(string(m[32:]), "\x00")
		l.requests = append(l.requests, fmt.Sprintf("%d %x %x", m.Method(), m.Modifier(), payload))
	}
	return l.Tap.Send(p)
}

func TestHardwareRequestsHoldOnlyTheirIndexAndAreSentOnce(t *testing.T) {
	r := newSwitchRig(t)
	r.plant(0x9001, 0, "00000000 4002 0000")
	log := &requestLog{Tap: r.Tap}
	r.sweep(mad.NewClient(log, &r.Clock, r.Client.Config()), nvidia.HardwareSets...)
	want := []string{
		"1 9021 ", "1 9100 ", "1 900d ", "1 9001 ", "1 9007 ",
		"1 9003 0000000001", "1 9004 0000000001", "1 9003 000000000e", "1 9004 000000000e",
		"1 900a ", "1 9009 ", "1 900a 0000000000000001",
	}
	if diff := cmp.Diff(want, log.requests); diff != "" {
		t.Errorf("(-want +sent):\n%s", diff)
	}
}

func TestSupplies(t *testing.T) {
	const good = "50000010 00000002 800002ec"
	working := values{"psu_present": 1.0, "psu_dc_ok": 1.0, "psu_fan_ok": 1.0, "psu_watts": 748.0}
	for _, c := range []struct {
		name, first, second string
		want                map[string]values
	}{
		{"dead", good, "50000000", map[string]values{"0": working, "1": {"psu_present": 1.0, "psu_dc_ok": 0.0, "psu_fan_ok": 0.0}}},
		{"empty bay", good, "", map[string]values{"0": working, "1": {"psu_present": 0.0}}},
		{"managed", good, "50000010 00000003", map[string]values{"0": working, "1": {"psu_present": 1.0, "psu_dc_ok": 1.0}}},
		{"absurd", good, "500000f0 0000000f 8fffffff", map[string]values{"0": working, "1": {"psu_present": 1.0}}},
		{"dead under load", good, "50000000 00000003 80000064", map[string]values{"0": working, "1": {"psu_present": 1.0, "psu_watts": 100.0}}},
		{"none fitted", "", "", map[string]values{}},
		{"none gives power", "50000000", "50000000", map[string]values{}},
	} {
		t.Run(c.name, func(t *testing.T) {
			const supplyDigits = 160
			first := strings.ReplaceAll(c.first, " ", "")
			r := newSwitchRig(t)
			r.plant(0x900d, 0, first+strings.Repeat("0", supplyDigits-len(first))+c.second)
			r.expect(reading.PowerSupplies, c.want)
		})
	}
}

func TestOnlyListedTachometersAreFans(t *testing.T) {
	r := newSwitchRig(t)
	r.plant(0x9001, 0, "00000000 4002 0000")
	r.plant(0x9007, 0, "4004 0000 0002")
	r.expect(nvidia.Fans, map[string]values{
		"1":  {"fan_too_slow": 0.0, "fan_too_fast": 1.0},
		"14": {"fan_too_slow": 1.0, "fan_too_fast": 0.0},
	})
}

func TestChipTemperature(t *testing.T) {
	r := newSwitchRig(t)
	r.plant(0x900a, 0, "00000000 000001f4 00000280 00000348 000002f8") // the peak is not being kept
	r.expect(nvidia.ChipTemperature, map[string]values{"": {"chip_celsius": 62.5, "chip_celsius_high": 105.0, "chip_celsius_low": 95.0}})
	r.plant(0x900a, 0, "00000000 00007fff")
	r.expect(nvidia.ChipTemperature, map[string]values{})
	r.plant(0x900a, 0, strings.Repeat("ff", 32))
	r.expect(nvidia.ChipTemperature, map[string]values{"": {"failure": "impossible"}})
}

func TestARefusalIsAbsentAndSilenceCostsOnlyTheHardware(t *testing.T) {
	r := newSwitchRig(t)
	for _, status := range []mad.Status{mad.StatusUnsupported, mad.StatusBadValue, 0x14} {
		r.Edit = func(reply *mad.Packet) bool {
			if reply.Message.Attribute() == registerAttribute {
				reply.Message.Answer(status)
			}
			return true
		}
		r.expect(reading.PowerSupplies, map[string]values{})
	}

	r.Edit = func(reply *mad.Packet) bool { return reply.Message.Modifier() != 0x900d }
	r.expect(reading.PowerSupplies, map[string]values{"": {"failure": reading.NoPHY}})
	if missed := r.sweep(r.Client, nvidia.PHYErrors).Entries[0].Missed; missed != nil {
		t.Errorf("the PHY counters were lost too: %v", missed)
	}
}
