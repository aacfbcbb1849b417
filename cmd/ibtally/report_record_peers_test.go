//go:build peers

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// hostile is text that would run or load something if a page did not escape it. openPage fails if it does.
const hostile = `<img src=x onerror=alert(1)>`

func (r reportTab) view(title string) {
	r.run(fmt.Sprintf(`[...document.querySelectorAll("#links .view")].find((tab) => tab.textContent === %q).click()`, title))
}

// has waits for an element whose text has some words.
func (r reportTab) has(selector, words string) {
	r.t.Helper()
	if !r.comesTrue(fmt.Sprintf("[...document.querySelectorAll(%q)].some((e) => e.textContent.includes(%q))", selector, words)) {
		r.t.Errorf("no %s has %q: %.2000q", selector, words, r.texts(selector))
	}
}

const agedFabric = `sim.fat_tree { leaves = 3 }
sim.traffic { age = "100d" }
sim.model { node = "leaf03", error_bits = 32 }
sim.set_counters { port = "leaf01/2", counters = { SymbolErrorCounter = 1482113, PortRcvErrors = 7 } }
sim.set_counters { port = "gpu002", counters = { SymbolErrorCounter = 7 } }
sim.set_counters { port = "leaf02/1", counters = { LinkDownedCounter = 241 } }
sim.set_counters { port = "gpu005", counters = { LinkDownedCounter = 240 } }
sim.set_counters { port = "leaf03/1", counters = { SymbolErrorCounter = 65535 } }
`

// rememberedFabric is a test file, since only in a test does a simulated fabric last from one command to the next.
const rememberedFabric = `test.isolate(false)
test.case("a week", function()
  sim.fat_tree { leaves = 2, spines = 2, hosts = 2, rate = "4xNDR" }
  sim.traffic { load = 0.1 }
  sim.weather {}
  sim.drift { port = "leaf01/3", raw = 4e-6, over = "7d" }
  sim.flap { port = "gpu003", every = "5h", at = "3d", lasting = "1d" }
  sim.module { port = "leaf02/1", serial = "<img src=x>", lasting = "5d" }
  sim.module { port = "leaf02/1", serial = "NEW0001", at = "5d" }
  test.run("watch", { "--every", "4h", "--count", "43" })
  clock.sleep(2)
  test.run("report", { "--output", %q })
end)`

func TestPeerReportShowsTheRecord(t *testing.T) {
	browser := startChromium(t)

	t.Run("totals", func(t *testing.T) {
		r := openReport(t, browser, "--fabric", writeServed(t, "aged.lua", agedFabric))
		r.view("Totals")
		r.click("#links th:nth-child(4) button")
		r.want("#links td:nth-child(4)", "1,482,120", "≥\u00a065,535")
		r.click("#links th:nth-child(6) button")
		r.want("#links td:nth-child(6)", "241")
		r.want(fromCells, "leaf02/1")
		for text, port := range map[string]string{
			"linkdowned>240":               "leaf02/1",
			"SymbolErrorCounter > 100,000": "leaf01/2",
			"symbol=65535":                 "leaf03/1",
			"1,482,113":                    "leaf01/2",
			"saturated":                    "leaf03/1",
		} {
			r.search(text)
			r.want("#count", "1 to 1 of 1")
			r.want(fromCells, port)
		}
		r.click("#ports button:nth-child(4)")
		r.want(`.heat [title^="leaf01/2 "]`, "1M")
	})

	t.Run("bit error rates are those of cables", func(t *testing.T) {
		scenario := writeServed(t, "rates.lua", `sim.load("demo") sim.bad_cable { port = "leaf01/2", ber = 1e-7 }`)
		file := filepath.Join(t.TempDir(), "report.html")
		got := ibtally(t, "--fabric", scenario, "--virtual-time", writeServed(t, "both.lua", `
			local ber, diagnosis = require "ibtally.measure.ber", require "ibtally.diagnosis"
			local args = { window = 5 }
			local _, case = diagnosis.with_memory(args, diagnosis.options(args))
			html.save(arg[1], require("ibtally.report.page").build(require("ibtally.report.shown").of(case)))
			local all = {}
			for i, port in ipairs(case.after.ports) do
			  local rates = ber.shown(port, case) or {}
			  all[i] = { rates.raw or false, rates.effective or false, rates.symbol or false }
			end
			print(json.encode(all))`), file)
		if !json.Valid([]byte(got.stdout)) {
			t.Fatalf("%+v", got)
		}
		r := openPage(t, browser, file)
		r.holds(`ports.length === 298 && ports.some((port) => port.ber?.[1] > 1e-8)`)
		r.run(`window.wanted = ` + got.stdout + `; undefined`)
		r.holds(`wanted.every((rates, i) => rates.every((rate, stage) => {
			const shown = ports[i].ber?.[stage] ?? null;
			return rate === false ? shown === null : shown !== null && Math.abs(shown - rate) <= rate / 1000;
		}))`)
	})

	t.Run("a link that slowed has no use", func(t *testing.T) {
		r := openReport(t, browser, "--fabric", writeServed(t, "slowed.lua", `sim.fat_tree {}
			sim.traffic { load = 0.6 }
			sim.degrade { port = "gpu006", rate = "1xHDR", at = 4 }`))
		r.want(toCells, "gpu006 mlx5_0/1")
		r.want("#links td:nth-last-child(2)", "?")
		r.holds(`ports.filter((port) => port.peer && port.use === null).length === 2 && ports.every((port) => port.use <= 1)`)
	})

	t.Run("a cable's past", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "report.html")
		if got := ibtally(t, "test", writeServed(t, "week_test.lua", fmt.Sprintf(rememberedFabric, file))); got.status != 0 {
			t.Fatalf("%+v", got)
		}
		r := openPage(t, browser, file)
		r.search("worsening-link")
		r.want(fromCells, "leaf01/3")
		r.run(geometry + `; window.values = (title) => [...all(".end:first-child figure")
			.find((figure) => figure.firstChild.textContent === title).querySelectorAll(".column")]
			.map((step) => parseFloat(step.ariaLabel.split(": ")[1].replace("at least ", ""))); undefined`)
		r.holds(`values("Raw BER").length === 7 && values("Raw BER").every((rate, i, rates) => !i || rate > rates[i - 1])`)
		r.holds(`values("Raw BER").at(-1) > 1e-6 && values("Celsius").every((celsius) => celsius > 20 && celsius < 80)`)
		r.has(".end p", "it counted no symbol errors")
		r.has(".end p", "After FEC: no day had enough errors for a rate.")

		r.search("gpu003")
		r.holds(`values("Link-downs by day").reduce((a, b) => a + b) === 4`)
		r.has(".end p", "<img src=x> was in leaf02/1")
		r.wantCount("img", 0)
		r.resize(640)
		r.holds(`all(".end figure").length > 6 && all(".end figure").every(inWindow)`)
	})

	t.Run("managers and switches", func(t *testing.T) {
		r := openReport(t, browser, "--fabric", writeServed(t, "hardware.lua", `sim.fat_tree { leaves = 3, spare = 1 }
			sim.node { name = "`+hostile+`" }
			sim.cable { from = "leaf01", to = "`+hostile+`" }
			sim.start_manager { port = "`+hostile+`", priority = 3 }
			sim.module { port = "leaf01/7", serial = "<img src=x>" }
			sim.degrade { port = "leaf01/7", rate = "2xHDR" }
			sim.dead_supply { node = "leaf02" }
			sim.dead_fan { node = "leaf02", fan = 3 }
			sim.hot_chip { node = "spine02", celsius = 90 }
			sim.chassis { node = "spine01", kind = "director" }`))
		r.wantCount("#managers li", 2)
		r.has("#managers li", "standby, priority 0")
		r.has("#managers li", hostile+": master, priority 3")
		r.search("leaf01/7")
		r.has("#links .end p", "serial <img src=x>")
		r.want("#switches tbody tr:first-child td:is(:nth-child(2), :nth-child(5), :nth-child(6))", "leaf02", "1 of 2 give power", "12, 1 at 0 rpm")
		r.has(".heat b.found", "leaf02")
		r.click("#switches th:nth-child(7) button")
		r.want("#switches td:nth-child(7)", "90 °C")
		r.run(`{ const search = document.querySelector("#switches input"); search.value = "dead-supply"; search.dispatchEvent(new Event("input")); }`)
		r.has("#switches .end p", "Supply 1: gives no power")
		r.wantCount("img", 0)
	})
}

