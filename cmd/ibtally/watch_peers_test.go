//go:build peers

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// receiver is a webhook that notes each alert that it is told of.
type receiver struct {
	mutex sync.Mutex
	told  string
}

func (r *receiver) ServeHTTP(_ http.ResponseWriter, request *http.Request) {
	var notification struct {
		Alerts []struct {
			Status string
			Labels map[string]string
		}
	}
	err := json.NewDecoder(request.Body).Decode(&notification)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err != nil {
		r.told += err.Error()
	}
	for _, alert := range notification.Alerts {
		r.told += fmt.Sprintln(alert.Status, alert.Labels["alertname"], alert.Labels["kind"], alert.Labels["place"])
	}
}

func (r *receiver) all() string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.told
}

func TestPeerAlertmanagerTellsOfAFlapOnceAndOfItsEnd(t *testing.T) {
	hook := new(receiver)
	webhook := httptest.NewServer(hook)
	defer webhook.Close()
	manager := startService(t, debianProgram(t, "prometheus-alertmanager", "prometheus-alertmanager"),
		"--config.file", writeServed(t, "alertmanager.yml", fmt.Sprintf(`
route: {receiver: test, group_by: ['...'], group_wait: 0s, group_interval: 1s}
receivers: [{name: test, webhook_configs: [{url: %q}]}]`, webhook.URL)),
		"--storage.path", t.TempDir(), "--web.listen-address", "127.0.0.1:0", "--cluster.listen-address", "")
	managerAddress := pollUntil(t, `msg="Listening on" address=(\S+)\n`, manager.log)[1]

	t.Setenv("IBTALLY_ACKS", writeServed(t, "acks", `{"address": "leaf02/2", "until": "2099-01-01T00:00:00Z"}`))
	scenario := writeServed(t, "fabric.lua", `sim.fat_tree {}
		sim.flap { port = "leaf01/3", every = "1s", at = 2, lasting = 14 }
		sim.flap { port = "leaf02/2", every = "1s", at = 2 }`)
	limits := writeServed(t, "health.conf", "link_downs = 1000") // or else its record would keep the fault open
	_, exporter := startExporter(t, "--fabric", scenario, "--interval", "500ms", "metrics", "watch --quiet 3s --threshold-file "+limits)

	rules, _ := filepath.Abs("../../docs/monitoring/alerts.yml")
	config := writeServed(t, "prometheus.yml", fmt.Sprintf(`global: {scrape_interval: 500ms, evaluation_interval: 500ms}
rule_files: [%q]
alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}
scrape_configs: [{job_name: fabric, static_configs: [{targets: [%q]}]}]`, rules, managerAddress, exporter))
	startService(t, debianProgram(t, "prometheus", "prometheus"),
		"--config.file", config, "--storage.tsdb.path", t.TempDir(), "--web.listen-address", "127.0.0.1:0")

	pollUntil(t, "resolved", hook.all)
	const alert = " InfinibandFault link-flap leaf01/3 <-> gpu003 mlx5_0/1\n"
	if got := hook.all(); got != "firing"+alert+"resolved"+alert {
		t.Errorf("the receiver was told:\n%s", got)
	}
	pollUntil(t, `ibtally_fault_acknowledged\{.*leaf02/2.*\} 1`, metricsOf(exporter))
}

