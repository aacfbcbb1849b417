package main

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// outages each strike a fabric of 256 hosts between two rounds.
var outages = map[string]struct {
	scenario string
	lost     int // the nodes that must each have a fault
}{
	"hosts":  {`for i = 57, 256 do sim.power_off { node = ("gpu%03d"):format(i), at = 45 } end`, 200},
	"hung":   {`for i = 57, 256 do sim.silence { node = ("gpu%03d"):format(i), agent = "all", at = 45 } end`, 200},
	"leaves": {`for i = 3, 8 do sim.power_off { node = ("leaf%02d"):format(i), at = 45 } end`, 6},
}

func TestServeKeepsItsPaceInAMassOutage(t *testing.T) {
	const (
		beforeOutage = `sim.fat_tree { leaves = 8, spines = 2, hosts = 32 } sim.degrade { port = "leaf02/3", rate = "1xHDR" } `
		firstHit     = 3
		// In seconds, for both scripts together.
		firstLimit, laterLimit = 20, 3
	)
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			serveRounds(t, beforeOutage+outage.scenario, []string{"--interval", "30s"}, func(s *servedRounds) bool {
				took := 0.0
				for _, script := range []string{"metrics", "watch"} {
					s.want(script+"'s success", s.find(`ibtally_serve_script_success\{script="%s"\} (\d)`, script), "1")
					seconds, _ := strconv.ParseFloat(s.find(`ibtally_serve_script_duration_seconds\{script="%s"\} (\S+)`, script), 64)
					took += seconds
				}
				faults := strings.Count(s.get("/metrics"), "\nibtally_fault_open{")
				outcome := fmt.Sprintf("round %d took %.1f s, and left %d faults open", s.round, took, faults)
				t.Log(outcome)
				if took > firstLimit || took > laterLimit && s.round != firstHit {
					t.Error(outcome)
				}
				if s.round >= firstHit && faults != 1+outage.lost {
					t.Error(outcome)
				}
				return s.round < 6
			})
		})
	}
}
