package nvidia_test

import (
	"testing"

	"github.com/ibtally/ibtally/hw/internal/collect/nvidia"
	"github.com/ibtally/ibtally/hw/mad"
)

// The capabilities in GeneralInfo's two words.
const (
	hasRegisters       = 1 << 20
	hasEffectiveErrors = 1 << (34 - 32)
)

// The statuses with which firmware declines a page.
const (
	noSuchRegister mad.Status = 0x14
	badParameter   mad.Status = 0x1c
)

func TestBER(t *testing.T) {
	for _, c := range []struct {
		digit, magnitude uint64
		rate             float64
		known            bool
	}{
		{digit: 4, magnitude: 9, rate: 4e-9, known: true},
		{digit: 15, magnitude: 17, rate: 1.5e-16, known: true},
		{digit: 15, magnitude: 255, rate: 0, known: true}, // no error was seen
		{digit: 0, magnitude: 0},                          // not measured
		{digit: 0, magnitude: 12},
		{digit: 2, magnitude: 0}, // more errors than bits
	} {
		rate, known := nvidia.BER(c.digit, c.magnitude)
		if known != c.known || known && rate != c.rate {
			t.Errorf("%dE-%d gives %g, %v", c.digit, c.magnitude, rate, known)
		}
	}
}

var busyLink = fields{
	"time_since_last_clear": 86_400_000,
	"phy_received_bits":     1<<55 + 1, // more than a float64 holds exactly
	"phy_symbol_errors":     3,
	"phy_corrected_bits":    5_000_000_000,
	"phy_raw_errors_lane0":  10, "phy_raw_errors_lane1": 11, "phy_raw_errors_lane2": 12, "phy_raw_errors_lane3": 13,
	"phy_raw_errors_lane4": 14,
	"phy_effective_errors": 70,
	"raw_ber_coef":         4, "raw_ber_magnitude": 9,
	"effective_ber_coef": 5, "effective_ber_magnitude": 17,
	"symbol_ber_coef": 15, "symbol_ber_magnitude": 255,
	"raw_ber_coef_lane0": 9, "raw_ber_magnitude_lane0": 3,
}

func TestBitErrors(t *testing.T) {
	r := newRig(t, 4)
	r.pages[bitErrors] = busyLink
	r.expect("phy_errors", "", values{
		"time_since_last_clear": 86_400_000,
		"phy_received_bits":     1<<55 + 1,
		"phy_symbol_errors":     3,
		"phy_corrected_bits":    5_000_000_000,
		"phy_raw_errors_lane0":  10, "phy_raw_errors_lane1": 11, "phy_raw_errors_lane2": 12, "phy_raw_errors_lane3": 13,
		"phy_effective_errors": 70,
		"raw_ber":              4e-9,
		"effective_ber":        5e-17,
		"symbol_ber":           0.0,
	})
}

func TestANarrowLinkHasOnlyItsOwnLanes(t *testing.T) {
	r := newRig(t, 2)
	r.pages[bitErrors] = busyLink
	r.expect("phy_errors", "phy_raw_errors", values{"phy_raw_errors_lane0": 10, "phy_raw_errors_lane1": 11})
}

func TestARateThatIsNotMeasuredIsNotZero(t *testing.T) {
	r := newRig(t, 4)
	r.pages[bitErrors] = busyLink.with(fields{"symbol_ber_coef": 0, "symbol_ber_magnitude": 0})
	r.expect("phy_errors", "symbol_ber", values{})
}

func TestNoEffectiveErrorsCountOnlyWhereTheyAreCounted(t *testing.T) {
	r := newRig(t, 4)
	r.pages[bitErrors] = busyLink.with(fields{"phy_effective_errors": 0})

	r.pages[generalInfo] = fields{"capability_mask_0": hasRegisters, "capability_mask_1": hasEffectiveErrors}
	r.expect("phy_errors", "phy_effective", values{"phy_effective_errors": 0})

	r.pages[generalInfo] = fields{"capability_mask_0": hasRegisters, "capability_mask_1": ^hasEffectiveErrors}
	r.expect("phy_errors", "phy_effective", values{})

	r.pages[bitErrors] = busyLink
	r.expect("phy_errors", "phy_effective", values{"phy_effective_errors": 70})
}

