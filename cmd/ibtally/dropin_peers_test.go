//go:build peers

package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/ibtally/ibtally/hw/attr"
)

// The switches are LIDs 1 (enhanced port 0), 2 and 3. ibsim and simulate both keep the LIDs of a file.
const smallFabric = `
vendid=0x2c9
devid=0x101b
sysimgguid=0xb8cef60300a00010
caguid=0xb8cef60300a00010
Ca	1 "H-b8cef60300a00010"		# "admin mlx5_0"
[1](b8cef60300a00011) 	"S-fc6a1c0300b00010"[1]		# lid 10 lmc 0 "core" lid 1 4xHDR

vendid=0x2c9
devid=0xd2f0
sysimgguid=0xfc6a1c0300b00010
switchguid=0xfc6a1c0300b00010(fc6a1c0300b00010)
Switch	6 "S-fc6a1c0300b00010"		# "core" enhanced port 0 lid 1 lmc 0
[1]	"H-b8cef60300a00010"[1](b8cef60300a00011) 		# "admin mlx5_0" lid 10 4xHDR
[2]	"S-fc6a1c0300b00020"[1]		# "leaf A" lid 2 4xEDR
[3]	"S-0002c90300b00030"[1]		# "leafB" lid 3 4xFDR10
[5]	"R-b8cef60300a00040"[1](b8cef60300a00041) 		# "gateway" lid 14 4xQDR

vendid=0x2c9
devid=0xd2f0
sysimgguid=0xfc6a1c0300b00020
switchguid=0xfc6a1c0300b00020(fc6a1c0300b00020)
Switch	4 "S-fc6a1c0300b00020"		# "leaf A" base port 0 lid 2 lmc 0
[1]	"S-fc6a1c0300b00010"[2]		# "core" lid 1 4xEDR
[2]	"H-b8cef60300a00020"[1](b8cef60300a00021) 		# "dual mlx4_0" lid 11 1xSDR
[4]	"H-b8cef60300a00030"[1](b8cef60300a00031) 		# "gpu1 mlx5_0" lid 13 12xDDR

vendid=0x2c9
devid=0xc738
sysimgguid=0x2c90300b00030
switchguid=0x2c90300b00030(2c90300b00030)
Switch	4 "S-0002c90300b00030"		# "leafB" base port 0 lid 3 lmc 0
[1]	"S-fc6a1c0300b00010"[3]		# "core" lid 1 4xFDR10
[3]	"H-b8cef60300a00020"[2](b8cef60300a00022) 		# "dual mlx4_0" lid 12 4xFDR

vendid=0x2c9
devid=0x1003
sysimgguid=0xb8cef60300a00020
caguid=0xb8cef60300a00020
Ca	2 "H-b8cef60300a00020"		# "dual mlx4_0"
[1](b8cef60300a00021) 	"S-fc6a1c0300b00020"[2]		# lid 11 lmc 0 "leaf A" lid 2 1xSDR
[2](b8cef60300a00022) 	"S-0002c90300b00030"[3]		# lid 12 lmc 0 "leafB" lid 3 4xFDR

vendid=0x2c9
devid=0x101b
sysimgguid=0xb8cef60300a00030
caguid=0xb8cef60300a00030
Ca	1 "H-b8cef60300a00030"		# "gpu1 mlx5_0"
[1](b8cef60300a00031) 	"S-fc6a1c0300b00020"[4]		# lid 13 lmc 0 "leaf A" lid 2 12xDDR

vendid=0x2c9
devid=0x101b
sysimgguid=0xb8cef60300a00040
rtguid=0xb8cef60300a00040
Rt	1 "R-b8cef60300a00040"		# "gateway"
[1](b8cef60300a00041) 	"S-fc6a1c0300b00010"[5]		# lid 14 lmc 0 "core" lid 1 4xQDR

`

var smallPorts = []struct {
	id        string
	lid, port int
}{{"S-fc6a1c0300b00010", 1, 2}, {"S-fc6a1c0300b00010", 1, 3}, {"S-fc6a1c0300b00010", 1, 6}, {"S-fc6a1c0300b00020", 2, 1}, {"S-fc6a1c0300b00020", 2, 4},
	{"S-0002c90300b00030", 3, 3}, {"H-b8cef60300a00010", 10, 1}, {"H-b8cef60300a00020", 11, 1}, {"H-b8cef60300a00020", 12, 2},
	{"H-b8cef60300a00030", 13, 1}, {"R-b8cef60300a00040", 14, 1}}

