package main

import (
	"regexp"
	"strings"
	"testing"
)

// practice is a shell that has been set up for one case by the recipe of docs/symptoms.md.
type practice struct {
	t     *testing.T
	dir   string
	setup string
}

// newPractice types the recipe's exports, and then the commands in the row of a file.
func newPractice(t *testing.T, file string) practice {
	_, recipe, _ := strings.Cut(read(t, root+"/docs/symptoms.md"), "## Trying these without hardware")
	p := practice{t: t, dir: newExampleFolder(t).dir}
	for _, export := range regexp.MustCompile(`(?m)^\$ (export .*\n)`).FindAllStringSubmatch(recipe, -1) {
		p.setup += strings.NewReplacer("FILE", file, "$(mktemp -d)", p.dir+"/state").Replace(export[1])
	}
	row := regexp.MustCompile("(?m)^.*\\| `" + regexp.QuoteMeta(file) + "`.*$").FindString(recipe)
	for _, quoted := range regexp.MustCompile("`([^`]*)`").FindAllStringSubmatch(row, -1) {
		if command := quoted[1]; strings.HasPrefix(command, "export ") {
			p.setup += command + "\n"
		} else if strings.Contains(command, "ibtally watch") {
			expect(t, p.run(command), 1)
		}
	}
	return p
}

// run gives the output with each run of white space as one space.
func (p practice) run(line string) outcome {
	got := finish(p.t, onDemo(p.dir, "sh", "-c", p.setup+line))
	got.stdout = strings.Join(strings.Fields(got.stdout), " ")
	return got
}

func TestPracticeOfADeadJob(t *testing.T) {
	t.Parallel()
	p := newPractice(t, "night.lua")
	expect(t, p.run("ibtally events --at 03:10 --hosts 'gpu[001-016]'"), 1, "2026-01-05 03:04:30 UTC opened")
	expect(t, p.run("ibtally inspect leaf02/9"), 1, "The memory has it open since", "cuts off gpu[009-016]. Reseat")
	expect(t, p.run("ibtally repairs"), 1, "2 jobs")
	expect(t, p.run("ibtally health --hosts 'gpu[001-016]'"), 1, "1 finding", "The memory has it open since")
	expect(t, p.run("ibtally health --since 12h"), 1, "Seen between 2026-01-05 03:04:00 UTC", "> Pulling the module")
	expect(t, p.run("ibtally events --worst"), 1, "last at 2026-01-05 03:07:00 UTC")
}

func TestPracticeOfAFlap(t *testing.T) {
	t.Parallel()
	p := newPractice(t, "flap.lua")
	expect(t, p.run("ibtally events --clean leaf03/2 --since 2h"), 1, "2026-01-05 09:57:00 UTC")
	expect(t, p.run("env -u USER -u LOGNAME -u SUDO_USER ibtally ack leaf03/2 --for 3d"), 0, "until 2026-01-08 10:00", ", by ")
	expect(t, p.run("ibtally repaired leaf03/2"), 0)
	expect(t, p.run("ibtally events --clean leaf03/2"), 3, "nothing has been watched since")
}

func TestPracticeOfRepairs(t *testing.T) {
	t.Parallel()
	p := newPractice(t, "week.lua")
	expect(t, p.run("ibtally ack leaf02/1 --from now --for 2h"), 0)
	expect(t, p.run("ibtally repaired leaf02/1"), 0, "anew at 2026-01-07 11:00:00 UTC", "a simulated fabric starts anew")
	expect(t, p.run("ibtally repairs --plan plan.csv"), 0, "too early leaf02/1")
}

func TestPracticeOfAnOldFabric(t *testing.T) {
	t.Parallel()
	expect(t, newPractice(t, "old.lua").run("ibtally retire leaf03/8"), 0, "retired at")
}

func TestPracticeOfANewPod(t *testing.T) {
	t.Parallel()
	// One module of the spine has the only uplinks of both leaves.
	expect(t, newPractice(t, "pod.lua").run("ibtally repairs"), 1, "It interrupts gpu[001-004].")
}

func TestPracticeOfATicket(t *testing.T) {
	t.Parallel()
	p := newPractice(t, "demo")
	expect(t, p.run("ibtally inspect spine02/3"), 1, "Rates over raw, effective: the last 120 d; symbol: the")
	expect(t, p.run("ibtally inspect leaf01/1"), 0, "Waits +", "Errors rose none none")
}

func TestPracticeOfADump(t *testing.T) {
	t.Parallel()
	p := newPractice(t, "ibdiagnet2")
	expect(t, p.run("ibtally health"), 1, "minor module-alarm")
	expect(t, p.run("ibtally cables"), 1, "FAIL Quantum-2 Mellanox Technologies #bb0200/1 <-> gpu01 mlx5_0/1 20% ")
	expect(t, p.run("ibtally inspect 'gpu01 mlx5_0/1'"), 1, "are within their limits", "include the host's reboots")
	expect(t, p.run("ibtally repairs"), 1, "a GUID is an adapter", "It interrupts gpu[03-04]")
	expect(t, p.run("ibtally --format csv repairs"), 1, ",Quantum-2 Mellanox Technologies #bb0200,")
}