func TestPeerAFullDiskLosesNoEvent(t *testing.T) {
	t.Parallel()
	const script = `mount -t tmpfs -o size=512k none "$1" && cd "$1" || exit
		watch() { "$0" --fabric "$2" watch --folder memory --every 10ms --count 2 2>&1; }
		watch "" "$2" >/dev/null
		[ "$4" = true ] || rm memory/*.watcher/reserve
		cat /dev/zero >filler 2>/dev/null
		watch "" "$3"
		echo "-- room again"
		rm filler
		watch "" "$3"
		watch "" "$3"`
	clean, slow := writeServed(t, "a.lua", "sim.fat_tree {}"), writeServed(t, "b.lua", `sim.fat_tree {} sim.degrade { port = "gpu002", rate = "2xHDR" }`)
	for _, hasReserve := range []bool{true, false} {
		got := finish(t, exec.Command("unshare", "--mount", "bash", "-c", script, binary(), t.TempDir(), clean, slow, fmt.Sprint(hasReserve)))
		full, _, _ := strings.Cut(got.stdout, "-- room again")
		hasWaited := strings.Contains(full, "1 event must wait")
		if hasWaited == hasReserve || strings.Contains(full, "opened") != hasReserve || strings.Count(got.stdout, "opened") != 1 {
			t.Errorf("with a reserve %t: %+v", hasReserve, got)
		}
	}
}

// BenchmarkLoad counts the MADs of health and of a steady round of watch on 12,000 ports, and times that round.
func BenchmarkLoad(b *testing.B) {
	const latency, few, many = "-service 200us", 3, 23
	s := startIbsim(b, fatTree(b, 20))
	ours := func(words ...string) relayReport {
		got, report := s.relayed(latency, ourTool(append([]string{"ibtally"}, words...)))
		if got.status != 0 {
			b.Fatalf("%v: %+v", words, got)
		}
		return report
	}
	discovery, health := ours("topology", "saved.topo"), ours("health", "--window", "100ms")
	hosts := ours("health", "--window", "100ms", "--hosts", "gpu[100,200,300,400,500,600,700,800]", "--no-paths", "--topology", "saved.topo")
	watch := func(count int) relayReport {
		return ours("watch", "--every", "1ms", "--count", fmt.Sprint(count), "--folder", b.TempDir())
	}
	short, long := watch(few), watch(many)
	round := (long.Seconds - short.Seconds) / (many - few)
	theirs := s.timed(b, latency, plainTool([]string{"ibqueryerrors"}), " 12000 ports checked")

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(health.SMP)/float64(discovery.SMP), "health-SMPs/discovery")
	b.ReportMetric(float64(hosts.SMP+hosts.PMA+hosts.SA+hosts.Other), "eight-hosts-MADs")
	b.ReportMetric(float64(long.SMP-short.SMP)/(many-few), "round-SMPs")
	b.ReportMetric(round, "round-s")
	b.ReportMetric(theirs/round, "ratio")
}

// tellsPeak is added to a copy of watch. The peak that a parent is told starts at the parent's own, which is as large.
const tellsPeak = `
local round = watch_round
watch_round = function(watch, options)
  round(watch, options)
  if watch.has_ended then
    print(assert(io.open("/proc/self/status")):read("*a"))
  end
end
`

// BenchmarkWatchMemory compares the peak memory of 10,000 rounds with that of 1,000, on a small fabric with faults.
func BenchmarkWatchMemory(b *testing.B) {
	scenario := writeServed(b, "fabric.lua", `sim.fat_tree {} sim.traffic {} sim.flap { port = "gpu003", every = "10m" }
		sim.bad_cable { port = "leaf02/5" }`)
	script := writeServed(b, "peak.lua", ibtally(b, "show", "watch").stdout+tellsPeak)
	peak := map[int]float64{}
	for _, count := range []int{1000, 10000} {
		command := exec.Command(binary(), "--virtual-time", "--fabric", scenario, script, "--count", strconv.Itoa(count), "--folder", b.TempDir())
		command.Env = append(os.Environ(), "GOGC=100")
		output, _ := command.Output() // its faults make the status 1
		_, last, _ := strings.Cut(string(output), "VmHWM:")
		var kibibytes float64
		if _, err := fmt.Sscan(last, &kibibytes); err != nil {
			b.Fatal(err, last)
		}
		peak[count] = kibibytes / 1024
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(peak[10000], "MiB")
	b.ReportMetric(peak[10000]/peak[1000], "x-memory")
}