// eachRandomCounter gives seeded values that include 0, all ones and, where they fit, values above 2^53.
func eachRandomCounter(visit func(port int, a *attr.Attribute, f *attr.Field, value uint64)) {
	random := rand.New(rand.NewPCG(3, 4))
	for port := range smallPorts {
		for _, a := range attr.All {
			for _, f := range a.Fields {
				if f.Counter {
					visit(port, a, f, []uint64{0, 0, f.Max(), random.Uint64N(100), random.Uint64(), random.Uint64() >> random.IntN(64)}[random.IntN(6)]&f.Max())
				}
			}
		}
	}
}

func smallSimulate(t *testing.T, more ...string) *simulator {
	scenario := fmt.Sprintf("sim.load(%q)\n", newSimulator(t).file("small.topo", smallFabric)) + `
		sim.model { node = "core", fec = true }
		sim.model { node = "leaf A", error_bits = 32 }
		sim.model { node = "leafB", error_bits = 32, all_ports = false, xmit_wait = false }
		sim.model { node = "dual", error_bits = 32, data_bits = 32 }
		sim.node { name = "new mlx5_0" }
		sim.cable { from = "core/4", to = "new mlx5_0", rate = "4xNDR" }
		sim.degrade { port = "core/4", rate = "2xNDR" }
	`
	eachRandomCounter(func(port int, a *attr.Attribute, f *attr.Field, value uint64) {
		if a != attr.Narrow {
			scenario += fmt.Sprintf("sim.set_counters { port = '%d/%d', counters = { %s = '%d' } }\n", smallPorts[port].lid, smallPorts[port].port, f.Name, value)
		}
	})
	return startSimulate(t, scenario+strings.Join(more, "\n"))
}

func inIbsim(a *attr.Attribute) bool { return a.ID == 0x12 || a.ID >= 0x15 && a.ID <= 0x1d }

func (s *simulator) randomize() {
	eachRandomCounter(func(port int, a *attr.Attribute, f *attr.Field, value uint64) {
		// ibsim's sum of discards stops at 255, which would hide ports from the real tool.
		if name := strings.Replace(f.Name, "PortMalformedPktErrors", "PortMalformedPacketErrors", 1); inIbsim(a) && f.Needs&(attr.ExtendedErrors|attr.QP1Dropped) == 0 {
			s.tell(`PerformanceSet "%s"[%d] %s.%s=%d`, smallPorts[port].id, smallPorts[port].port, a.Name, name, value)
		}
	})
}

// rule takes one deliberate difference out of both outputs.
type rule struct{ pattern, replacement string }

var (
	// libibmad reads QP1Dropped from VL15Dropped's place.
	qp1Dropped = rule{`(?m)^(QP1Dropped:\.+)\d+\n(VL15)`, "$1\n$2"}
	// ibqueryerrors counts an enhanced port 0 only on a switch that has errors.
	portsChecked = rule{`[1-9]\d* ports checked`, "N ports checked"}
	// With --counters, ibqueryerrors labels an adapter's port with the node's GUID.
	adapterGUID = rule{`(GUID 0xb8cef60300a0\w{3})\w port`, "$1 port"}
	// ibqueryerrors swaps the names of the two sets of details, and loses the last two.
	detailNames = rule{` \[Port(LocalPhysical|MalformedPkt|BufferOverrun|DLIDMapping|VLMapping|Looping|Inactive|NeighborMTU|SwLifetimeLimit|SwHOQLifetimeLimit)\w+ == \d+\]`, ""}
	// ibnetdiscover shows a rate for a port that is down.
	downRate = rule{`(?m)^(SW +\d+ +\d+ 0x\w+) \S+ \S+( +'.*')$`, "$1$2"}
	// On ibsim the MADs themselves move the traffic counters.
	traffic = []rule{{`(?m)^(Port(?:Xmit|Rcv)(?:Data|Pkts):\.+)\d+`, "$1"}, {` \[Port(Xmit|Rcv)(Data|Pkts) == \d+ \(.*?\)\]`, ""}}

	didCheck = regexp.MustCompile(`(?m)^PortSelect:|^## +[1-9]\d* ports checked|0x[0-9a-f]{12}`)
)

// bothTools runs a command line with the real tool, or with our stand-in for it.
type bothTools interface {
	real(words ...string) outcome
	ours(words ...string) outcome
}

