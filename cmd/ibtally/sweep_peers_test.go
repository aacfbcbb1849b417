//go:build peers

package main

import (
	"bufio"
	"io"
	"strings"
	"syscall"
	"testing"
)

func TestPeerSweepGivesNoFalseAllClear(t *testing.T) {
	t.Parallel()
	s, sweep := startIbsim(t, smallFabric), []string{"ibqueryerrors"}
	expect(t, s.ours(sweep...), 0, "7 nodes checked, 0 bad")

	silent, report := s.relayed("-dead 2 -timeout 5ms", ourTool(sweep))
	expect(t, silent, 3, `"leaf A" (0xfc6a1c0300b00020)`)
	if theirs, _ := s.relayed("-dead 2 -timeout 5ms", realTool(sweep)); theirs.status != 0 || report.Sets != 0 {
		t.Errorf("the real tool exits %d, and ours sent %d Sets", theirs.status, report.Sets)
	}

	// What was not read is not cleared.
	s.tell(`PerformanceSet "S-fc6a1c0300b00020"[4] PortCounters.SymbolErrorCounter=7`)
	s.relayed("-dead 2 -timeout 5ms", ourTool(append(sweep, "-k")))

	stop(s.manager)
	expect(t, s.ours(sweep...), 1, "port 4: [SymbolErrorCounter == 7]")
	expect(t, s.ours("perfquery", "-G", "0xfc6a1c0300b00020", "4"), 0, "SymbolErrorCounter:..............7")
}

func TestPeerStaleCacheClearsNothing(t *testing.T) {
	t.Parallel()
	s := startIbsim(t, smallFabric)
	s.real("ibnetdiscover", "--cache", "cache")
	s.tell(`PerformanceSet "H-b8cef60300a00030"[1] PortCounters.PortRcvErrors=9`)
	s.tell(`Guid "H-b8cef60300a00030" 0xb8cef60300a00990`)
	expect(t, s.ours("ibqueryerrors", "--load-cache", "cache", "-k"), 3, "its LID now belongs to another port")
	expect(t, s.real("perfquery", "13", "1"), 0, "PortRcvErrors:...................9")
}

func TestPeerSweepStaysWithinItsWindows(t *testing.T) {
	t.Parallel()
	s := startIbsim(t, fatTree(t, 10))
	for flags, want := range map[string][3]int{"": {8, 128, 2}, "--smp-window 3 --pma-window 20 --pma-window-per-lid 1": {3, 20, 1}} {
		got, report := s.relayed("-service 2ms", ourTool(strings.Fields("ibqueryerrors --counters "+flags)))
		expect(t, got, 0, "1500 ports checked")
		if peaks := [3]int{report.PeakSMPs, report.PeakPMAs, report.PeakPMAsPerLID}; peaks[0] > want[0] || peaks[1] > want[1] || peaks[2] > want[2] || peaks[1] < 2 || report.Sets != 0 {
			t.Errorf("%q: peaks %v within %v, and %d Sets", flags, peaks, want, report.Sets)
		}
	}
}

// ibsim has ten slots, and keeps that of a client that leaves without saying so.
func TestPeerSlotIsGivenBackOnASignal(t *testing.T) {
	t.Parallel()
	s := startIbsim(t, smallFabric)
	for i := range 12 {
		command := s.command(binary(), "-e", `pma.capabilities(1); print("attached"); clock.sleep("1h")`)
		stdout, _ := command.StdoutPipe()
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		s.await(bufio.NewReader(stdout), "attached")
		signal := []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT}[i%3]
		_ = command.Process.Signal(signal)
		if _ = command.Wait(); command.ProcessState.ExitCode() != 128+int(signal) {
			t.Fatalf("after %v: %v", signal, command.ProcessState)
		}
	}
}

func TestPeerBadInputSendsNoMAD(t *testing.T) {
	t.Parallel()
	s := startIbsim(t, smallFabric)
	for line := range strings.SplitSeq("perfquery 1 257|perfquery 1 1,,2|perfquery 1 5-2|perfquery 1 1-3,5|perfquery -G 0xZZ 1|perfquery -R 1 2 0|perfquery 70000 1"+
		"|ibswportwatch.pl -p 0 1 2|ibswportwatch 1 300|ibqueryerrors -G nonsense|ibqueryerrors -D 1,2|ibnetdiscover --diff x", "|") {
		if got, report := s.relayed("", ourTool(strings.Fields(line))); got.status != 2 || got.stdout != "" || report.SMP+report.PMA != 0 {
			t.Errorf("%s: %+v after %+v", line, got, report)
		}
	}
}

func TestPeerHealthNamesTheCable(t *testing.T) {
	t.Parallel()
	s := startIbsim(t, smallFabric)
	s.tell(`PerformanceSet "S-fc6a1c0300b00010"[3] PortCounters.SymbolErrorCounter=900`) // old, and not rising
	expect(t, s.ours("ibtally", "health", "--window", "100ms"), 0, "No findings")

	got := s.healthAround(func() {
		s.tell(`PerformanceSet "S-fc6a1c0300b00020"[4] PortCounters.SymbolErrorCounter=500`)
		s.tell(`PerformanceSet "H-b8cef60300a00030"[1] PortCounters.PortRcvErrors=40`)
	})
	expect(t, got, 1,
		`"kind":"bad-cable"`, `"leaf A"`, `"gpu1 mlx5_0"`, `"0xfc6a1c0300b00020"`, `"0xb8cef60300a00031"`, `"findings":1,`)
}

func TestPeerHealthFindsAFlapAfterTheRealToolClears(t *testing.T) {
	t.Parallel()
	s := startIbsim(t, smallFabric)
	setAtBothEnds := func(counter string) {
		s.tell(`PerformanceSet "S-fc6a1c0300b00020"[4] %s`, counter)
		s.tell(`PerformanceSet "H-b8cef60300a00030"[1] %s`, counter)
	}
	setAtBothEnds("PortCountersExtended.PortXmitPkts=900000")
	setAtBothEnds("PortCounters.LinkDownedCounter=9")

	got := s.healthAround(func() {
		expect(t, s.real("ibqueryerrors", "-k", "-K", "--skip-sl"), 1, "LinkDownedCounter == 9")
		setAtBothEnds("PortCounters.LinkDownedCounter=5")
	})
	expect(t, got, 1, `"kind":"link-flap"`, `"value":5`, "were also cleared", `"kind":"reset"`, `"findings":1,`)
}

// healthAround runs health on the small fabric, and does something between its two readings.
func (s *simulator) healthAround(between func()) outcome {
	command := s.command(binary(), "health", "--window", "3s", "--format", "json", "--trace")
	var stdout strings.Builder
	command.Stdout = &stdout
	stderr, _ := command.StderrPipe()
	if err := command.Start(); err != nil {
		s.t.Fatal(err)
	}
	// The trace shows when the first reading has ended: each of the 8 agents has been confirmed after its counters.
	trace := bufio.NewReader(stderr)
	s.await(trace, "GetResp ClassPortInfo")
	for range 8 {
		s.await(trace, "GetResp NodeInfo")
	}
	between()
	_, _ = io.Copy(io.Discard, trace)
	_ = command.Wait()
	return outcome{stdout: stdout.String(), status: command.ProcessState.ExitCode()}
}
