package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ibtally/ibtally/engine"
)

// servedRounds is `ibtally serve` in this process, on a virtual clock, with a round every 10 s.
type servedRounds struct {
	*engine.VirtualClock
	t       testing.TB
	handler http.Handler
	round   int
	after   func(*servedRounds) bool
	stop    context.CancelFunc
}

// Sleep tells the schedule's waits from the fabric's by their length.
func (s *servedRounds) Sleep(ctx context.Context, d time.Duration) error {
	if d > 2*time.Second {
		if s.round++; !s.after(s) {
			s.stop()
		}
	}
	return s.VirtualClock.Sleep(ctx, d)
}

func writeServed(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// serveRounds calls after at the end of each round, until it gives false.
func serveRounds(t testing.TB, scenario string, words []string, after func(*servedRounds) bool) {
	t.Helper()
	t.Setenv("IBTALLY_STATE_DIR", t.TempDir())
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	a, s := newApp(ctx), &servedRounds{VirtualClock: engine.NewVirtualClock(time.Unix(1e9, 0)), t: t, after: after, stop: stop}
	a.stderr = io.Discard
	defer func() { a.session.Close() }()
	args, _ := a.parse("serve", serveCommand().header, append([]string{"--fabric", writeServed(t, "fabric.lua", scenario), "--interval", "10s"}, words...))
	if args == nil {
		t.Fatalf("%q is refused", words)
		return // the linter cannot see through testing.TB that Fatalf ends the test
	}
	server, err := a.newServer(args.Uses, s)
	if err == nil {
		s.handler = server.Handler()
		err = server.Run(ctx)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func (s *servedRounds) get(path string) string {
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w.Body.String()
}

// find gives the first group of a pattern's first match in the metrics, or "".
func (s *servedRounds) find(pattern string, args ...any) string {
	return append(regexp.MustCompile("(?m)^"+fmt.Sprintf(pattern, args...)).FindStringSubmatch(s.get("/metrics")), "", "")[1]
}

func (s *servedRounds) guid(name string) string {
	return s.find(`infiniband_\w+_info\{guid="(\w+)",(?:hca="%s |lid="\d+",switch="%[1]s")`, name)
}

// portValue gives a series of a port, named without its infiniband_ prefix.
func (s *servedRounds) portValue(metric, node string, port int) string {
	return s.find(`infiniband_%s\{guid="%s",port="%d"\} (\S+)`, metric, s.guid(node), port)
}

func (s *servedRounds) want(what, got, want string) {
	s.t.Helper()
	if got != want {
		s.t.Errorf("round %d: %s is %q, want %q", s.round, what, got, want)
	}
}

func TestServeKeepsTheTopologyUntilItIsOld(t *testing.T) {
	var sent []int
	serveRounds(t, "sim.fat_tree {}", []string{"--rediscover", "35s", "metrics --no-phy"}, func(s *servedRounds) bool {
		n, _ := strconv.Atoi(s.find(`ibtally_sweep_mads (\d+)`))
		sent = append(sent, n)
		return s.round < 6
	})
	// The round that finds the same topology again also asks what a later reading of it does.
	whole, kept, renewed := sent[0], sent[1], sent[4]
	if kept == 0 || kept*3 > whole*2 || renewed < whole || fmt.Sprint(sent) != fmt.Sprint([]int{whole, kept, kept, kept, renewed, kept}) {
		t.Errorf("MADs in each round: %v", sent)
	}
}

func TestServeExportsBitErrorsAndModulesByDefault(t *testing.T) {
	for script, serial := range map[string]string{"metrics": "NEW0001", "metrics --no-phy": ""} {
		serveRounds(t, `sim.fat_tree {} sim.module { port = "leaf01/3", serial = "NEW0001" }`, []string{script}, func(s *servedRounds) bool {
			s.want("the serial", s.find(`infiniband_module_info\{.*serial="(NEW\d+)"`), serial)
			if bits := s.portValue("phy_received_total", "leaf01", 3); (bits == "") != (serial == "") {
				t.Errorf("%s: the bits received are %q", script, bits)
			}
			return s.round < 2
		})
	}
}

func TestServeKeepsToTheSitesBanOnPHYRequests(t *testing.T) {
	etc := t.TempDir()
	t.Setenv("IBTALLY_ETC", etc)
	if err := os.CopyFS(etc, fstest.MapFS{"ibtally/health.conf": {Data: []byte("phy = false\n")}}); err != nil {
		t.Fatal(err)
	}
	serveRounds(t, "sim.fat_tree {}", []string{"metrics"}, func(s *servedRounds) bool {
		s.want("the PHY series", s.find(`(infiniband_(?:phy|module)_\w+)`), "")
		s.want("a standard counter", s.portValue("switch_port_link_downed_total", "leaf01", 3), "0")
		return false
	})
}

func TestServeScrapesSendNoMAD(t *testing.T) {
	count := writeServed(t, "count.lua", `out.metric("sent", fabric.stats().sent)`)
	totals := map[int]string{}
	for _, scrapes := range []int{0, 10} {
		serveRounds(t, "sim.fat_tree {}", []string{"metrics", count}, func(s *servedRounds) bool {
			for range scrapes {
				s.get("/metrics")
				s.get("/healthz")
			}
			if s.round == 3 {
				totals[scrapes] = s.find(`sent (\d+)`)
			}
			return s.round < 3
		})
	}
	if totals[0] == "" || totals[0] != totals[10] {
		t.Errorf("MADs by the number of scrapes: %v", totals)
	}
}

func TestServeFollowsGUIDsWhenLIDsAreExchanged(t *testing.T) {
	serveRounds(t, `sim.fat_tree {}
		sim.set_lid { port = "gpu002", lid = 200 }
		sim.set_lid { port = "gpu003", lid = 300 }
		sim.set_counters { port = "gpu002", counters = { PortRcvErrors = 2 } }
		sim.set_counters { port = "gpu003", counters = { PortRcvErrors = 3 } }
		sim.set_lid { port = "gpu002", lid = 300, at = 15 }
		sim.set_lid { port = "gpu003", lid = 200, at = 15 }`, nil, func(s *servedRounds) bool {
		s.want("gpu002", s.portValue("hca_port_receive_errors_total", "gpu002", 1), "2")
		s.want("gpu003", s.portValue("hca_port_receive_errors_total", "gpu003", 1), "3")
		s.want("gpu002's LID", s.find(`infiniband_hca_info.*"gpu002.*lid="(\d+)"`), map[bool]string{false: "200", true: "300"}[s.round > 2])
		return s.round < 4
	})
}

func TestServeSeesLinksGoAndCome(t *testing.T) {
	for name, counters := range map[string]string{
		"counted":   "",
		"saturated": `sim.model { error_bits = 32 } for _, end_ in ipairs { "leaf02/6", "spine02/2" } do sim.set_counters { port = end_, counters = { LinkDownedCounter = 255 } } end`,
	} {
		t.Run(name, func(t *testing.T) {
			serveRounds(t, `sim.fat_tree {} sim.unplug { port = "leaf02/6", at = 25, lasting = 40 } `+counters, nil, func(s *servedRounds) bool {
				if want, settled := map[int]string{3: "4", 5: "1", 7: "1", 8: "4"}[s.round]; settled {
					s.want("the state", s.portValue("switch_port_state_id", "leaf02", 6), want)
				}
				return s.round < 8
			})
		})
	}
}

func TestServeSoonLooksAgainForAnUnreachableNode(t *testing.T) {
	serveRounds(t, `sim.fat_tree {} sim.silence { node = "gpu003", agent = "smp", lasting = 15 }`, nil, func(s *servedRounds) bool {
		if want, settled := map[int]string{1: "1", 8: "0"}[s.round]; settled {
			s.want("what is not checked", s.find(`ibtally_run_unchecked\S+ (\d+)`), want)
		}
		return s.round < 8
	})
}

func TestServeShardsCoverEveryHostOnceAfterAnOutage(t *testing.T) {
	scenario := `sim.fat_tree {} for i = 2, 8 do sim.power_off { node = "gpu00" .. i, lasting = 25 } end`
	seen := map[string]int{}
	for _, shard := range []string{"1/3", "2/3", "3/3"} {
		serveRounds(t, scenario, []string{"--shard", shard}, func(s *servedRounds) bool {
			for _, line := range regexp.MustCompile(`(?m)^infiniband_\w+_up\{.*`).FindAllString(s.get("/metrics"), -1) {
				if s.round == 4 {
					seen[line]++
				}
			}
			return s.round < 4
		})
	}
	for line, times := range seen {
		if times != 1 || !strings.HasSuffix(line, " 1") {
			t.Errorf("%s is served %d times", line, times)
		}
	}
	if len(seen) != 12 {
		t.Errorf("%d nodes are served, want 12", len(seen))
	}
}

func TestServeOutlivesBadScripts(t *testing.T) {
	words, reasons := []string{"metrics", "portwatch -n 0 'gpu001 mlx5_0'", "portwatch -n 0 leaf01 2"}, []string{"metrics: ok", "portwatch: ok", "portwatch-2: ok"}
	for name, c := range map[string]struct{ source, reason string }{
		"name":   {`out.metric("spoilt", 1) out.metric("bad name", 1)`, `"bad name" cannot be a Prometheus metric name`},
		"twice":  {`out.metric("spoilt", 1) out.metric("spoilt", 2)`, "the series spoilt is emitted twice"},
		"clash":  {`out.metric("spoilt", 1) out.metric("ibtally_sweep_ports", 1)`, "ibtally_sweep_ports also comes from the script metrics"},
		"reset":  {`script { summary = "x", resets = true } pma.reset("leaf01/3", { "PortRcvErrors" })`, "reset: failed"},
		"device": {`fabric.configure { device = "mlx5_9" } fabric.discover()`, "device: failed: no local port matches"},
		"site":   {`out.finding { kind = "warm", celsius = 71 } out.record("rack", { name = "A1", hosts = 16 })`, "site: ok"},
	} {
		words, reasons = append(words, writeServed(t, name+".lua", c.source)), append(reasons, c.reason)
	}
	serveRounds(t, `sim.fat_tree {} sim.set_counters { port = "leaf01/3", counters = { PortRcvErrors = 9 } }`, words, func(s *servedRounds) bool {
		for _, reason := range reasons {
			if health := s.get("/healthz"); !strings.Contains(health, reason) {
				t.Errorf("%q is not in\n%s", reason, health)
			}
		}
		s.want("the counter", s.portValue("switch_port_receive_errors_total", "leaf01", 3), "9")
		s.want("a failed script's series", s.find(`(spoilt)`), "")
		s.want("the finding", s.find(`ibtally_finding_celsius\{kind="warm",script="site"\} (\d+)`), "71")
		s.want("the record", s.find(`ibtally_rack_hosts\{name="A1",script="site"\} (\d+)`), "16")
		return s.round < 2
	})
}

func TestServeKeepsARepeatingScriptAliveAndReplacesItAfterAFailure(t *testing.T) {
	script := writeServed(t, "count.lua", `
		local rounds = 0
		clock.rounds { every = 1, work = function()
			rounds = rounds + 1
			assert(rounds < 3, "worn out")
			out.metric("rounds", rounds)
		end }`)
	var served []string
	serveRounds(t, "sim.fat_tree {}", []string{script}, func(s *servedRounds) bool {
		served = append(served, s.find(`rounds (\d+)`))
		if s.round == 3 && !strings.Contains(s.get("/healthz"), "worn out") {
			t.Errorf("the failure is not named: %s", s.get("/healthz"))
		}
		return s.round < 5
	})
	if got := strings.Join(served, " "); got != "1 2 2 1 2" {
		t.Errorf("it served %s", got)
	}
}

func TestServeShowsNothingThatAChildPrinted(t *testing.T) {
	scenario := `sim.fat_tree {} sim.degrade { port = "leaf01/3", rate = "2xHDR" }`
	page := writeServed(t, "page.sh", "echo https://hooks.example/SECRET >&2; exit 1")
	hasFailed := false
	serveRounds(t, scenario, []string{"watch --exec 'sh " + page + "'"}, func(s *servedRounds) bool {
		shown := s.get("/healthz") + s.get("/metrics") + s.get("/report")
		if strings.Contains(shown, "SECRET") {
			t.Fatalf("round %d shows the child's output:\n%s", s.round, s.get("/healthz"))
		}
		hasFailed = strings.Contains(shown, "not-delivered")
		return !hasFailed && s.round < 200
	})
	if !hasFailed {
		t.Error("the failure was never reported")
	}
}

func TestServedHealthKeepsWhatHasGoneThroughAWrongSettingsFile(t *testing.T) {
	rules := writeServed(t, "health.conf", "")
	scenario := `sim.fat_tree {} sim.power_off { node = "leaf02", at = 15 }`
	serveRounds(t, scenario, []string{"health --window 1s --threshold-file " + rules}, func(s *servedRounds) bool {
		if s.round == 4 {
			if err := os.WriteFile(rules, []byte("no_such_setting = 1"), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if s.round >= 3 {
			s.want("the switch", s.find(`ibtally_finding\{.*kind="(missing-switch)"`), "missing-switch")
		}
		if s.round >= 5 {
			s.want("the mistake", s.find(`ibtally_unchecked\{.*kind="(bad-settings)"`), "bad-settings")
		}
		return s.round < 6
	})
}

// BenchmarkServeStaysFlat compares the process after 10,000 sweeps with itself after 1,000.
func BenchmarkServeStaysFlat(b *testing.B) {
	type use struct{ heap, goroutines, descriptors int }
	measure := func() use {
		var memory runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&memory)
		descriptors, _ := os.ReadDir("/proc/self/fd")
		return use{int(memory.HeapAlloc), runtime.NumGoroutine(), len(descriptors)}
	}
	const sweeps = 10000
	var early, late use
	for b.Loop() {
		serveRounds(b, `sim.fat_tree {} sim.traffic {} sim.flap { port = "gpu003", every = "47s" } sim.flap { port = "leaf02/5", every = "71s" }`, nil, func(s *servedRounds) bool {
			if s.round%10 == 0 {
				s.want("the failures", s.find(`ibtally_serve_script_failures_total\S+ (\d+)`), "0")
			}
			switch s.round {
			case sweeps / 10:
				early = measure()
			case sweeps:
				late = measure()
			}
			return s.round < sweeps
		})
	}
	b.Logf("after %d sweeps %+v, after %d %+v", sweeps/10, early, sweeps, late)
	// The last run's watchers may not have ended yet.
	if late.heap > early.heap+128<<10 || late.goroutines > early.goroutines+2 || late.descriptors > early.descriptors {
		b.Error("the process grows")
	}
}

func BenchmarkMetrics(b *testing.B) {
	for _, size := range benchedFabrics {
		b.Run(size.name, func(b *testing.B) { benchScript(b, size.scenario, "metrics", "--output", os.DevNull) })
	}
}

func TestServeTurnsPHYDataOffForOneScriptAlone(t *testing.T) {
	follower := func(name string, readsPHY bool) string {
		return writeServed(t, name+".lua", fmt.Sprintf(`fabric.configure { phy = %v }
			clock.rounds { every = 1, work = function()
			  local sweep = pma.sweep("all", { sets = { "errors", "phy_errors" }, follow = true })
			  out.metric("%s_phy", sweep:having("phy_errors"))
			end }`, readsPHY, name))
	}
	serveRounds(t, "sim.fat_tree {}", []string{follower("off", false), follower("on", true)}, func(s *servedRounds) bool {
		s.want("the script that does without", s.find(`off_phy (\d+)`), "0")
		s.want("the other", s.find(`on_phy (\d+)`), "24")
		return s.round < 3
	})
}

func TestServeSharesOneReadingAmongItsScripts(t *testing.T) {
	follower := func(name, sets string) string {
		return writeServed(t, name+".lua", fmt.Sprintf(`local last
			clock.rounds { every = 1, work = function()
			  local sweep = pma.sweep("all", { sets = %s, follow = true })
			  assert(sweep.fabric == fabric.discover())
			  assert(not last or sweep.fabric == last.fabric and sweep.time > last.time)
			  out.metric("%s_sent", fabric.stats().sent)
			  out.metric("%[2]s_cost", sweep.cost.mads)
			  out.metric("%[2]s_fec", sweep:having("fec"))
			  last = sweep
			end }`, sets, name))
	}
	words := []string{follower("first", `{ "traffic" }`), follower("second", `{ "errors", "fec" }`)}
	var sent int
	serveRounds(t, "sim.fat_tree {} sim.model { fec = true }", words, func(s *servedRounds) bool {
		s.want("the failures", s.find(`ibtally_serve_script_failures_total\S+ ([1-9])`), "")
		total, _ := strconv.Atoi(s.find(`second_sent (\d+)`))
		if s.round > 1 {
			s.want("the first script's cost", s.find(`first_cost (\d+)`), strconv.Itoa(total-sent))
			s.want("the second script's cost", s.find(`second_cost (\d+)`), strconv.Itoa(total-sent))
		}
		sent = total
		s.want("the FEC that the first did not ask for", s.find(`first_fec (\d+)`), "0")
		s.want("the FEC that the second did", s.find(`(second_fec) [1-9]`), "second_fec")
		return s.round < 4
	})
}

func TestServeReusesSeriesUntilTheirVersionChanges(t *testing.T) {
	script := writeServed(t, "slow.lua", `clock.rounds { every = 1, work = function(round)
	  out.reuse("slow", tostring(math.ceil(round / 2)), function() out.metric("made_in", round) end)
	  out.reuse("doubted", "same", function() out.metric("tried_in", round); out.unchecked { kind = "odd", message = "why" } end)
	  if round == 4 then out.metric("made_in", 0) end
	end }`)
	serveRounds(t, "sim.fat_tree {}", []string{script}, func(s *servedRounds) bool {
		served := min(s.round, 3) // the fourth round is refused
		s.want("the reused series", s.find(`made_in (\d+)`), fmt.Sprint(served-(served+1)%2))
		s.want("the one that was in doubt", s.find(`tried_in (\d+)`), fmt.Sprint(served))
		s.want("the failures", s.find(`ibtally_serve_script_failures_total\S+ (\d+)`), fmt.Sprint(s.round-served))
		return s.round < 4
	})
}

func TestServeSeesAChangeWhenItDiscoversAgain(t *testing.T) {
	const scenario = `sim.fat_tree {} sim.swap_cables { port = "leaf01/2", with = "leaf01/3", at = 15 }`
	var peers []string
	serveRounds(t, scenario, []string{"--rediscover", "15s", "metrics --no-phy"}, func(s *servedRounds) bool {
		peers = append(peers, s.find(`infiniband_switch_uplink_info\{[^}]*port="2",switch="[^"]*leaf01[^"]*",uplink="(\w+)`))
		return s.round < 4
	})
	if got := strings.Join(peers, " "); got != "gpu002 gpu002 gpu003 gpu003" {
		t.Errorf("the peer in each round: %s", got)
	}
}
