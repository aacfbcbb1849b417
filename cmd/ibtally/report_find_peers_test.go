//go:build peers

package main

import (
	"slices"
	"strings"
	"testing"
)

const missingHardware = `sim.fat_tree { leaves = 4, spines = 2, hosts = 8 }
sim.traffic { load = 0.3 }
sim.power_off { node = "gpu030", at = "1s" }
sim.unplug { port = "leaf03/9", at = "1s" }
sim.silence { node = "gpu005", agent = "all", at = "1s" }`

const twoRailHosts = `sim.fat_tree { leaves = 2, spare = 1 }
for rail = 1, 2 do
  sim.node { name = "dual1 mlx5_" .. rail }
  sim.cable { from = "leaf0" .. rail, to = "dual1 mlx5_" .. rail }
  sim.power_off { node = "dual1 mlx5_" .. rail, at = 1 }
end`

func TestPeerReportShowsWhatHasGone(t *testing.T) {
	browser := startChromium(t)
	const ends = fromCells + ", " + toCells

	t.Run("hosts and a cable", func(t *testing.T) {
		r := openReport(t, browser, "--fabric", writeServed(t, "missing.lua", missingHardware))
		r.search("major")
		r.want("#count", "1 to 2 of 2")
		r.want(ends, "leaf03/9", "spine01/3", "leaf01/5", "gpu005 mlx5_0/1 (gone)")
		r.search("gpu030")
		r.want(ends, "leaf04/6", "gpu030 mlx5_0/1 (gone)")
		r.has(".end p", "It is not on the fabric.")
		r.wantCount("#tiers .mark", 3)
		r.wantCount("#tiers .fault", 3)
		r.want("#tiers .host.gone text", "× gpu005 mlx5_0", "× gpu030 mlx5_0")
		r.wantCount(".heat .found", 4)
		r.wantCount("[data-finding] .place a", 3)
		r.want(".tiles div:nth-child(5) :is(dt, dd)", "Cables", "37")
	})

	t.Run("a switch", func(t *testing.T) {
		r := openReport(t, browser, "--fabric", writeServed(t, "switch.lua", `sim.fat_tree { leaves = 3 } sim.power_off { node = "leaf02", at = 1 }`))
		r.click("#tiers .mark")
		r.want("#count", "1 to 6 of 6")
		r.search("gpu007")
		r.want(ends, "leaf02/3 (gone)", "gpu007 mlx5_0/1 (gone)")
		r.wantCount("#tiers .fault", 2)
		r.want("#tiers .switch.gone text", "× leaf02")
		r.want("#tiers .caption .quiet", "2 switches", "2 switches")
		r.want(".heat div:has(b.found) .cell", "×", "×")
	})

	t.Run("a host with two links", func(t *testing.T) {
		r := openReport(t, browser, "--fabric", writeServed(t, "rails.lua", twoRailHosts))
		r.want("[data-finding] b", "missing-host")
		r.search("dual1")
		r.want(ends, "leaf01/7", "dual1 mlx5_1/1 (gone)", "leaf02/7", "dual1 mlx5_2/1 (gone)")
		r.wantCount("#tiers .fault", 2)
	})

	t.Run("what only a plan has", func(t *testing.T) {
		plan := writeServed(t, "plan.csv", "Source Device,Source Port,Dest Device,Dest Port\nleaf01,7,gpu099,mlx5_0\nleaf09,1,spine01,3\n")
		r := openReport(t, browser, "--fabric", writeServed(t, "fewer.lua", `sim.fat_tree { spare = 1 }`), "--expect", plan, "--partial")
		r.wantCount("#tiers .mark", 2)
		r.click(`[data-finding="0"] a`)
		r.want("#count", "1 to 1 of 1")
		r.want(fromCells, "leaf09 (gone)")
		r.search("gpu099")
		r.want(ends, "leaf01/7", "gpu099 mlx5_0")
	})
}

