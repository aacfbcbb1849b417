//go:build peers

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// reportTab is a report in headless Chromium.
type reportTab struct {
	t   *testing.T
	ctx context.Context
}

func startChromium(t *testing.T) context.Context {
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(debianProgram(t, "chromium", "chromium")), chromedp.Headless, chromedp.DisableGPU,
		chromedp.NoFirstRun, chromedp.WindowSize(1290, 900), chromedp.Flag("no-sandbox", os.Geteuid() == 0)}
	for _, name := range []string{"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync"} {
		options = append(options, chromedp.Flag(name, true))
	}
	ctx, expire := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(expire)
	ctx, release := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(release)
	ctx, closeBrowser := chromedp.NewContext(ctx)
	t.Cleanup(closeBrowser)
	reportTab{t, ctx}.do()
	return ctx
}

// openReport writes a report and loads it.
func openReport(t *testing.T, browser context.Context, args ...string) reportTab {
	t.Helper()
	file := filepath.Join(t.TempDir(), "report.html")
	if got := ibtally(t, append([]string{"report", "--output", file, "--virtual-time"}, args...)...); !strings.Contains(got.stdout, "Wrote") {
		t.Fatalf("status %d\n%s", got.status, got.stderr)
	}
	return openPage(t, browser, file)
}

// openPage loads a file. The test fails if the page logs anything, or asks for anything but itself.
func openPage(t *testing.T, browser context.Context, file string) reportTab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser)
	var mutex sync.Mutex
	var events []string
	err := chromedp.Listen(ctx, func(event any) {
		mutex.Lock()
		defer mutex.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			events = append(events, e.Request.URL)
		case *runtime.EventExceptionThrown:
			events = append(events, e.ExceptionDetails.Exception.Description)
		case *runtime.EventConsoleAPICalled:
			events = append(events, "console."+string(e.Type))
		case *log.EventEntryAdded:
			events = append(events, e.Entry.Text)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		closeTab()
		mutex.Lock()
		defer mutex.Unlock()
		if !slices.Equal(events, []string{"file://" + file}) {
			t.Errorf("requests and messages: %q", events)
		}
	})
	tab := reportTab{t, ctx}
	tab.do(chromedp.Navigate("file://" + file))
	tab.run(`window.answered = location.href; addEventListener("hashchange", () => { answered = location.href; })`)
	return tab
}

func (r reportTab) do(steps ...chromedp.Action[chromedp.Void]) {
	r.t.Helper()
	if err := chromedp.Do(r.ctx, steps...); err != nil {
		r.t.Fatal(err)
	}
}

// click waits until the page has answered a new address. A late answer would replace what the test types next.
func (r reportTab) click(selector string) {
	r.t.Helper()
	r.do(chromedp.Click(chromedp.CSS(selector)))
	r.holds(`answered === location.href`)
}

func (r reportTab) search(text string) {
	r.do(chromedp.Evaluate[chromedp.Void](`document.getElementById("search").value = ""`), chromedp.SendKeys(chromedp.CSS("#search"), text))
}

func (r reportTab) texts(selector string) []string {
	r.t.Helper()
	texts, err := chromedp.Run(r.ctx, chromedp.Evaluate[[]string]("[...document.querySelectorAll(`"+selector+"`)].map((e) => e.textContent)"))
	if err != nil {
		r.t.Fatal(err)
	}
	return texts
}

// want compares the texts of the first elements that match.
func (r reportTab) want(selector string, texts ...string) {
	r.t.Helper()
	list, _ := json.Marshal(texts)
	if !r.comesTrue(fmt.Sprintf("%s.every((text, i) => document.querySelectorAll(%q)[i]?.textContent === text)", list, selector)) {
		got := r.texts(selector)
		r.t.Errorf("%s has %q, want it to start with %q", selector, got[:min(len(got), 10)], texts)
	}
}

func (r reportTab) wantCount(selector string, count int) {
	r.t.Helper()
	if !r.comesTrue(fmt.Sprintf("document.querySelectorAll(%q).length === %d", selector, count)) {
		r.t.Errorf("%s matches %d elements, want %d", selector, len(r.texts(selector)), count)
	}
}

