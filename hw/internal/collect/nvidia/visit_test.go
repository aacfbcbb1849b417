package nvidia_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/sim"
)

// getRegister starts a Get of attribute 0x0051 from the adapter, as wiretap writes it.
const getRegister = "3/0 010a0101 0051 "

// A Get with a stray bit can clear counters, so every byte of each request is compared.
func TestRequestsHoldOnlyThePortAndThePage(t *testing.T) {
	for set, want := range map[string][]string{
		"phy_errors":    {"00005008 @37:010016"},
		"phy_retries":   {"00005008 @37:010022"},
		"phy_histogram": {"0000503e @37:01", "00005008 @37:010023"},
		"phy_link":      {"00005031 @37:01", "00005031 @37:01000000000001", "00005031 @37:01000000000006"},
		"phy_module":    {"00005002 @37:01", "00005031 @37:01000020000003"},
		"phy_node":      {"0000900a"},
	} {
		t.Run(set, func(t *testing.T) {
			r := newRig(t, 4)
			_, failure := r.read(adapter, set)
			r.Must(failure)
			requests := []string{"3/0 010a0101 0017 00000000"}
			for _, register := range want {
				requests = append(requests, getRegister+register)
			}
			r.Expect(" 010a", requests...)
		})
	}
}

func TestASwitchIsAskedByItsOwnNumberForThePort(t *testing.T) {
	const local = 0x2b
	r := newRig(t, 4)
	r.pages[bitErrors] = busyLink
	scanned := 0
	r.Edit = func(reply *mad.Packet) bool {
		if which, _ := pageOf(&reply.Message); which == portMap {
			scanned++
			r.pages[portMap] = fields{"ib_port": map[int]int{2: 1, local: 2}[scanned]}
		}
		r.answer(&reply.Message)
		return true
	}
	for range 2 {
		_, failure := r.read(switchPort, "phy_errors")
		r.Must(failure)
		r.Expect(" 00005008 ", "1/0 010a0101 0051 00005008 @37:2b0016")
	}
	if scanned != local {
		t.Errorf("%d local ports were looked up in two sweeps", scanned)
	}
}

func TestANodeWithoutRegistersIsAskedForNone(t *testing.T) {
	r := newRig(t, 4)
	r.pages[generalInfo] = fields{"capability_mask_0": ^hasRegisters}
	r.expect("phy_errors", "", values{})
	r.Expect(getRegister)
}

func TestARegisterThatIsLackingIsAbsent(t *testing.T) {
	r := newRig(t, 4)
	_, failure := r.read(adapter, "phy_errors") // an answer shows that the fabric is worth asking
	r.Must(failure)
	r.refusals[retries] = noSuchRegister
	r.expect("phy_retries", "", values{})
}

// expectFailure reads the adapter's bit errors, which must give no value, and gives the reason.
func (r *rig) expectFailure() error {
	r.t.Helper()
	got, failure := r.read(adapter, "phy_errors")
	if failure == nil || len(got) > 0 {
		r.t.Fatalf("read %v, with the failure %v", got, failure)
	}
	return failure
}

func TestABadReplyGivesNoValue(t *testing.T) {
	for reason, spoil := range map[string]func(m *mad.Message, register []byte){
		"0x001c":               func(m *mad.Message, _ []byte) { m.Answer(badParameter) },
		"all ones":             func(_ *mad.Message, register []byte) { copy(register[8:], strings.Repeat("\xff", mad.Size)) },
		"another port":         func(_ *mad.Message, register []byte) { register[1] = 2 },
		"another port or page": func(_ *mad.Message, register []byte) { register[3] = 0x12 },
	} {
		t.Run(reason, func(t *testing.T) {
			r := newRig(t, 4)
			r.Edit = func(reply *mad.Packet) bool {
				if which, register := pageOf(&reply.Message); which == bitErrors {
					spoil(&reply.Message, register)
				}
				return true
			}
			if failure := r.expectFailure(); !strings.Contains(failure.Error(), reason) {
				t.Error(failure)
			}
		})
	}
}

// A reply does not say who sent it, so after a new subnet manager it may be another node's.
func TestDataFromALIDThatHasMovedAreDropped(t *testing.T) {
	r := newRig(t, 4)
	first, second := r.Port(r.Sim.Fabric, "gpu001"), r.Port(r.Sim.Fabric, adapter)
	sim.Together(r.Sim.SetLID(first, 3, 0), r.Sim.SetLID(second, 2, 0))()
	if failure := r.expectFailure(); !errors.Is(failure, fabric.ErrMoved) {
		t.Error(failure)
	}
}

func TestASilentNodeIsLeftAloneForAMinute(t *testing.T) {
	r := newRig(t, 4)
	_, failure := r.read(switchPort, "phy_errors")
	r.Must(failure)

	answerAgain := r.Sim.Silence(r.Sim.Named("gpu002 mlx5_0"), true, false)()
	if failure := r.expectFailure(); !errors.Is(failure, mad.ErrLost) {
		t.Error(failure)
	}
	answerAgain()
	r.Take("")
	if failure := r.expectFailure(); !errors.Is(failure, mad.ErrLost) {
		t.Error(failure)
	}
	r.Expect(" 010a")

	r.Must(r.Clock.Sleep(t.Context(), time.Minute))
	r.pages[bitErrors] = busyLink
	r.expect("phy_errors", "raw_ber", values{"raw_ber": 4e-9})
}

func TestAKeptModuleShowsItsAgeAndGoesWithARestart(t *testing.T) {
	r := rigWithModule(t, optics.with(fields{"vendor_sn": "OLD"}))
	r.moduleAge = time.Hour
	r.pages[generalInfo] = fields{"capability_mask_0": hasRegisters, "uptime": 5000}
	r.expect("phy_module", "module_age", values{})

	r.Must(r.Clock.Sleep(t.Context(), 90*time.Second))
	r.pages[module] = optics.with(fields{"vendor_sn": "NEW"})
	r.expect("phy_module", "module_serial", values{"module_serial": "OLD"})
	r.expect("phy_module", "module_age", values{"module_age": 90.0})

	r.pages[generalInfo] = fields{"capability_mask_0": hasRegisters, "uptime": 20}
	r.expect("phy_module", "module_serial", values{"module_serial": "NEW"})
}
