//go:build peers

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	tracedHop = regexp.MustCompile(`(?m)^\[(\d+)\] -> \w+ port \{0x[0-9a-f]+\}\[(\d+)\] lid (\d+)-`)
	dumpLine  = regexp.MustCompile(`(?m)^Unicast lids .* guid (0x[0-9a-f]+) |^0x([0-9a-f]{4}) (\d{3}) `)
)

const (
	listHostLIDs = `for _, port in ipairs(fabric.discover():ports { type = "ca" }) do print(port.lid) end`
	printHops    = `for _, hop in ipairs(assert(routes.trace(%s, %s)).hops) do print(hop.number, hop.peer.number, hop.peer.lid) end`
	printTables  = `local found = fabric.discover()
		for node, exits in pairs(routes.of(found):tables(found:nodes { type = "switch" })) do
		  for lid = 1, #exits - 1 do
		    if exits:byte(lid + 1) ~= 255 then print(("%s %04x %03d"):format(node.guid, lid, exits:byte(lid + 1))) end
		  end
		end`
)

func (s *simulator) compareRoutes(seed uint64) {
	s.t.Helper()
	lids, random := strings.Fields(s.ours("ibtally", "-e", listHostLIDs).stdout), rand.New(rand.NewPCG(seed, 0))
	for range 12 {
		pair := random.Perm(len(lids))
		from, to := lids[pair[0]], lids[pair[1]]
		want := ""
		for _, hop := range tracedHop.FindAllStringSubmatch(s.real("ibtracert", from, to).stdout, -1) {
			want += strings.Join(hop[1:], "\t") + "\n"
		}
		if got := s.ours("ibtally", "-e", fmt.Sprintf(printHops, from, to)); want == "" || got.stdout != want {
			s.t.Errorf("from %s to %s ibtracert has\n%sand we have\n%+v", from, to, want, got)
		}
	}
}

func (s *simulator) compareTables() (entries []string) {
	s.t.Helper()
	guid := ""
	for _, match := range dumpLine.FindAllStringSubmatch(s.real("dump_fts", "-n").stdout, -1) {
		if match[1] != "" {
			guid = match[1]
		} else {
			entries = append(entries, guid+" "+match[2]+" "+match[3])
		}
	}
	ours := strings.Split(strings.TrimSpace(s.ours("ibtally", "-e", printTables).stdout), "\n")
	slices.Sort(entries)
	slices.Sort(ours)
	if len(entries) < 100 || !slices.Equal(entries, ours) {
		s.t.Errorf("dump_fts has %d entries, and we have %d that are not the same", len(entries), len(ours))
	}
	return entries
}

func TestPeerRoutesOnOpenSM(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"minhop", "ftree"} {
		t.Run(engine, func(t *testing.T) {
			s := startIbsim(t, fatTree(t, 6), "-R", engine)
			if !strings.Contains(s.managerLog, engine+" tables configured") {
				t.Fatalf("OpenSM did not use %s:\n%s", engine, s.managerLog)
			}
			s.compareRoutes(1)
			before := s.compareTables()

			guid := strings.TrimSpace(s.ours("ibtally", "-e", `print(fabric.locate("leaf05").guid)`).stdout)
			s.tell(`Unlink "S-%s"[4]`, guid[2:])
			stop(s.manager)
			s.startManager("-R", engine)
			s.compareRoutes(2)
			if slices.Equal(before, s.compareTables()) {
				t.Error("the tables did not change when a link failed")
			}
		})
	}
}

// Of three leaves on two spines, the outer two share no spine. Each spine has a management host.
const brokenTree = `sim.fat_tree { leaves = 3, spines = 2, hosts = 3, spare = 1 }
	for i = 1, 2 do sim.node { name = "ufm" .. i }; sim.cable { from = "spine0" .. i, to = "ufm" .. i } end
	sim.unplug { port = "leaf01/5" }
	sim.unplug { port = "leaf03/4" }`

