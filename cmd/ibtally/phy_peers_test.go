//go:build peers

package main

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const phyFabric = `
	sim.node { name = "whole", type = "switch", ports = 64 }
	sim.node { name = "split", type = "switch", ports = 128 }
	sim.node { name = "a mlx5_0" }
	sim.node { name = "b mlx5_0" }
	sim.cable { from = "whole/6", to = "a mlx5_0", rate = "4xNDR" }
	sim.cable { from = "whole/1", to = "split/1", rate = "2xNDR" }
	sim.cable { from = "split/8", to = "b mlx5_0", rate = "2xNDR" }
	sim.dim_lane { port = "whole/6", lane = 2 }
	sim.dim_lane { port = "split/8", lane = 1, db = 5, cause = "laser" }
`

// phyPort is a port as we and NVIDIA's tools name it.
type phyPort struct{ address, device, label, local string }

var phyPorts = []phyPort{{"whole/6", "lid-1", "3/2", "117"}, {"split/8", "lid-2", "2/2/2", "121"}, {"a mlx5_0", "lid-3", "1", "1"}}

// randomPage is a page that gets random bytes, with mstreg's name for each of our fields.
type randomPage struct {
	register, page int
	fields         map[string]string
}

func sameNames(names ...string) map[string]string {
	fields := map[string]string{}
	for _, name := range names {
		fields[name] = name
	}
	return fields
}

func randomPages() []randomPage {
	histogram := map[string]string{}
	for bin := range 16 {
		histogram[fmt.Sprint("fec_bin", bin)] = fmt.Sprintf("hist[%d]", bin)
	}
	return []randomPage{
		{0x5008, 0x16, sameNames("time_since_last_clear", "phy_received_bits", "phy_symbol_errors", "phy_corrected_bits",
			"phy_raw_errors_lane0", "phy_raw_errors_lane1", "phy_effective_errors")},
		{0x5008, 0x22, sameNames("plr_rcv_codes", "plr_rcv_code_err", "plr_rcv_uncorrectable_code", "plr_xmit_codes",
			"plr_xmit_retry_codes", "plr_xmit_retry_events")},
		{0x5008, 0x23, histogram},
		{0x5031, 0, map[string]string{"link_fec": "fec_mode_active", "link_phy_state": "phy_mngr_fsm_state"}},
		{0x5031, 1, map[string]string{"link_status": "monitor_opcode"}},
		{0x5031, 6, map[string]string{"link_down_reason": "local_reason_opcode", "link_down_remote_reason": "remote_reason_opcode",
			"link_down_blame": "down_blame"}},
	}
}

// ourPHY gives every field of a port, as text with all its digits.
func (s *simulator) ourPHY(port phyPort) map[string]string {
	const code = `local s, fields = assert(phy.read(%q)), {}
		for _, set in ipairs { "errors", "histogram", "retries", "link", "module", "node" } do
		  for _, name in ipairs(phy.fields(set)) do
		    local is_count = name:match("^phy_") or name:match("^plr_") or name:match("^fec_bin%%d") or name:match("^time")
		    fields[name] = s:state(name) ~= "absent" and (is_count and s:exact(name) or tostring(s[name])) or nil
		  end
		end
		print(json.encode(fields))`
	got := s.ours("ibtally", "-e", fmt.Sprintf(code, port.address))
	var fields map[string]string
	if err := json.Unmarshal([]byte(got.stdout), &fields); err != nil {
		s.t.Fatalf("%v: %+v", err, got)
	}
	return fields
}

var mstregLine = regexp.MustCompile(`(?m)^(\S+)\s+\| 0x([0-9a-f]+)$`)

// mstreg gives a page's fields. It prints a counter in two halves.
func (s *simulator) mstreg(port phyPort, page randomPage) func(name string) uint64 {
	name, indexes := "PPCNT", "swid=0,prio_tc=0,grp_profile=0,lp_gl=0,grp=%d"
	if page.register == 0x5031 {
		name, indexes = "PDDR", "module_ind_type=0,group_opcode=0,page_select=%d"
	}
	indexes = fmt.Sprintf(indexes+",port_type=0,lp_msb=0,pnat=0,plane_ind=0,local_port=%s", page.page, port.local)
	got := s.real("mstreg", "-d", port.device, "--reg_name", name, "--get", "--indexes", indexes)
	values := map[string]uint64{}
	for _, match := range mstregLine.FindAllStringSubmatch(got.stdout, -1) {
		if _, twice := values[match[1]]; !twice {
			values[match[1]], _ = strconv.ParseUint(match[2], 16, 64)
		}
	}
	return func(field string) uint64 {
		for _, halves := range [][2]string{{"_high", "_low"}, {"_hi", "_lo"}} {
			if high, found := values[field+halves[0]]; found {
				return high<<32 | values[field+halves[1]]
			}
		}
		value, found := values[field]
		if !found {
			s.t.Errorf("mstreg has no %s in:\n%.300s%s", field, got.stdout, got.stderr)
		}
		return value
	}
}