func TestPeerReportSearch(t *testing.T) {
	browser := startChromium(t)
	check := func(r reportTab, found map[string]string) {
		for text, want := range found {
			r.search(text)
			got := r.texts(fromCells)
			if slices.Sort(got); strings.Join(got, " ") != want {
				r.t.Errorf("%q finds %q, want %s", text, got, want)
			}
		}
	}

	t.Run("rates, cables and lists", func(t *testing.T) {
		check(openReport(t, browser, "--fabric", "demo"), map[string]string{
			"4xFDR":         "edge01/4",
			"4X FDR10":      "edge01/5",
			"fdr":           "edge01/4",
			"2X HDR":        "leaf04/10",
			"4X HDR gpu058": "",
			"2x":            "lab01/4 leaf04/10",
			"300 Gb/s":      "edge01/1",

			"spine02/3 <-> leaf03/18":                       "leaf03/18",
			"spine02/3<->leaf03/17":                         "",
			"leaf02/7 <-> gpu023 mlx5_0/1":                  "leaf02/7",
			"leaf02/7 to gpu023 mlx5_0/1":                   "leaf02/7",
			"0xfc6a1c0300b01501/7 <-> 0xb8cef60300a01c02/1": "leaf02/7",

			"gpu001, gpu017":                                        "leaf01/1 leaf02/1",
			"gpu001,nosuch,gpu017,":                                 "leaf01/1 leaf02/1",
			"leaf01/1,leaf02/2":                                     "leaf01/1 leaf02/2",
			"gpu023 mlx5_0/1, gpu058 mlx5_0/1":                      "leaf02/7 leaf04/10",
			"bad-cable, link-flap":                                  "leaf02/7 leaf03/18",
			"gpu[023,058], gpu001 critical":                         "leaf02/7",
			"spine02/3 <-> leaf03/18, leaf02/7 <-> gpu023 mlx5_0/1": "leaf02/7 leaf03/18",
		})
	})

	t.Run("cages", func(t *testing.T) {
		const first, second = "leaf01/3 (cage 1/2/1)", "leaf02/3 (cage 1/2/1)"
		scenario := writeServed(t, "ndr.lua", `sim.fat_tree { hosts = 62, rate = "4xNDR" }`)
		check(openReport(t, browser, "--fabric", scenario), map[string]string{
			"1/2/1":                        first + " " + second,
			"cage 1/2/1":                   first + " " + second,
			"leaf01/1/2/1":                 first,
			"leaf01/2/1":                   first,
			"leaf02 1/2/1":                 second,
			first + " <-> gpu003 mlx5_0/1": first,
		})
	})
}

// Each host has many adapters, whose names are then rarer than its number.
const longHostNames = `sim.node { name = "leaf1", type = "switch" }
for i, host in ipairs { "frankfurt-hall2-gpu-node-0417", "averylongnameofacomputenode0418bis", "node0419.cluster.research.example.org" } do
  for rail = 1, 8 do
    local name = ("%s mlx5_%d"):format(host, rail)
    sim.node { name = name }
    sim.cable { from = "leaf1/" .. (i * 8 + rail), to = name }
  end
  sim.bad_cable { port = "leaf1/" .. (i * 8 + 1) }
end`

// cutNumbers lists the numbers that are on two lines, or that an edge hides in part. Times and GUIDs count too.
const cutNumbers = `window.cutNumbers = () => {
	const cut = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
	while (walker.nextNode()) {
		const text = walker.currentNode, frame = box(text.parentElement.closest(".scroll, svg") ?? document.documentElement);
		for (const word of text.data.matchAll(/\d(?:[\dxa-fTZ]|[.:/-](?=\d)|,\d{3}(?![\d\]-]))*/g)) {
			const range = new Range();
			range.setStart(text, word.index);
			range.setEnd(text, word.index + word[0].length);
			const lines = [...range.getClientRects()];
			const crosses = (edge) => lines.some((line) => line.left < edge - 1 && line.right > edge + 1);
			if (new Set(lines.map((line) => line.top)).size > 1 || crosses(frame.left) || crosses(frame.right)) cut.push(word[0]);
		}
	}
	return cut;
}; undefined`

func TestPeerReportKeepsNumbersWhole(t *testing.T) {
	browser := startChromium(t)

	t.Run("in host names", func(t *testing.T) {
		r := openReport(t, browser, "--fabric", writeServed(t, "long.lua", longHostNames))
		for _, number := range []string{"0417", "0418", "0419"} {
			r.has("#tiers .host text", number)
		}
		r.holds(`nodes.filter((node) => !node.isSwitch).every((node) => [8, 12, 24].every((most) => {
			const name = shorten(node, most);
			return name.length <= most && /041\d/.test(name);
		}))`)
	})

	t.Run("in a narrow window", func(t *testing.T) {
		for _, source := range []string{"demo", writeServed(t, "crowded.lua", crowdedFabric)} {
			r := openReport(t, browser, "--fabric", source)
			r.run(cutNumbers)
			r.click("#links tbody tr")
			for _, width := range []int64{900, 660, 640, 620} {
				r.resize(width)
				for _, view := range []string{"Totals", "Latest"} {
					r.view(view)
					r.run(`all("#links tbody tr")[0].click()`)
					r.run(`document.title = cutNumbers()`)
					if cut := r.texts("head title")[0]; cut != "" {
						t.Errorf("at %d px these are cut: %.300s", width, cut)
					}
				}
			}
		}
	})

	t.Run("commands are code", func(t *testing.T) {
		r := openReport(t, browser, "--fabric", "demo")
		r.want("#findings .command", "ibportstate -G 0xfc6a1c0300b00101 3 disable", "ibtally unstick")
		r.want("#unchecked .command", "ibtally unstick")
		r.holds(`!document.body.innerText.includes("\u0060")`)
	})
}
