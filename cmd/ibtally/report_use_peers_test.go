//go:build peers

package main

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func (r reportTab) holds(expression string) {
	r.t.Helper()
	if !r.comesTrue(expression) {
		r.t.Errorf("not true: %s", expression)
	}
}

// comesTrue waits for a JavaScript expression, since the page answers a new address or size in a later turn.
func (r reportTab) comesTrue(expression string) bool {
	r.t.Helper()
	const frames = 300
	script := `(async () => {
		for (let i = 0; i < ` + strconv.Itoa(frames) + `; i++) {
			if (` + expression + `) return true;
			await new Promise(requestAnimationFrame);
		}
		return false;
	})()`
	held, err := chromedp.Run(r.ctx, chromedp.Evaluate[bool](script, chromedp.EvalAwaitPromise))
	if err != nil {
		r.t.Errorf("%s: %v", expression, err)
	}
	return held
}

func (r reportTab) run(script string) { r.do(chromedp.Evaluate[chromedp.Void](script)) }

func (r reportTab) press(keys string) { r.do(chromedp.KeyEvent(keys)) }

// geometry gives the expressions of holds their helpers.
const geometry = `
	window.all = (selector) => [...document.querySelectorAll(selector)];
	window.box = (element) => element.getBoundingClientRect();
	window.inWindow = (element) => box(element).left >= 0 && box(element).right <= innerWidth;
	window.overlap = (a, b) => box(a).left < box(b).right && box(b).left < box(a).right &&
		box(a).top < box(b).bottom && box(b).top < box(a).bottom;
	undefined`

func (r reportTab) resize(width int64) {
	r.do(chromedp.EmulateViewport(width, 900))
	r.run(geometry)
	r.holds(`document.querySelector("#tiers svg").viewBox.baseVal.width <= innerWidth`)
}

// Neighbouring leaves have faults, and the names differ only in their middles.
const crowdedFabric = `
for s = 1, 2 do sim.node { name = "spine" .. s, type = "switch", ports = 64 } end
for l = 1, 40 do
  local leaf = ("frankfurt-hall2-rack%02d-infiniband-leaf"):format(l)
  sim.node { name = leaf, type = "switch", ports = 64 }
  for s = 1, 2 do sim.cable { from = leaf .. "/" .. (62 + s), to = "spine" .. s .. "/" .. l } end
  local host = "node" .. l .. " mlx5_0"
  sim.node { name = host }
  sim.cable { from = leaf .. "/1", to = host }
  if l >= 10 and l < 20 then sim.bad_cable { port = leaf .. "/1" } end
end
`