func withRandomPages(seed uint64) string {
	random, scenario := rand.New(rand.NewPCG(seed, 0)), phyFabric
	for _, port := range phyPorts {
		for _, page := range randomPages() {
			body := make([]byte, 248)
			for i := range body {
				body[i] = byte(random.Uint32())
			}
			if page.register == 0x5008 {
				for i := 0; i < len(body); i += 4 {
					body[i] &= 0x7f // a count near 2^64 is impossible
				}
			}
			const line = "sim.set_register { port = %q, register = %d, page = %d, hex = %q }\n"
			scenario += fmt.Sprintf(line, port.address, page.register, page.page, hex.EncodeToString(body))
		}
	}
	return scenario
}

func TestPeerMstregDecodesRandomPagesAsWeDo(t *testing.T) {
	t.Parallel()
	s := startSimulate(t, withRandomPages(16))
	for _, port := range phyPorts {
		ours := s.ourPHY(port)
		for _, page := range randomPages() {
			theirs := s.mstreg(port, page)
			for field, name := range page.fields {
				if want := fmt.Sprint(theirs(name)); ours[field] != want {
					t.Errorf("%s: %s is %q, and %s by mstreg", port.address, field, ours[field], want)
				}
			}
		}
	}
}

var (
	colours     = regexp.MustCompile("\x1b\\[\\d+m")
	mstlinkLine = regexp.MustCompile(`(?m)^(\S.*?)\s+: (.*)$`)
	numbers     = regexp.MustCompile(`-?\d+(\.\d+)?(E-\d+)?`)
)

func mstlinkWords(port phyPort, more ...string) []string {
	return slices.Concat([]string{"mstlink", "-d", port.device, "-p", port.label}, more)
}

func lanesOf(stem string, ours map[string]string) (fields []string) {
	for lane := 0; ours[fmt.Sprint(stem, "_lane", lane)] != ""; lane++ {
		fields = append(fields, fmt.Sprint(stem, "_lane", lane))
	}
	return fields
}

func TestPeerMstlinkPrintsWhatWeRead(t *testing.T) {
	t.Parallel()
	// The counters stand still, at random values.
	random, scenario := rand.New(rand.NewPCG(17, 0)), phyFabric
	for _, port := range phyPorts {
		body := make([]byte, 248)
		for i := range body {
			body[i] = byte(1 + random.IntN(9))
		}
		scenario += fmt.Sprintf("sim.set_register { port = %q, register = 0x5008, page = 0x16, hex = %q }\n", port.address, hex.EncodeToString(body))
	}
	s := startSimulate(t, scenario)

	for _, port := range phyPorts {
		ours, theirs := s.ourPHY(port), map[string]string{}
		text := colours.ReplaceAllString(s.real(mstlinkWords(port, "-m", "-c")...).stdout, "")
		for _, match := range mstlinkLine.FindAllStringSubmatch(text, -1) {
			theirs[match[1]] = match[2]
		}
		for field, title := range map[string]string{
			"module_vendor": "Vendor Name", "module_part": "Vendor Part Number", "module_serial": "Vendor Serial Number",
			"module_revision": "Rev", "module_firmware": "FW Version", "module_form": "Identifier", "node_firmware": "Firmware Version",
			"phy_symbol_errors": "Symbol Errors", "phy_effective_errors": "Effective Physical Errors", "link_status": "Status Opcode",
		} {
			if ours[field] == "" || ours[field] != theirs[title] {
				t.Errorf("%s: %s is %q, and %q by mstlink", port.address, field, ours[field], theirs[title])
			}
		}

		withLimits := func(stem string) []string { return append(lanesOf(stem, ours), stem+"_low", stem+"_high") }
		for title, want := range map[string]struct {
			fields           []string
			scale, tolerance float64
		}{
			"Temperature [C]":              {[]string{"module_temperature", "module_temperature_low", "module_temperature_high"}, 1, 1},
			"Voltage [mV]":                 {[]string{"module_voltage", "module_voltage_low", "module_voltage_high"}, 1000, 0.11},
			"Bias Current [mA]":            {withLimits("tx_bias"), 1, 0.001},
			"Rx Power Current [dBm]":       {withLimits("rx_power"), 1, 0.006},
			"Tx Power Current [dBm]":       {withLimits("tx_power"), 1, 0.006},
			"Raw Physical Errors Per Lane": {lanesOf("phy_raw_errors", ours), 1, 0},
			"Raw Physical BER":             {[]string{"raw_ber"}, 1, 0},
			"Effective Physical BER":       {[]string{"effective_ber"}, 1, 0},
			"Symbol BER":                   {[]string{"symbol_ber"}, 1, 0},
		} {
			printed := numbers.FindAllString(strings.ReplaceAll(theirs[title], "..", " "), -1)
			if len(printed) != len(want.fields) || len(printed) == 0 {
				t.Errorf("%s: mstlink has %s: %q, and we have %v", port.address, title, theirs[title], want.fields)
				continue
			}
			for i, field := range want.fields {
				own, err := strconv.ParseFloat(ours[field], 64)
				other, _ := strconv.ParseFloat(printed[i], 64)
				if err != nil || math.Abs(own*want.scale-other) > want.tolerance {
					t.Errorf("%s: %s is %q, and %s by mstlink", port.address, field, ours[field], printed[i])
				}
			}
		}
	}
}

