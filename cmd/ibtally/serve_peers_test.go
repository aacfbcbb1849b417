//go:build peers

package main

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func debianProgram(t *testing.T, program, debianPackage string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Fatalf("%s is missing: install the Debian package %s", program, debianPackage)
	}
	return path
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	command := exec.Command(debianProgram(t, "promtool", "prometheus"), args...)
	command.Stdin = strings.NewReader(input)
	if got := finish(t, command); got.status != 0 {
		t.Errorf("promtool %s: status %d\n%s%s", args, got.status, got.stdout, got.stderr)
	}
}

func TestPeerPromtool(t *testing.T) {
	promtool(t, "", "check", "rules", "../../docs/monitoring/alerts.yml")
	promtool(t, "", "test", "rules", "testdata/serve_alerts.yml")
	for _, line := range []string{"metrics --host --phy", "health", "cables", "topology", "queryerrors", "perfreport"} {
		text := ibtally(t, append([]string{"--fabric", "demo", "--virtual-time", "--format", "prometheus"}, strings.Fields(line)...)...).stdout
		if promtool(t, text, "check", "metrics"); !strings.Contains(text, "ibtally_run_status") {
			t.Errorf("%s gives %.200q", line, text)
		}
	}
}

type prometheusServer struct {
	t       *testing.T
	address string
}

type instantSeries struct {
	Metric map[string]string
	Value  [2]json.Number
}

func (p prometheusServer) get(path string) func() string {
	return fetcher(http.DefaultClient, "http://"+p.address+"/api/v1/"+path)
}

func (p prometheusServer) await(query string) {
	p.t.Helper()
	pollUntil(p.t, `"value"`, p.get("query?query="+url.QueryEscape(query)))
}

func (p prometheusServer) query(query string) []instantSeries {
	p.t.Helper()
	var answer struct {
		Data struct{ Result []instantSeries }
	}
	text := p.get("query?query=" + url.QueryEscape(query))()
	if body, ok := strings.CutPrefix(text, "200 "); !ok || json.Unmarshal([]byte(body), &answer) != nil {
		p.t.Fatalf("%s: %s", query, text)
	}
	return answer.Data.Result
}

// Every panel of the dashboard has something to show on this fabric.
const monitoredFabric = `sim.fat_tree { leaves = 4, spines = 2, hosts = 6, spare = 1 }
sim.node { name = 'odd "</script>\\\n\255' }
sim.cable { from = "leaf01", to = 'odd "</script>\\\n\255' }
sim.flow { from = "gpu002", to = "gpu009", bytes_per_second = 1e9 }
sim.bad_cable { port = "leaf03/2", ber = 1e-7 }
sim.degrade { port = "gpu020", rate = "1xEDR" }
for _, port in ipairs { "leaf04/6", "gpu024" } do
  sim.rise { port = port, counters = { SymbolErrorCounter = 2, PortRcvErrors = 2, PortXmitDiscards = 2, LinkDownedCounter = 1 } }
end
sim.host_port { link = "mlx5_1/1", link_layer = "Ethernet" }
sim.model { node = "leaf02", error_bits = 32 }
sim.set_counters { port = "leaf02/1", counters = { VL15Dropped = 65535 } }
`