func TestPeerRoutesThatUpDownLeavesOutAreNoFault(t *testing.T) {
	t.Parallel()
	scenario, roots := filepath.Join(t.TempDir(), "tree.lua"), filepath.Join(t.TempDir(), "roots")
	write := func(file, text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(scenario, brokenTree)
	write(roots, ibtally(t, "--fabric", scenario, "-e", `for i = 1, 2 do print(fabric.locate("spine0" .. i).guid) end`).stdout)
	topology := ibtally(t, "--fabric", scenario, "topology").stdout

	// OpenSM reaches every node from a host of the middle leaf.
	blocks := strings.Split(topology, "\n\n")
	middle := slices.IndexFunc(blocks, regexp.MustCompile(`(?m)^Ca.*# "gpu004`).MatchString)
	blocks[0], blocks[middle] = blocks[middle], blocks[0]
	s := startIbsim(t, strings.Join(blocks, "\n\n")+"\n", "-R", "updn", "-a", roots)
	expect(t, s.ours("ibtally", "-e", `local found = fabric.discover()
		local ways = routes.of(found)
		local function outcome(from, to) return ways:between(found:find(from), (found:find(to))).outcome end
		print(outcome("gpu001", "gpu009"), outcome("ufm1", "ufm2"), #ways:faults(found:ports()))`), 0, "dead-end\tdead-end\t0\n")
}

func TestPeerIbsimHasNoPHYDataAndWithholdsNone(t *testing.T) {
	t.Parallel()
	s := startIbsim(t, fatTree(t, 4))
	expect(t, s.ours("ibtally", "-e", `print(phy.sweep(fabric.discover():ports()):having("phy_errors"))`), 0, "0\n")
}

func TestPeerRoutesOnSimulate(t *testing.T) {
	t.Parallel()
	s := startSimulate(t, `sim.fat_tree { pods = 3, leaves = 3, spines = 3, hosts = 4 }; sim.unplug { port = "leaf02/5" }`)
	s.compareRoutes(3)
	s.compareTables()
}

func TestPeerJobsOfRealSlurm(t *testing.T) {
	t.Parallel()
	script, _ := filepath.Abs("testdata/slurm-jobs.sh")
	command := exec.Command(labTool("with-slurm"), "gpu[001-008]", script, binary())
	command.Env = []string{"PATH=/usr/local/bin:" + os.Getenv("PATH")}
	expect(t, finish(t, command), 0,
		"across leaves: bad-cable\n", "on one leaf: \n", "hurt: gpu[005-008] 1\n", "unknown job: 2\n", "no Slurm: 2 ", "squeue is not installed")
}

func TestPeerFinishedJobOfRealSlurm(t *testing.T) {
	t.Parallel()
	script, _ := filepath.Abs("testdata/slurm-finished.sh")
	command := exec.Command(labTool("with-slurm"), "gpu[001-003]", script, binary())
	command.Env = []string{"PATH=/usr/local/bin:" + os.Getenv("PATH"), "SLURM_ACCOUNTING=yes"}
	expect(t, finish(t, command), 0, "hosts: gpu[002-003]\n", "times: right\n",
		"events: 1\n", "struck: leaf01/2 <-> gpu002 mlx5_0/1\n", "unknown job: 2 ", "does not know it")
}

// BenchmarkRoutes reads the tables of 12,000 ports, one route, and the links between all 2,000 hosts.
func BenchmarkRoutes(b *testing.B) {
	const latency = "-service 200us"
	s := startIbsim(b, fatTree(b, 20))
	lua := func(code string) (outcome, relayReport) {
		got, report := s.relayed(latency, ourTool([]string{"ibtally", "-e", code}))
		if got.status != 0 {
			b.Fatalf("%+v", got)
		}
		return got, report
	}
	const readAll = `local found, count = fabric.discover(), 0
		for _ in pairs(routes.of(found):tables(found:nodes { type = "switch" }, { once = %v })) do count = count + 1 end
		assert(count == 500)`
	_, once := lua(fmt.Sprintf(readAll, true))
	_, twice := lua(fmt.Sprintf(readAll, false))
	dumped, theirs := s.relayed(latency, plainTool([]string{"dump_fts", "-n"}))
	if strings.Count(dumped.stdout, "Unicast lids") != 500 {
		b.Fatal(dumped.stderr)
	}

	lids := strings.Fields(s.ours("ibtally", "-e", listHostLIDs).stdout)
	_, one := s.relayed("", ourTool([]string{"ibtally", "route", lids[700], lids[1900]}))
	_, traced := s.relayed("", plainTool([]string{"ibtracert", lids[700], lids[1900]}))

	// The second question finds the tables read, and so times the search alone.
	_, plain := lua(`fabric.discover():ports()`)
	got, linked := lua(`local found = fabric.discover()
		local ways, hosts, start = routes.of(found), found:ports { type = "ca" }, clock.now()
		assert(#ways:links(hosts) == 4000)
		local middle = clock.now()
		ways:links(hosts)
		print(middle - start, clock.now() - middle)`)
	seconds := func(i int) float64 {
		value, _ := strconv.ParseFloat(strings.Fields(got.stdout)[i], 64)
		return value
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(theirs.Seconds, "dump_fts-s")
	b.ReportMetric(theirs.Seconds/once.Seconds, "ratio")
	b.ReportMetric(theirs.Seconds/twice.Seconds, "confirmed-ratio")
	b.ReportMetric(float64(one.SMP), "route-MADs")
	b.ReportMetric(float64(traced.SMP), "ibtracert-MADs")
	b.ReportMetric(seconds(0), "links-with-reads-s")
	b.ReportMetric(seconds(1), "links-s")
	b.ReportMetric(float64(linked.PeakRSSKiB-plain.PeakRSSKiB)/1024, "links-MiB")
}
