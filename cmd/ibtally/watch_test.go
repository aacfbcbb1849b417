package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// The flap lies between two rounds.
const betweenRounds = `sim.fat_tree {}
	sim.unplug { port = "leaf01/3", at = 15, lasting = 0.5 }
	sim.power_off { node = "leaf02", at = 25 }`

var findingKind = regexp.MustCompile(`(?m)^ibtally_(?:finding|fault_open)\{.*kind="([\w-]+)"`)

func (s *servedRounds) kinds() string {
	var kinds []string
	for _, match := range findingKind.FindAllStringSubmatch(s.get("/metrics"), -1) {
		kinds = append(kinds, match[1])
	}
	return strings.Join(kinds, " ")
}

func TestHealthUnderServeHasNoGaps(t *testing.T) {
	var series string
	serveRounds(t, betweenRounds, []string{"health --window 1s"}, func(s *servedRounds) bool {
		s.want("the findings", s.kinds(), []string{"", "", "link-flap", "missing-switch", "missing-switch", "missing-switch"}[s.round-1])
		if s.round > 4 {
			s.want("the series", s.find(`(ibtally_finding\{.*)`), series)
		}
		series = s.find(`(ibtally_finding\{.*)`)
		return s.round < 6
	})
}

func TestServeWatchesOnTheSweepOfMetrics(t *testing.T) {
	t.Setenv("IBTALLY_ACKS", filepath.Join(t.TempDir(), "acks"))
	count, sent := writeServed(t, "count.lua", `out.metric("sent", fabric.stats().sent)`), 0
	serveRounds(t, betweenRounds, []string{"metrics", "watch", count}, func(s *servedRounds) bool {
		before := sent
		sent, _ = strconv.Atoi(s.find(`sent (\d+)`))
		switch s.round {
		case 2:
			const hardwareMADs = 4 * 9 // watch reads each switch's supplies and fans every five minutes
			const moduleMADs = 60      // and on so small a fabric, every module at its start
			s.want("the MADs that metrics knows of", s.find(`ibtally_sweep_mads (\d+)`), fmt.Sprint(sent-before-hardwareMADs-moduleMADs))
		case 3:
			s.want("the faults", s.kinds(), "link-flap")
		case 5:
			s.want("the faults", s.kinds(), "link-flap missing-switch")
			s.want("the flap's severity and age", s.find(`ibtally_fault_age_seconds\{.*link-flap.*severity="critical"\} (\d)\d\b`), "3")
			page := s.get("/report")
			if !strings.Contains(page, "leaf02 is gone") || !strings.Contains(page, "Open since") {
				t.Errorf("the report is %.300s", page)
			}
			line := `{"address": "leaf01/3", "until": "2030-01-01T00:00:00Z"}`
			if err := os.WriteFile(os.Getenv("IBTALLY_ACKS"), []byte(line), 0o644); err != nil {
				t.Error(err)
			}
		case 6:
			s.want("the acknowledged kind", s.find(`ibtally_fault_acknowledged\{.*kind="([\w-]+)".*\} 1`), "link-flap")
		}
		return s.round < 6
	})
}

func TestAScriptKeepsStateAndDeclaresItsLabels(t *testing.T) {
	script := writeServed(t, "mine.lua", `
		local rounds = (state.recall("mine") or { rounds = 0 }).rounds + 1
		state.keep("mine", { rounds = rounds })
		out.labels("rack", { "name" })
		out.record("rack", { name = "A1", remark = "round " .. state.round(), rounds = rounds })`)
	serveRounds(t, "sim.fat_tree {}", []string{script}, func(s *servedRounds) bool {
		s.want("the rounds", s.find(`ibtally_rack_rounds\{name="A1",script="mine"\} (\d+)`), fmt.Sprint(s.round))
		return s.round < 3
	})
}