const fromCells, toCells = "#links td:nth-child(2)", "#links td:nth-child(3)"

const reportedFabric = `sim.fat_tree { leaves = 3, hosts = 10, spare = 1 }
sim.node { name = '</script><img src=x>"\255' }
sim.cable { from = "leaf01/13", to = '</script><img src=x>"\255' }
sim.rise { port = "leaf01/13", counters = { PortRcvErrors = 4 } }
sim.rise { port = "leaf02/11", counters = { SymbolErrorCounter = 200 } }
sim.rise { port = "leaf03/1", counters = { PortXmitDiscards = 1 } }
sim.flow { from = "gpu002", to = "gpu003", bytes_per_second = 20e9 }
`

func TestPeerReportInChromium(t *testing.T) {
	browser, scenario := startChromium(t), writeServed(t, "fabric.lua", reportedFabric)
	const from, to, errors = fromCells, toCells, "#links td:nth-child(6)"
	t.Run("table", func(t *testing.T) {
		r := openReport(t, browser, "--fabric", scenario)
		r.want("#count", "1 to 25 of 37")
		r.click("#links th:nth-child(6) button")
		r.want(errors, "1,000", "20", "5", "0")
		r.click("#links th:nth-child(6) button")
		r.want(errors, "0")
		r.click("#links th:nth-child(2) button")
		r.want(from, "leaf01/1", "leaf01/2", "leaf01/3")
		r.click("#next")
		r.want("#count", "26 to 37 of 37")
		r.search("LEAF02 spine")
		r.want(to, "spine01/2", "spine02/2")
		r.search("leaf01/1")
		r.want("#count", "1 to 1 of 1")
		r.search("<img")
		r.want(to, `</script><img src=x>"/1`)
		r.wantCount("img", 0)
		r.search("nosuch")
		r.want("#count", "No link matches")
	})
	t.Run("pictures", func(t *testing.T) {
		r := openReport(t, browser, "--fabric", scenario)
		r.want("#tiers .caption .quiet", "3 switches", "2 switches")
		r.wantCount("#tiers .fault", 3)
		r.want(".heat .level4, .heat .level2, .heat .level1", "1k", "20", "5")
		r.click(".heat .level4")
		r.want(".details p", "Errors that rose: SymbolErrorCounter 1000")
		r.click("#ports button:nth-child(2)")
		r.want(".heat .level3", "80", "80")
		r.click(`[data-finding="1"] a`)
		r.want(from, "leaf02/11")
	})
	t.Run("history", func(t *testing.T) {
		folder := t.TempDir()
		last := strings.TrimSpace(ibtally(t, "--fabric", scenario, "--virtual-time", "-e",
			`local file for _ in clock.every(60, 4) do file = history.add(arg[1], pma.sweep(fabric.discover():ports())) end print(file)`, folder).stdout)
		r := openReport(t, browser, "--fabric", last, "--since", "3m", "--history", folder)
		r.wantCount("figure", 6)
		r.wantCount("figure:first-child .step", 3)
		r = openReport(t, browser, "--fabric", last)
		r.want("#ports button:disabled", "Use", "Congestion")
	})
	t.Run("12000 ports", func(t *testing.T) {
		r := openReport(t, browser, "--fabric", writeServed(t, "large.lua", benchedFabrics[0].scenario+` sim.bad_cable { port = "leaf150/12" } sim.dead_supply { node = "leaf07" }`))
		r.want("#count", "1 to 25 of 6000")
		r.want("#tiers .caption .quiet", "200 switches", "200 switches", "100 switches")
		r.click("#more")
		r.wantCount(".heat > div", 225)
		r.search("bad-cable")
		r.want(from, "leaf150/12")
		r.run(`for (const row of [...document.querySelectorAll("#switches tbody tr")].slice(0, 2)) row.click()`)
		r.has("#switches .end p", "Supply 1: gives no power")
		r.has("#switches .end .command", "ibtally inspect 0x")
	})
}
