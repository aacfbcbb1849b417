package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func BenchmarkReport(b *testing.B) {
	for _, size := range benchedFabrics {
		b.Run(size.name, func(b *testing.B) { benchScript(b, size.scenario, "report", "--output", os.DevNull) })
	}
}

func TestAnOfferedPageIsBuiltOnlyOnRequest(t *testing.T) {
	script := writeServed(t, "mine.lua", `
		local builds = 0
		clock.rounds { every = 1, work = function(round)
		  out.metric("builds", builds)
		  html.offer(function()
		    builds = builds + 1
		    assert(round ~= 4, "SECRET")
		    return html.element("html", { "page of round ", round })
		  end)
		  assert(round ~= 5, "the script ends")
		end }`)
	serveRounds(t, "sim.fat_tree {}", []string{script}, func(s *servedRounds) bool {
		page := func() string { return regexp.MustCompile(`round \d+|SECRET`).FindString(s.get("/report")) }
		switch s.round {
		case 3:
			s.want("the builds before any request", s.find(`builds (\d+)`), "0")
			s.want("the page", page(), "round 3")
			s.want("the page again", page(), "round 3")
		case 4:
			s.want("the builds after two requests", s.find(`builds (\d+)`), "1")
			s.want("the page after an error in building it", page(), "round 3")
		case 5:
			s.want("the page after the script has ended", page(), "round 3")
		case 6:
			s.want("the page of the script's new start", page(), "round 1")
		}
		return s.round < 6
	})
}

func TestAPageThatNeverEndsDoesNotStopTheRounds(t *testing.T) {
	script := writeServed(t, "mine.lua", `clock.rounds { every = 1, work = function(round)
		  out.metric("own_round", round)
		  html.offer(function() while true do end end)
		end }`)
	serveRounds(t, "sim.fat_tree {}", []string{"--max-time", "1s", script}, func(s *servedRounds) bool {
		if s.round == 1 && !strings.Contains(s.get("/report"), "could not be built") {
			t.Error("the request did not fail")
		}
		s.want("the script's own round", s.find(`own_round (\d+)`), "1")
		return s.round < 2
	})
}
