package nvidia

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/reading"
)

// generalInfo is what a node says about itself.
type generalInfo struct {
	firmware, psid string
	uptime         uint64
	capabilities   uint64
}

const (
	hasRegisters       = 1 << 20
	hasEffectiveErrors = 1 << 34
)

func decodeGeneralInfo(data []byte) generalInfo {
	version := field{544, 32}
	return generalInfo{
		firmware:     FirmwareVersion(version.get(data), version.nth(1, 32).get(data), version.nth(2, 32).get(data)),
		psid:         field{384, 128}.text(data),
		uptime:       field{224, 32}.get(data),
		capabilities: field{1024, 32}.get(data) | field{1056, 32}.get(data)<<32,
	}
}

// FirmwareVersion writes a version as NVIDIA's tools do, or gives "" if there is none.
func FirmwareVersion(major, minor, build uint64) string {
	if major|minor|build == 0 {
		return ""
	}
	return fmt.Sprintf("%d.%d.%04d", major, minor, build)
}

// BER gives a bit error rate that a device has written as a digit and a negative power of ten.
func BER(digit, magnitude uint64) (rate float64, known bool) {
	const noErrors = 255
	switch {
	case magnitude == noErrors:
		return 0, true
	case digit == 0:
		return 0, false
	}
	rate, err := strconv.ParseFloat(fmt.Sprintf("%de-%d", digit, magnitude), 64)
	return rate, err == nil && rate <= 1
}

// laneNames gives a field's name for each lane.
func laneNames(stem string) (names [PHYLanes]string) {
	for lane := range names {
		names[lane] = fmt.Sprint(stem, "_lane", lane)
	}
	return names
}

var rawErrorNames = laneNames("phy_raw_errors")

// counterAt gives the nth of the 64-bit counters with which a group of PPCNT starts.
func counterAt(data []byte, n int) uint64 { return field{64, 64}.nth(n, 64).get(data) }

func decodeErrors(values *reading.Values, data []byte, lanes int, info generalInfo) {
	values.Count(counter.PHYClock, counterAt(data, 0))
	values.Count(counter.ReceivedBits, counterAt(data, 1))
	values.Count("phy_symbol_errors", counterAt(data, 2))
	values.Count("phy_corrected_bits", counterAt(data, 3))
	for lane := range min(lanes, PHYLanes) {
		values.Count(rawErrorNames[lane], counterAt(data, 4+lane))
	}
	// Without the capability, 0 is no count.
	if effective := (field{1056, 64}).get(data); effective != 0 || info.capabilities&hasEffectiveErrors != 0 {
		values.Count("phy_effective_errors", effective)
	}
	for i, name := range []string{"raw_ber", "effective_ber", "symbol_ber"} {
		digit, magnitude := field{860, 4}.nth(i, 32), field{848, 8}.nth(i, 32)
		if rate, known := BER(digit.get(data), magnitude.get(data)); known {
			values.Gauge(name, rate)
		}
	}
}

func decodeRetries(values *reading.Values, data []byte) {
	for i, info := range PHYRetries.Fields() {
		values.Count(info.Name, counterAt(data, i))
	}
}

// decodeBins gives the numbers of bad symbols that each bin of the histogram stands for.
func decodeBins(data []byte) (bins []string) {
	count := min(int(field{40, 8}.get(data)), PHYBins)
	for bin := range count {
		low, high := field{154, 6}.nth(bin, 32).get(data), field{138, 6}.nth(bin, 32).get(data)
		if high > low {
			bins = append(bins, fmt.Sprint(low, "-", high))
		} else {
			bins = append(bins, fmt.Sprint(low))
		}
	}
	return bins
}

func decodeHistogram(values *reading.Values, data []byte, bins []string) {
	for bin := range bins {
		values.Count(fmt.Sprint("fec_bin", bin), counterAt(data, bin))
	}
	values.Text("fec_bins", strings.Join(bins, " "))
}

var speedOfBit = []string{"SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR"}

func decodeOperation(values *reading.Values, data []byte) {
	values.Count("link_fec", field{288, 16}.get(data))
	values.Count("link_phy_state", field{96, 8}.get(data))
	if fastest := bits.Len64(field{208, 16}.get(data)) - 1; fastest >= 0 && fastest < len(speedOfBit) {
		values.Text("cable_speed", speedOfBit[fastest])
	}
}

func decodeStatus(values *reading.Values, data []byte) {
	values.Count("link_status", field{112, 16}.get(data))
	values.Text("link_status_text", field{160, 1888}.text(data))
}

func decodeLinkDown(values *reading.Values, data []byte) {
	values.Count("link_down_reason", field{120, 8}.get(data))
	values.Count("link_down_remote_reason", field{152, 8}.get(data))
	values.Count("link_down_blame", field{92, 4}.get(data))
}

func decodeChipHeat(values *reading.Values, data []byte) {
	if eighths := (field{48, 16}).signed(data); eighths != 0 {
		values.Gauge("node_temperature", eighths/8)
	}
}

func decodePortNumber(data []byte) uint64 { return field{22, 10}.get(data) }

// hundredths drops the digits that no sensor has.
func hundredths(value float64) float64 { return math.Round(value*100) / 100 }