func TestPeerReportInAnyWindow(t *testing.T) {
	browser, crowded := startChromium(t), writeServed(t, "crowded.lua", crowdedFabric)
	const to = toCells

	t.Run("narrow", func(t *testing.T) {
		r := openReport(t, browser, "--fabric", crowded)
		r.resize(640)
		r.holds(`document.documentElement.scrollWidth <= innerWidth`)
		r.holds(`all("#tiers .caption, #tiers .name").every((text) => box(text).height >= 11)`)
		r.run(`document.querySelector("#ports .scroll").scrollLeft = 1000`)
		r.holds(`document.querySelector("#ports .scroll").scrollLeft > 0 && all(".heat span").every(inWindow)`)
		r.click(`[data-finding="0"] a`)
		r.holds(`all(".end").length === 2 && all(".end, ` + to + `").every(inWindow)`)
	})

	t.Run("names and badges", func(t *testing.T) {
		r := openReport(t, browser, "--fabric", crowded)
		for _, width := range []int64{1290, 640} {
			r.resize(width)
			r.wantCount(".mark", 10)
			r.holds(`all(".mark circle").every((badge) => !all(".host rect, .name").some((name) => overlap(badge, name)))`)
			r.holds(`all(".heat span[title]").every((name) => /rack\d\d|spine/.test(name.textContent))`)
			r.holds(`all(".heat span").every((name) => name.scrollWidth <= name.clientWidth)`)
			// Each name's line starts on the switch that has that name.
			r.holds(`all(".label").length > 0 && all(".label").every((label) => {
				const rack = label.textContent.match(/rack\d\d/)[0];
				const own = all(".switch").find((one) => one.textContent.includes(rack)).querySelector("rect").getBBox();
				return Math.abs(label.firstChild.getPointAtLength(0).x - own.x - own.width / 2) < 1;
			})`)
		}
	})

	t.Run("search", func(t *testing.T) {
		r := openReport(t, browser, "--fabric", crowded)
		for text, count := range map[string]string{
			"node1":                 "1 to 1 of 1",
			"node":                  "1 to 25 of 40",
			"node[1-3,12],node40":   "1 to 5 of 5",
			"node[01-03]":           "No link matches",
			"node[8-11] major":      "1 to 2 of 2",
			"4xHDR":                 "1 to 25 of 120",
			"SymbolErrorCounter":    "1 to 10 of 10",
			"node[1-99999999999] +": "1 to 10 of 10",
		} {
			r.search(text)
			r.want("#count", count)
		}
	})

	t.Run("print", func(t *testing.T) {
		r := openReport(t, browser, "--fabric", crowded)
		r.run(geometry)
		const shown = `all("[data-finding]").filter((item) => item.checkVisibility()).length`
		r.holds(shown + ` === 8`)
		_, err := chromedp.Call(r.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"})
		if err != nil {
			t.Fatal(err)
		}
		r.holds(shown + ` === 10`)
	})

	t.Run("keyboard and Back", func(t *testing.T) {
		r := openReport(t, browser, "--fabric", "demo")
		r.run(geometry)
		for _, step := range []struct{ group, keys, found string }{
			{"#tiers .switch", kb.ArrowRight, "1 to 7 of 7"},
			{"#tiers .mark", kb.ArrowRight, "gpu023 mlx5_0/1"},
			{".heat .cell", kb.ArrowDown + kb.ArrowRight, "gpu018 mlx5_0/1"},
		} {
			r.holds(`all("` + step.group + `[tabindex='0']").length === 1`)
			r.run(`all("` + step.group + `[tabindex='0']")[0].focus()`)
			r.press(step.keys + kb.Enter)
			r.holds(`document.activeElement.matches("tbody tr") && all("#links")[0].textContent.includes("` + step.found + `")`)
			r.run(`history.back()`)
			r.holds(`document.activeElement.matches("` + step.group + `")`)
		}
		r.run(`scrollTo(0, 0)`)
		r.click(`[data-finding="4"] a`)
		r.holds(`scrollY > 500 && all(".end p").some((p) => /^Waits: PortXmitWait \+\d+, [\d.]+ for each/.test(p.textContent))`)
		r.run(`history.back()`)
		r.holds(`scrollY < 100`)
	})

	t.Run("chart steps", func(t *testing.T) {
		folder := t.TempDir()
		const record = `local file
			for _ in clock.every(60, 4) do file = history.add(arg[1], pma.sweep(fabric.discover():ports())) end
			print(file)`
		last := strings.TrimSpace(ibtally(t, "--fabric", "demo", "--virtual-time", "-e", record, folder).stdout)
		r := openReport(t, browser, "--fabric", last, "--since", "3m", "--history", folder)
		r.run(geometry + `; all(".column[tabindex='0']")[0].focus()`)
		r.press(kb.End)
		r.holds(`all("figure .hint")[0].textContent === all("figure:first-child .column").at(-1).ariaLabel`)
	})

	t.Run("what is missing or saturated", func(t *testing.T) {
		earlier := filepath.Join(t.TempDir(), "earlier.snap")
		ibtally(t, "--fabric", writeServed(t, "whole.lua", `sim.fat_tree { leaves = 3 }`), "snapshot", earlier)
		r := openReport(t, browser, "--fabric", writeServed(t, "less.lua", `sim.fat_tree { leaves = 2 }`), "--expect", earlier)
		r.holds(`document.querySelector("[data-finding]").textContent.includes("leaf03")`)
		r.click(`[data-finding="0"] a`)
		r.has(toCells, "leaf03/5 (gone)")

		ibtally(t, "--fabric", "demo", "snapshot", earlier)
		r = openReport(t, browser, "--fabric", earlier)
		r.want(`.heat [title^="edge01/5 "]`, "≥65k")
	})
}