func TestSIGHUPStartsARoundWithNewRules(t *testing.T) {
	t.Parallel()
	rules := writeServed(t, "health.conf", "")
	scenario := writeServed(t, "fabric.lua", `sim.fat_tree {} sim.degrade { port = "gpu002", rate = "2xHDR" }`)
	s, address := startExporter(t, "--fabric", scenario, "--interval", "1h", "health --window 10ms --threshold-file "+rules)
	pollUntil(t, `severity="major"`, metricsOf(address))
	if err := os.WriteFile(rules, []byte("slow-link.severity = minor\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	_ = s.Process.Signal(syscall.SIGHUP)
	pollUntil(t, `severity="minor"`, metricsOf(address))
}

// Each start meets one more slow link, and is killed after a seeded number of its lines.
func TestKillNineLosesAndDoublesNoEvent(t *testing.T) {
	t.Parallel()
	folder, random := t.TempDir(), rand.New(rand.NewPCG(18, 0))
	reported := map[int]bool{}
	const starts = 12
	for start := 1; start <= starts+1; start++ {
		scenario := "sim.fat_tree { hosts = 16 }\n"
		for port := 1; port <= min(start, starts); port++ {
			scenario += fmt.Sprintf("sim.degrade { port = 'leaf01/%d', rate = '2xHDR' }\n", port)
		}
		command := exec.Command(binary(), "--fabric", writeServed(t, "fabric.lua", scenario), "--format", "json", "--trace",
			"watch", "--folder", folder, "--every", "1ms", "--count", "3")
		var stdout strings.Builder
		command.Stdout = &stdout
		stderr, _ := command.StderrPipe()
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		lines := bufio.NewScanner(stderr)
		for count := 1500 + random.IntN(2500); (count > 0 || start > starts) && lines.Scan(); count-- {
		}
		_ = command.Process.Kill()
		_ = command.Wait()
		for line := range strings.Lines(stdout.String()) {
			var event struct{ ID int }
			if json.Unmarshal([]byte(line), &event) == nil && event.ID > 0 {
				if reported[event.ID] {
					t.Errorf("event %d was reported twice", event.ID)
				}
				reported[event.ID] = true
			}
		}
	}

	var logged string
	for line := range strings.Lines(ibtally(t, "--format", "json", "events", "--folder", folder, "--since", "1h").stdout) {
		if strings.HasPrefix(line, `{"type":"event"`) {
			logged += line
		}
	}
	for id := range reported {
		if strings.Count(logged, fmt.Sprintf(`"id":%d}`, id)) != 1 {
			t.Errorf("event %d is not once in\n%s", id, logged)
		}
	}
	for port := 1; port <= starts; port++ {
		if count := strings.Count(logged, fmt.Sprintf(`"place":"leaf01/%d `, port)); count != 1 {
			t.Errorf("port %d was opened %d times", port, count)
		}
	}
}

func TestTextHasLocalTimesAndRecordsHaveUTC(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	inTokyo := func(args ...string) string {
		command := onDemo(dir, binary(), args...)
		command.Env = append(command.Env, "TZ=Asia/Tokyo")
		return finish(t, command).stdout
	}
	local, utc := regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d JST`), regexp.MustCompile(`\dT[\d:]{8}Z`)
	for line := range strings.SplitSeq("watch --count 2|ack leaf02/7 --for 1d|events|events --since 1h|events --worst|repairs", "|") {
		if text := inTokyo(strings.Fields(line)...); !local.MatchString(text) || utc.MatchString(text) {
			t.Errorf("%s prints other than local times:\n%s", line, text)
		}
	}
	if records := inTokyo("--format", "json", "events"); !regexp.MustCompile(`"first_seen":"[\d-]{10}T[\d:]{8}Z"`).MatchString(records) {
		t.Errorf("the fields are not in UTC:\n%s", records)
	}
	printed := local.FindString(inTokyo("events", "--worst"))
	if got := inTokyo("-e", fmt.Sprintf(`print(require("ibtally.common.units").when(clock.typed(%q)))`, printed)); got != printed+"\n" {
		t.Errorf("%s, typed again, is %s", printed, got)
	}
}