func compare(t *testing.T, s bothTools, line string, rules ...rule) {
	t.Helper()
	words := strings.Fields(line)
	want, got := s.real(words...), s.ours(words...)
	if !didCheck.MatchString(want.stdout) || strings.Contains(want.stdout, " 0 ports checked") {
		t.Errorf("%s: the real tool checked nothing:\n%s%s", line, want.stdout, want.stderr)
		return
	}
	for _, r := range rules {
		pattern := regexp.MustCompile(r.pattern)
		want.stdout, got.stdout = pattern.ReplaceAllString(want.stdout, r.replacement), pattern.ReplaceAllString(got.stdout, r.replacement)
	}
	if diff := cmp.Diff(strings.Split(unordered(want.stdout), "\n"), strings.Split(unordered(got.stdout), "\n")); diff != "" || got.status != want.status {
		t.Errorf("%s: status %d, the real tool's %d (-real +ours):\n%s%.300s", line, got.status, want.status, diff, got.stderr)
	}
}

func compareAll(t *testing.T, s *simulator, common ...rule) {
	each := func(tool, lines string, rules ...rule) {
		for args := range strings.SplitSeq(lines, "|") {
			compare(t, s, tool+" "+args, append(rules, common...)...)
		}
	}
	s.file("thresholds", "# site limits\nSymbolErrorCounter=10\nPortXmitWait=1000\n\nVL15Dropped=5\n")
	s.file("names", "# names\n0xfc6a1c0300b00010 \"the core\"\n0x0002c90300b00030 unquoted\n")
	s.file("ibdiag.conf", "# site\ntimeout=2000\nMLX_EPI=false\n")
	each("perfquery", "|1 2|1|2 1|3 3|12 2|1 1-3|1 2,3,6|-l 1 2,3|-a 1|-a 2|-a -l 1|-al 2|-l 1 255|1 255|-a 1 2-3|-a 1 2,6|-l 1 2|0x1 02|-L 1 2"+
		"|-G 0xfc6a1c0300b00020 4|--Guid 0xb8cef60300a00022 2|-s 10 -G 0xfc6a1c0300b00020 1|-C ibsim0 -P 1 -t 2000 -y 0 -e -v 1 2|-z ibdiag.conf 1 2|1 2 --extended"+
		"|-x 1 2|-x 2 4|-x 13 1|-x 3 3|-xa 1|-x -a -l 2|-x -a 2 1,4|-D 1 2|-E 1 2|-E -D -x 2 1|--oprcvcounters 1 2|--flowctl 1 2|--vloppackets 1 2|--vlopdata 1 2"+
		"|--vlxmitflowctlerrors 1 2|--vlxmitcounters 13 1", qp1Dropped)
	each("ibqueryerrors", "|--switch|--ca|--router|--ca --router|-c|-s SymbolErrorCounter,PortXmitWait|--suppress VL15Dropped -c|--skip-sl|-R|-o 4|--data|-r"+
		"|--threshold-file thresholds|--node-name-map names -r|-D 0,1|-D 0,1,2|--Direct 0,1,2,4|-D 0,1 -r|-G 0xb8cef60300a00031|-S 0xb8cef60300a00031 --data", portsChecked)
	each("ibqueryerrors", "--details", portsChecked, detailNames)
	each("ibqueryerrors", "--counters|--counters --switch|--counters -D 0,1|--counters -r", adapterGUID)
	each("ibnetdiscover", "|-l|-H|-S|-R|-H -S|-f|-g|-o 1|-z ibdiag.conf|--node-name-map names|-l --node-name-map names")
	each("ibnetdiscover", "-p|-p -l", downRate)

	// Each tool reads the other's cache.
	for _, written := range []outcome{s.real("ibnetdiscover", "--cache", "theirs"), s.ours("ibnetdiscover", "--cache", "ours", "ours.txt")} {
		if written.status != 0 {
			t.Fatalf("writing a cache: %+v", written)
		}
	}
	each("ibnetdiscover", "--load-cache theirs|--load-cache ours|--load-cache ours -l")
	each("ibqueryerrors", "--load-cache theirs|--load-cache ours|--load-cache theirs -G 0xfc6a1c0300b00020", portsChecked)
	if cached, text := s.ours("ibqueryerrors", "--load-cache", "theirs"), s.ours("ibqueryerrors", "--load-cache", "ours.txt"); unordered(cached.stdout) != unordered(text.stdout) {
		t.Errorf("a topology's text and its cache give different sweeps:\n%s", cmp.Diff(cached.stdout, text.stdout))
	}
}

func TestPeerDropInsOnIbsim(t *testing.T) {
	t.Parallel()
	s := startIbsim(t, smallFabric)
	s.randomize()
	compareAll(t, s, traffic...)
}