// registerRequests runs a tool, and gives each of its requests for a register, from the class on and without the transaction.
func (s *simulator) registerRequests(words []string) (requests [][]byte) {
	const packetSize, madOffset = 288, 32
	s.relayed("-record mads", words)
	recorded, err := os.ReadFile(filepath.Join(s.dir, "mads"))
	if err != nil {
		s.t.Fatal(err)
	}
	for packet := range slices.Chunk(recorded, packetSize) {
		if m := packet[madOffset:]; m[1] == 0x0a && m[17] == 0x51 {
			requests = append(requests, slices.Concat(m[:4], m[16:]))
		}
	}
	return requests
}

func TestPeerOurRegisterRequestsEqualMstlinks(t *testing.T) {
	t.Parallel()
	s := startSimulate(t, phyFabric)
	for _, port := range phyPorts {
		theirs := slices.Concat(
			s.registerRequests(realTool(mstlinkWords(port, "-m", "-c"))),
			s.registerRequests(realTool(mstlinkWords(port, "--amber_collect", "amber.csv"))))
		code := fmt.Sprintf(`assert(phy.read(%q, { sets = { "errors", "histogram", "retries", "link", "module" } }))`, port.address)
		ours := s.registerRequests(ourTool([]string{"ibtally", "-e", code}))
		if len(ours) < 9 {
			t.Errorf("%s: only %d requests", port.address, len(ours))
		}
		for _, request := range ours {
			// After a short register, mstlink's requests hold stray memory.
			length := len(request)
			if register := request[10:12]; register[1] != 0x08 && register[1] != 0x31 {
				length = 4 + 20 + 8
			}
			if !slices.ContainsFunc(theirs, func(other []byte) bool { return bytes.Equal(other[:length], request[:length]) }) {
				t.Errorf("%s: mstlink never sends %x", port.address, bytes.TrimRight(request, "\x00"))
			}
		}
	}
}

func TestPeerAskingIbsimForPHYDataSparesOpenSM(t *testing.T) {
	t.Parallel()
	s := startIbsim(t, fatTree(t, 4))
	expect(t, s.ours("ibtally", "health", "--window", "100ms", "--all"), 0, "none has PHY")
	expect(t, s.real("ibqueryerrors"), 0, "96 ports checked")
}

// BenchmarkCablesAgainstMstlink reads 12,000 ports with cables, and some of them one by one with mstlink.
func BenchmarkCablesAgainstMstlink(b *testing.B) {
	const latency, ports, sampled = "-service 200us", 12000, 20
	s := startSimulate(b, "sim.fat_tree { "+smallTree+" }\nsim.traffic { age = '30d' }")
	lid := strings.TrimSpace(s.ours("ibtally", "-e", `print(fabric.locate("leaf07").lid)`).stdout)
	theirs := 0.0
	for port := range sampled {
		got, report := s.relayed(latency, realTool([]string{"mstlink", "-d", "lid-" + lid, "-p", fmt.Sprint(port + 1), "-c"}))
		if !strings.Contains(got.stdout, "Raw Physical BER") {
			b.Fatalf("%+v", got)
		}
		theirs += report.Seconds
	}

	// This is all of the command: two discoveries, two readings and the window between them.
	got, report := s.relayed(latency, ourTool([]string{"ibtally", "cables", "--top", "1", "--window", "100ms"}))
	if !strings.Contains(got.stdout, "6000 cables") || strings.Contains(got.stdout, "no PHY") {
		b.Fatalf("%+v", got)
	}
	later := s.ours("ibtally", "-e", `local ports, sets = fabric.discover():ports(), { "errors", "uptime" }
		phy.sweep(ports, { sets = sets })
		local before = fabric.stats().sent
		phy.sweep(ports, { sets = sets })
		io.write((fabric.stats().sent - before) / #ports)`)
	perPort, err := strconv.ParseFloat(later.stdout, 64)
	if err != nil {
		b.Fatalf("%+v", later)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(sampled/theirs, "mstlink-ports/s")
	b.ReportMetric(report.Seconds, "cables-s")
	b.ReportMetric(ports/report.Seconds/(sampled/theirs), "ratio")
	b.ReportMetric(float64(report.PeakRSSKiB)/1024, "MiB")
	b.ReportMetric(perPort, "later-MADs/port")
}