func TestRetries(t *testing.T) {
	r := newRig(t, 4)
	counts := fields{
		"plr_rcv_codes": 1 << 40, "plr_rcv_code_err": 2, "plr_rcv_uncorrectable_code": 3,
		"plr_xmit_codes": 1 << 41, "plr_xmit_retry_codes": 5, "plr_xmit_retry_events": 6,
	}
	r.pages[retries] = counts.with(fields{"plr_sync_events": 7})
	r.expect("phy_retries", "", values(counts))
}

func TestHistogramHasTheBinsThatTheDeviceNames(t *testing.T) {
	r := newRig(t, 4)
	r.pages[histogram] = fields{"hist[0]": 1 << 50, "hist[1]": 900, "hist[2]": 8, "hist[3]": 1, "hist[4]": 77}
	r.pages[bins] = fields{
		"num_of_bins":          4,
		"bin_range[1].low_val": 1, "bin_range[1].high_val": 1,
		"bin_range[2].low_val": 2, "bin_range[2].high_val": 3,
		"bin_range[3].low_val": 4, "bin_range[3].high_val": 33,
	}
	r.expect("phy_histogram", "", values{
		"fec_bins": "0 1 2-3 4-33",
		"fec_bin0": 1 << 50, "fec_bin1": 900, "fec_bin2": 8, "fec_bin3": 1,
	})

	r.pages[bins] = fields{"num_of_bins": 0}
	r.expect("phy_histogram", "", values{})
}

func TestLink(t *testing.T) {
	const sdr, edr, hdr, ndr = 1 << 0, 1 << 5, 1 << 6, 1 << 7
	r := newRig(t, 4)
	r.pages[operation] = fields{
		"phy_mngr_fsm_state": 3, "ib_phy_fsm_state": 9,
		"fec_mode_active": 12, "fec_mode_request": 7,
		"cable_link_speed_cap": sdr | edr | hdr, "phy_manager_link_proto_enabled": ndr, "link_speed_active": edr,
	}
	r.pages[linkStatus] = fields{"monitor_opcode": 1030, "status_message": "Module is shut down\x00left over"}
	r.pages[linkDown] = fields{
		"down_intent": 1, "down_blame": 2,
		"local_reason_opcode": 23, "remote_reason_opcode": 37, "e2e_reason_opcode": 137,
	}
	r.expect("phy_link", "", values{
		"link_phy_state": 3, "link_fec": 12, "cable_speed": "HDR",
		"link_status": 1030, "link_status_text": "Module is shut down",
		"link_down_blame": 2, "link_down_reason": 23, "link_down_remote_reason": 37,
	})

	// Older firmware lacks the page of the last link-down, which costs nothing else.
	r.refusals[linkDown] = badParameter
	r.expect("phy_link", "link_down", values{})
	r.expect("phy_link", "link_fec", values{"link_fec": 12})
}

func TestNode(t *testing.T) {
	r := newRig(t, 4)
	r.pages[generalInfo] = fields{
		"fw_major": 28, "fw_minor": 40, "fw_sub_minor": 302, "psid": "MT_0000000838",
		"uptime": 1 << 31, "capability_mask_0": hasRegisters,
	}
	r.pages[chipHeat] = fields{"temperature": 499, "max_temperature": 640}
	r.expect("phy_node", "", values{"node_firmware": "28.40.0302", "node_psid": "MT_0000000838", "node_temperature": 62.375})
	r.expect("phy_uptime", "", values{"node_uptime": 2147483648.0})

	r.pages[chipHeat] = fields{"temperature": -20}
	r.expect("phy_node", "node_temperature", values{"node_temperature": -2.5})
}

func TestWhatANodeLeavesAtZeroIsAbsent(t *testing.T) {
	r := newRig(t, 4)
	r.pages[generalInfo] = fields{"capability_mask_0": hasRegisters}
	r.pages[chipHeat] = fields{}
	r.expect("phy_node", "", values{})
	r.expect("phy_uptime", "", values{})
}
