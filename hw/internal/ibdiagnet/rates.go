package ibdiagnet

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/hw/internal/collect/nvidia"
	"github.com/ibtally/ibtally/hw/sitefile"
)

// usualHeading is ibdiagnet 2.10's, for a file that has lost its own.
const usualHeading = "Ty : # : #IB : GUID : LID : Sta : PhysSta : LWA : LSA : Conn LID (#) : FEC mode : RTR : " +
	"Raw BER : Effective BER : Symbol BER : Symbol Err : Effective Err : Node Desc"

// rateHeadings lies beside rateNames.
var rateHeadings = []string{"raw ber", "effective ber", "symbol ber"}

// readRates reads .net_dump_ext.
func (p physical) readRates(text string) {
	heading := splitColumns(strings.ToLower(usualHeading))
	for _, line := range sitefile.Lines(text) {
		if cells := splitColumns(strings.ToLower(line)); slices.Contains(cells, "guid") {
			heading = cells
		} else {
			p.readRateRow(heading, cells)
		}
	}
}

func (p physical) readRateRow(heading, cells []string) {
	cell := func(name string, shift int) string {
		if i := slices.Index(heading, name); i >= 0 && i+shift < len(cells) {
			return cells[i+shift]
		}
		return ""
	}
	e := p.entryAt(cell("guid", 0), cell("#ib", 0))
	if e == nil {
		return
	}

	// A peer's name can hold the separator, and pushes the rates along as far as it does the node's own name.
	shift := 0
	if strings.HasPrefix(cells[len(cells)-1], `"`) {
		shift = max(len(cells)-len(heading), 0)
	}
	rates := nvidia.PHYErrors.NewValues()
	for i, name := range rateNames {
		if rate, known := parseRate(cell(rateHeadings[i], shift)); known {
			rates.Gauge(name, rate)
		}
	}
	dumpSets().Fill(e, rates)
}

// splitColumns splits a line at each colon that stands alone, outside quotes. A blank cell keeps its place.
func splitColumns(line string) (cells []string) {
	isGap := func(i int) bool { return i < 0 || i >= len(line) || line[i] == ' ' || line[i] == '\t' }
	start, isQuoted := 0, false
	for i := range len(line) {
		switch {
		case line[i] == '"':
			isQuoted = !isQuoted
		case line[i] == ':' && !isQuoted && isGap(i-1) && isGap(i+1):
			cells = append(cells, strings.TrimSpace(line[start:i]))
			start = i + 1
		}
	}
	return append(cells, strings.TrimSpace(line[start:]))
}

// parseRate reads a bit error rate. A device says 1.5e-254 if it has seen no error, and 0 if it does not measure.
func parseRate(cell string) (rate float64, known bool) {
	const noErrors = 1e-200
	rate, err := strconv.ParseFloat(cell, 64)
	known = err == nil && rate > 0 && rate <= 1
	if rate < noErrors {
		rate = 0
	}
	return rate, known
}
