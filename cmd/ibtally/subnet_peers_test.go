//go:build peers

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// startSecondManager runs another OpenSM, at gpu1, until it has said that it is in a state.
func (s *simulator) startSecondManager(settings, state string) *exec.Cmd {
	file := s.file("second.conf", "force_log_flush TRUE\n"+settings)
	command := s.command("ibsim-run", "opensm", "-F", file, "-s", "0", "-f", "stdout")
	command.Env = append(command.Env, "SIM_HOST=H-b8cef60300a00030", "OSM_CACHE_DIR="+s.t.TempDir())
	log := s.daemon(command)
	s.await(log, "Entering "+state+" state")
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return command
}

var subnetKinds = regexp.MustCompile(`"kind":"([a-z-]*(?:master|manager|mismatch|odd-)[a-z-]*)"`)

// subnetVerdict gives the kinds that health reports of the managers and their settings.
func (s *simulator) subnetVerdict(options ...string) string {
	got := s.ours(append([]string{"ibtally", "--format", "json", "health", "--window", "100ms"}, options...)...)
	kinds := []string{"kinds:"}
	for _, match := range subnetKinds.FindAllStringSubmatch(got.stdout, -1) {
		kinds = append(kinds, match[1])
	}
	if !strings.Contains(got.stdout, `"summary"`) {
		s.t.Fatalf("%+v", got)
	}
	return strings.Join(kinds, " ") + "."
}

func (s *simulator) expectVerdict(want string, options ...string) {
	s.t.Helper()
	if got := s.subnetVerdict(options...); got != want {
		s.t.Errorf("health gives %q, want %q", got, want)
	}
}

func TestPeerStoppedAndKilledManager(t *testing.T) {
	t.Parallel()
	s := startIbsim(t, smallFabric)
	s.expectVerdict("kinds:.")
	_ = s.manager.Process.Signal(syscall.SIGSTOP)
	s.expectVerdict("kinds: hung-manager.")
	stop(s.manager)
	s.expectVerdict("kinds: no-master.")
}

func TestPeerStandbyTakesOver(t *testing.T) {
	t.Parallel()
	s := startIbsim(t, smallFabric, "-p", "5")
	s.startSecondManager("sminfo_polling_timeout 500\npolling_retry_number 4\n", "STANDBY")
	s.expectVerdict("kinds:.")
	expect(t, s.ours("ibtally", "snapshot", "before"), 0)
	stop(s.manager)
	pollUntil(t, `^kinds: manager-takeover\.$`, func() string { return s.subnetVerdict("--since", "before") })
}

func TestPeerSecondMaster(t *testing.T) {
	t.Parallel()
	s := startIbsim(t, smallFabric)
	s.startSecondManager("sm_key 0x2\n", "MASTER")
	s.expectVerdict("kinds: two-masters.")
}

func TestPeerTablesOnIbsim(t *testing.T) {
	t.Parallel()
	s := startIbsim(t, smallFabric)
	script := s.file("ask.lua", `print(select(2, sa.query("NodeRecord")).kind, select(2, sa.query("PortInfoRecord")).kind)
		print(sa.query("NodeRecord", { LID = 2 })[1].NodeDescription, #sa.query("NodeRecord", { LID = 999 }))
		print(#sa.query("PortInfoRecord", { CapMask = 2 }), #sa.query("LinkRecord", { FromLID = 1 }))
		local lanes = smp.query("core/2", "VLArbitrationTable")
		print(smp.query("core/2", "SLToVLTable", { part = 1 }).VLOfSL3, lanes.ArbVL1, lanes.ArbWeight1, smp.query("gpu1", "PKeyTable").PKey0)`)
	arbitration := regexp.MustCompile(`VL +: *\|\w+ *\|(\w+).*\nWEIGHT: *\|\w+ *\|(\w+)`).FindStringSubmatch(s.real("smpquery", "vlarb", "1", "2").stdout)
	if arbitration == nil {
		t.Fatal("smpquery shows no arbitration table")
	}
	want := fmt.Sprintf("3\t%s\t%s\t65535", decimal(arbitration[1]), decimal(arbitration[2]))
	expect(t, s.ours("ibtally", script), 3, "cut-short\tcut-short", "leaf A\t0", "1\t4", want)
}

func decimal(text string) string {
	n, err := strconv.ParseUint(text, 0, 64)
	if err != nil {
		return text
	}
	return strconv.FormatUint(n, 10)
}

// recordTables pairs some of each record's fields with saquery's labels for them, in the order in which it prints them.
var recordTables = []struct{ record, filter, options, fields, labels string }{
	{"NodeRecord", "nil", "NR", "LID NumPorts NodeGUID PortGUID DeviceID LocalPortNum NodeDescription",
		"lid num_ports node_guid port_guid device_id port_num NodeDescription"},
	{"PortInfoRecord", "nil", "PIR", "EndportLID PortNum GidPrefix Lid SMLid CapMask HoqLife", "EndPortLid PortNum GidPrefix Lid SMLid CapMask HoqLife"},
	{"SMInfoRecord", "nil", "SMIR", "LID GUID Priority SMState", "LID GUID Priority SMState"},
	{"LinkRecord", "nil", "LR", "FromLID FromPort ToPort ToLID", "FromLID FromPort ToPort ToLID"},
	{"PKeyTableRecord", "nil, { key = 1 }", "--smkey 1 PKTR", "LID PortNum", "LID Port"},
	{"PathRecord", "{ SLID = 10 }", "PR --slid 10", "DGID SGID DLID SLID P_Key SL", "dgid sgid dlid slid pkey sl"},
	{"MCMemberRecord", "nil", "MCMR", "MGID PortGID Q_Key MLID P_Key", "MGID PortGid qkey mlid pkey"},
}

// sortedRecords joins values into records of some width.
func sortedRecords(values []string, width int) (records []string) {
	for record := range slices.Chunk(values, width) {
		for i, value := range record {
			record[i] = decimal(value)
		}
		records = append(records, strings.Join(record, " "))
	}
	slices.Sort(records)
	return records
}

func checkTablesEqualSaquerys(g *hcaGuest) {
	for _, table := range recordTables {
		script := fmt.Sprintf(`for _, record in ipairs(assert(sa.query(%q, %s))) do
			for field in (%q):gmatch("%%S+") do print(record[field]) end
		end`, table.record, table.filter, table.fields)
		g.must(os.WriteFile(filepath.Join(g.dir, "table.lua"), []byte(script), 0o644))
		ours := strings.Split(strings.TrimSpace(g.do(guestIbtally+"./table.lua").stdout), "\n")

		var theirs []string
		labelled := regexp.MustCompile(`(?m)^\s*(?:` + strings.ReplaceAll(table.labels, " ", "|") + `):?\.+(.*)$`)
		for _, match := range labelled.FindAllStringSubmatch(g.real(strings.Fields("saquery "+table.options)...).stdout, -1) {
			theirs = append(theirs, match[1])
		}
		width := len(strings.Fields(table.fields))
		if diff := cmp.Diff(sortedRecords(theirs, width), sortedRecords(ours, width)); diff != "" {
			g.t.Errorf("%s (-saquery +ours):\n%.1500s", table.record, diff)
		}
	}
}