func TestPeerPrometheusScrapesTwoShards(t *testing.T) {
	program, scenario := debianProgram(t, "prometheus", "prometheus"), writeServed(t, "fabric.lua", monitoredFabric)
	pollUntil(t, "ready", startService(t, binary(), "simulate", "--fabric", scenario).log)
	_, first := startExporter(t, "--fabric", "ibsim", "--fabric-label", "a", "--interval", "500ms", "--shard", "1/2")
	_, second := startExporter(t, "--fabric", "ibsim", "--fabric-label", "a", "--interval", "500ms", "--shard", "2/2", "metrics",
		writeServed(t, "site.lua", `out.finding { kind = "warm" }`))
	_, watched := startExporter(t, "--fabric", "ibsim", "--interval", "1s", "watch", "metrics --phy")
	_, host := startExporter(t, "--fabric", scenario, "--interval", "1s", "metrics --host-only")
	rules, _ := filepath.Abs("../../docs/monitoring/alerts.yml")
	config := writeServed(t, "prometheus.yml", fmt.Sprintf(`global: {scrape_interval: 700ms, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: fabric, static_configs: [{targets: [%q, %q]}]}, {job_name: watched, static_configs: [{targets: [%q, %q]}]}]`,
		rules, first, second, watched, host))
	server := startService(t, program, "--config.file", config, "--storage.tsdb.path", t.TempDir(), "--web.listen-address", "127.0.0.1:0")
	p := prometheusServer{t, pollUntil(t, `msg="Listening on" address=(\S+)\n`, server.log)[1]}
	p.await(`count(count_over_time(ibtally_sweep_ports{job="fabric"}[1m]) > 14) == 2`)
	for _, exporter := range []string{second, watched} {
		promtool(t, strings.TrimPrefix(metricsOf(exporter)(), "200 "), "check", "metrics")
	}

	want := strings.Fields(ibtally(t, "--fabric", scenario, "-e", `for _, p in ipairs(fabric.discover():ports()) do print(p.guid .. "/" .. p.number) end`).stdout)
	var got []string
	shares := map[string]int{}
	for _, series := range p.query(`{__name__=~"infiniband_(switch|hca)_port_transmit_data_bytes_total",job="fabric"}`) {
		got = append(got, series.Metric["guid"]+"/"+series.Metric["port"])
		shares[series.Metric["instance"]]++
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) || len(shares) != 2 {
		t.Errorf("the shards %v have the ports\n%v, want\n%v", shares, got, want)
	}
	if odd := p.query(`infiniband_hca_info{hca=~"odd.*",job="fabric"}`); len(odd) != 1 || !strings.HasPrefix(odd[0].Metric["hca"], `odd "</script>\ `) {
		t.Errorf("the odd name became %v", odd)
	}

	// deriv fits the samples themselves. rate guesses at the edges of the window, which are a large part of so short a one.
	rates := p.query(`deriv(infiniband_hca_port_transmit_data_bytes_total{job="fabric"}[7s] offset 2s) and on (guid) infiniband_hca_info{hca="gpu002 mlx5_0"}`)
	if len(rates) != 1 {
		t.Fatalf("the sender's rates are %v", rates)
	}
	rate, _ := strconv.ParseFloat(string(rates[0].Value[1]), 64)
	if t.Logf("%d ports in shares of %v; rate %.4g bytes/s", len(got), shares, rate); math.Abs(rate/1e9-1) > 0.05 {
		t.Error("the rate should be 1e9")
	}

	pollUntil(t, `"InfinibandBadCable"[^}]*\},"annotations":\{"cable":"leaf03/2 \S+ gpu014 mlx5_0/1"[^}]*\},"state":"firing"`, p.get("alerts"))
	if firing := p.query(`ALERTS{alertname="InfinibandBadCable"}`); len(firing) > 1 {
		t.Errorf("one cable is bad, not %v", firing)
	}
	if state := p.get("rules")(); strings.Contains(state, `"health":"err"`) {
		t.Errorf("a rule fails: %s", state)
	}
	p.runDashboard()
}

func (p prometheusServer) runDashboard() {
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	text, err := os.ReadFile("../../docs/monitoring/dashboard.json")
	text = []byte(strings.NewReplacer("$__rate_interval", "1m", "$job", ".*", "$fabric", ".*", "$switch", ".*").Replace(string(text)))
	if err != nil || json.Unmarshal(text, &dashboard) != nil || len(dashboard.Panels) == 0 {
		p.t.Fatalf("the dashboard cannot be read: %v", err)
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			if len(p.query(target.Expr)) == 0 {
				p.t.Errorf("%s: nothing comes of %s", panel.Title, target.Expr)
			}
		}
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type != "query" {
			continue
		}
		arguments := strings.TrimSuffix(strings.TrimPrefix(variable.Query, "label_values("), ")")
		comma := strings.LastIndex(arguments, ", ")
		series, label := arguments[:comma], arguments[comma+2:]
		if len(p.query(fmt.Sprintf(`count by (%[2]s) (%[1]s) unless on (%[2]s) vector(0)`, series, label))) == 0 {
			p.t.Errorf("%s has no values", variable.Query)
		}
	}
}