func TestPeerDropInsOnSimulate(t *testing.T) {
	t.Parallel()
	s := smallSimulate(t)
	compareAll(t, smallSimulate(t, "sim.model { error_bits = 32 }"))
	compareAll(t, s)
	for args := range strings.SplitSeq("-X 1 2|-S 2 1|--xmtsl 13 1|--rcvsl 1 3|-X -S 1 2|-T 1 2|-T 1 3|--swportvlcong 1 2|--rcvcc 1 2|--slrcvfecn 1 2|--slrcvbecn 1 2"+
		"|--xmitcc 1 2|--vlxmittimecc 1 2|-c 1 2|-a 3|-x -a 3|-T 2 2|14 1", "|") {
		compare(t, s, "perfquery "+args, qp1Dropped, rule{`(?s)(FECUncorrectableBlockCtrLane7).*`, "$1"}) // perfquery's buffer can end there
	}
	compare(t, s, "ibqueryerrors -G 0xfc6a1c0300b00020 -r", portsChecked)

	// --details must give each value the name that perfquery does.
	details := s.ours("ibqueryerrors", "--details", "-D", "0,1,2,4").stdout
	for _, row := range regexp.MustCompile(`(?m)^(Port\w+s):\.+([1-9]\d*)$`).FindAllStringSubmatch(s.real("perfquery", "-E", "13", "1").stdout+s.real("perfquery", "-D", "13", "1").stdout, -1) {
		parent := map[bool]string{true: "[PortXmitDiscards ", false: "[PortRcvErrors "}[strings.HasSuffix(row[1], "Discards")]
		if item := "[" + row[1] + " == " + row[2] + "]"; strings.Contains(details, parent) && !strings.Contains(details, item) {
			t.Errorf("--details lacks %s:\n%s", item, details)
		}
	}
}

const dumpCounters = `
for _, port in ipairs(fabric.discover():ports()) do
  for _, attribute in ipairs(pma.attributes()) do
    if not attribute:match("Class") and not attribute:match("Samples") and (arg[1] == "all" or attribute:match("Details") or attribute:match("^PortCounters")) then
      local sample, err = pma.query(port, attribute)
      if sample then io.write(sample:format(port.label .. " " .. attribute .. " {name} {value}\n")) else err:dismiss() end
    end
  end
end`

// Resets must leave the same counters behind, and must have changed some.
func TestPeerResetsLeaveTheSameCounters(t *testing.T) {
	t.Parallel()
	shared := "perfquery -r 1 2|perfquery -R 2 1|perfquery -R 1 2 0x0009|perfquery -R 1 2 0x10002|perfquery -R -a 1|perfquery -r -a -l 2|perfquery -r 1 2,3|perfquery -R -a 1 2-3" +
		"|perfquery -R|perfquery -R -D 1 2|perfquery -r -E 2 1|ibqueryerrors -k|ibqueryerrors -k --details|ibqueryerrors -k -c --switch|ibqueryerrors -k -D 0,1,2|ibqueryerrors -kK --ca"
	check := func(t *testing.T, line, scope string, fresh func() *simulator, ignored *regexp.Regexp) {
		var dumps [3]string
		for i, tool := range []func([]string) []string{nil, realTool, ourTool} {
			s := fresh()
			if tool != nil {
				if got := s.run(tool(strings.Fields(line))); got.status > 1 {
					t.Errorf("%s: %+v", line, got)
				}
			}
			dumps[i] = ignored.ReplaceAllString(s.ours("ibtally", "-e", dumpCounters, scope).stdout, "")
		}
		if dumps[0] == dumps[1] {
			t.Errorf("%s: the real tool reset nothing", line)
		} else if diff := cmp.Diff(strings.Split(dumps[1], "\n"), strings.Split(dumps[2], "\n")); diff != "" {
			t.Errorf("%s (-real +ours):\n%s", line, diff)
		}
	}
	s := startIbsim(t, smallFabric)
	for line := range strings.SplitSeq(shared, "|") {
		check(t, line, "some", func() *simulator { s.randomize(); return s }, regexp.MustCompile(`(?m)^.*Port(Xmit|Rcv)(Data|Pkts) .*\n`))
	}
	for line := range strings.SplitSeq(shared+"|ibqueryerrors -K|ibqueryerrors -K --counters|perfquery -r -x 1 2|perfquery -R -x 2 1 0x3|perfquery -r -X 1 2|perfquery -R -S 1 2"+
		"|perfquery -R -X 1 2 0x00f0|perfquery -r -T 1 2|perfquery -R -T 1 3|perfquery -R --vlxmitcounters 1 2|perfquery -R --slrcvfecn 1 2|perfquery -R -a 3", "|") {
		t.Run(line, func(t *testing.T) {
			check(t, line, "all", func() *simulator { return smallSimulate(t) }, regexp.MustCompile(`^$`))
		})
	}
}