const watchedFabric = `sim.fat_tree { leaves = 3 }
sim.flap { port = "gpu002", every = "10s", at = 6, lasting = 45 }
sim.degrade { port = "leaf02/5", rate = "2xHDR" }
sim.bad_cable { port = "gpu006", ber = 1e-8, at = 12, lasting = 5 }
sim.bad_cable { port = "gpu006", ber = 1e-8, at = 52, lasting = 5 }
sim.power_off { node = "leaf03", at = 35 }`

func TestPeerReportUnderServe(t *testing.T) {
	acks := filepath.Join(t.TempDir(), "acks")
	t.Setenv("IBTALLY_ACKS", acks)
	line := `{"address": "leaf02/5", "until": "2030-01-01T00:00:00Z", "by": "<b>ops", "note": "` + hostile + " `reboot`\"}"
	if err := os.WriteFile(acks, []byte(line), 0o644); err != nil {
		t.Fatal(err)
	}
	var page string
	serveRounds(t, watchedFabric, []string{"watch"}, func(s *servedRounds) bool {
		page = s.get("/report")
		return s.round < 9
	})
	r := openPage(t, startChromium(t), writeServed(t, "served.html", page))

	r.want(".tiles :is(dt, dd)", "Not acknowledged", "3", "Acknowledged", "1")
	r.want("li.acked .ack", "Acknowledged by <b>ops until 2030-01-01T00:00:00Z: "+hostile+" `reboot`")
	r.wantCount("img", 0)
	r.has(`[data-finding="3"].acked .severity`, "major, acknowledged")
	r.want("#tiers .mark.acked text", "4", "✓")
	r.wantCount("#tiers .fault.acked", 1)
	r.wantCount(".heat .found.acked", 2)
	r.holds(`getComputedStyle(document.querySelector(".heat .found.acked")).outlineStyle === "dotted"`)
	r.search("acknowledged")
	r.want("#links td:first-child", "4slow-link acknowledged")

	for text, want := range map[string][]string{"link-flap": {"2001-09-09 01:47", "4"}, "bad-cable": {"2001-09-09 01:47", "2"}} {
		r.search(text)
		r.want("#links td:is(:nth-child(5), :nth-child(6))", want...)
	}
	r.has(".life", "It has struck 4 times")

	// No reading has that switch any more.
	r.search("missing-switch")
	r.want("#count", "1 to 6 of 6")
	r.search("spine02 leaf03")
	r.want(toCells, "leaf03 (gone)")
	r.search("gpu010")
	r.want(fromCells, "leaf03 (gone)")
	r.has("#tiers .switch.gone", "× leaf03")
}
