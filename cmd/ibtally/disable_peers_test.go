//go:build peers

package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

var (
	adapterLID     = regexp.MustCompile(`(?m)^CA +(\d+) `)
	switchToSwitch = regexp.MustCompile(`(?m)^SW .* - SW `)
)

// updnLab is a planted tree on ibsim, under OpenSM's up-down routing from the top tier.
type updnLab struct {
	*simulator
	topology string
	options  []string
}

func startUpdn(t *testing.T, tree *plantedTree) *updnLab {
	topology := ibtally(t, "--fabric", tree.write(t), "topology").stdout
	lab := &updnLab{simulator: startUnmanagedIbsim(t, localFirst(strings.ReplaceAll(topology, "enhanced port 0", "base port 0"))), topology: topology}
	roots := map[int]string{}
	for name, tier := range tree.tier {
		roots[tier] += tree.guid[name] + "\n"
	}
	lab.options = []string{"-R", "updn", "-a", lab.file("roots", roots[len(roots)])}
	lab.reroute()
	return lab
}

// reroute starts a new manager, so that the test knows when the routes are done.
func (lab *updnLab) reroute() {
	if lab.manager != nil {
		stop(lab.manager)
	}
	lab.startManager(lab.options...)
	if !strings.Contains(lab.managerLog, "updn tables configured on all switches") {
		lab.t.Fatalf("OpenSM did not route by updn:\n%s", lab.managerLog)
	}
}

// disable runs a command as it was printed. The host "" is the first.
func (lab *updnLab) disable(command, host string) {
	words := realTool(strings.Fields(command))
	if host != "" {
		id := regexp.MustCompile(`"(H-\w+)"\s+# "` + host + ` `).FindStringSubmatch(lab.topology)[1]
		words = append([]string{"env", "SIM_HOST=" + id}, words...)
	}
	got := lab.run(words)
	if strings.Contains(got.stderr, lostManager) {
		got = lab.run(words)
	}
	if got.status != 0 {
		lab.t.Fatalf("%s: %+v", command, got)
	}
	lab.reroute()
}

// unreached counts the hosts, and the pairs of them between which ibtracert finds no way.
func (lab *updnLab) unreached() (hosts, pairs int) {
	lids := adapterLID.FindAllStringSubmatch(lab.real("ibnetdiscover", "-p").stdout, -1)
	for _, from := range lids {
		for _, to := range lids {
			if from[1] != to[1] && lab.real("ibtracert", from[1], to[1]).status != 0 {
				pairs++
			}
		}
	}
	return len(lids), pairs
}

func (lab *updnLab) cables() int {

	return len(switchToSwitch.FindAllString(lab.real("ibnetdiscover", "-p").stdout, -1)) / 2

}

// hostOn gives the first host of a switch, or "".
func (p *plantedTree) hostOn(name string) string {
	for i := range len(p.home) {
		if host := fmt.Sprint("host", i+1); p.home[host+" mlx5_0"] == name {
			return host
		}
	}
	return ""
}

func TestPeerCommandsLeaveEveryHostItsRoutes(t *testing.T) {
	t.Parallel()
	for _, seed := range []uint64{3, 13, 37, 39} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			tree := plantTree(seed)
			given := tree.advice(t)
			lab := startUpdn(t, tree)
			before := lab.cables()
			for _, command := range given.commands {
				lab.disable(command, given.from[command])
			}
			if gone := before - lab.cables(); gone != len(given.commands) || gone == 0 {
				t.Fatalf("%d commands took out %d cables", len(given.commands), gone)
			}
			if hosts, pairs := lab.unreached(); hosts != len(tree.home) || pairs > 0 {
				t.Fatalf("after %q, %d of %d hosts are there, and %d pairs have no route", given.commands, hosts, len(tree.home), pairs)
			}

			// The rig must be able to show harm, so a link goes that was to stay for the sake of a path.
			for _, c := range tree.cables {
				if given.mustStay[c] == "no-path" && tree.hostOn(c.lower) != "" {
					lab.disable(fmt.Sprintf("ibportstate -G %s %d disable", tree.guid[c.lower], c.lowerPort), tree.hostOn(c.lower))
					if hosts, pairs := lab.unreached(); hosts == len(tree.home) && pairs == 0 {
						t.Errorf("without %v, every host still has its routes", c)
					}
					return
				}
			}
			t.Error("this seed has no link that must stay for a path")
		})
	}
}
