//go:build peers

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// labScript is a shell script whose steps each leave their outcome in a folder.
type labScript struct {
	t     *testing.T
	dir   string
	lines []string
}

// step adds a command, and gives a function that reads its outcome once the script has run.
func (s *labScript) step(command string) func() outcome {
	name := strconv.Itoa(len(s.lines))
	s.lines = append(s.lines, fmt.Sprintf("{ %s; } >%s.out 2>%[2]s.err; echo $? >%[2]s.status", command, name))
	return func() outcome {
		base := filepath.Join(s.dir, name)
		status, err := strconv.Atoi(strings.TrimSpace(read(s.t, base+".status")))
		if err != nil {
			s.t.Fatalf("%s: %v", command, err)
		}
		return outcome{read(s.t, base+".out"), read(s.t, base+".err"), status}
	}
}

// wants adds a command, and checks its status and output once the script has run.
func (s *labScript) wants(command string, status int, texts ...string) func() {
	got := s.step(command)
	return func() { s.t.Helper(); expect(s.t, got(), status, texts...) }
}

// same adds two commands that must both succeed and print the same.
func (s *labScript) same(theirCommand, ourCommand string) func() {
	theirs, ours := s.step(theirCommand), s.step(ourCommand)
	return func() {
		if diff := cmp.Diff(theirs(), ours(), cmp.AllowUnexported(outcome{})); diff != "" || ours().status != 0 {
			s.t.Errorf("%s: status %d (-theirs +ours):\n%s", ourCommand, ours().status, diff)
		}
	}
}

func (s *labScript) run(lab *exec.Cmd, checks []func()) {
	write(s.t, filepath.Join(s.dir, "steps"), strings.Join(s.lines, "\n")+"\n")
	lab.Dir = s.dir
	if got := finish(s.t, lab); got.status != 0 {
		s.t.Fatalf("%v: %+v", lab, got)
	}
	for _, check := range checks {
		check()
	}
}

func labProgram(name string) string {
	path, _ := filepath.Abs("../../.ci/lab/" + name)
	return path
}

func TestPeerRealKernel(t *testing.T) {
	t.Parallel()
	s := &labScript{t: t, dir: t.TempDir()}
	compile := exec.Command("go", "test", "-c", "-tags", "peers", "-o", filepath.Join(s.dir, "umad.test"), "../../hw/internal/umad")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0")
	expect(t, finish(t, compile), 0)
	expect(t, finish(t, exec.Command("cp", binary(), s.dir)), 0)

	// The client fails until the server listens.
	const pingpong = "ibv_rc_pingpong -d rxe0 -g 1 -n 100"
	checks := []func(){
		s.wants("cp ibtally umad.test /bin/ && chmod 755 /bin/ibtally", 0),
		s.wants(pingpong+" & for i in $(seq 200); do "+pingpong+" 127.0.0.1 && break; done; wait $!", 0, "100 iters"),
		s.wants("ibtally rdmastat", 0, "link rxe0/1 sent_pkts ", " rdma_sends 200 "),
	}
	for _, words := range []string{"show", "-j show", "-p show link rxe0/1", "-jp show", "qp show", "-j qp show", "qp mode", "-j qp mode", "mode supported"} {
		flags, rest := "", words
		if strings.HasPrefix(words, "-") {
			flags, rest, _ = strings.Cut(words, " ")
		}
		theirs, ours := "rdma "+flags+" statistic "+rest, "ibtally rdmastat "+words
		checks = append(checks, s.same(theirs, ours))
		if strings.HasSuffix(rest, "show") {
			checks = append(checks, s.same("su user -c '"+theirs+"'", "su user -c '"+ours+"'"))
		}
	}
	checks = append(checks,
		s.wants("ibtally rdmastat show link rxe0/2", 2, "it has rxe0/1"),
		s.wants("ibtally rdmastat --sysfs /sys", 0, " rdma_sends 200 "),
		s.wants(`ibtally -e 'for _, qp in ipairs(rdma.qps()) do print(qp.command, qp.lqpn) end'`, 0, "ib_core\t1"),
		s.wants("ibtally perfquery", 3, "rxe0/1: link layer Ethernet"),
		s.wants("ibtally hostcheck --expect rxe0/1", 0),
		s.wants("/usr/bin/ip link set d0 down; ibtally hostcheck", 1, "expected Active, found Down", "link_downed: expected no rise, found a rise of 1"),
		s.wants("rdma link delete rxe0 && /usr/bin/ip link set d0 up && rdma link add rxe0 type rxe netdev d0", 0),
		s.wants("/usr/bin/ip link add v0 type veth peer name v1 && /usr/bin/ip link set v1 up && /usr/bin/ip link set v0 up && "+
			"rdma link add rxe1 type rxe netdev v0", 0),
		s.wants(`su user -c "ibtally -e 'print(unpack(rdma.netdevs([[rxe1/1]])))'"`, 0, "v0\n"),
		s.same(`su user -c '/usr/bin/ethtool -S v0' | sed 1d | tr -d ' ' | sort`,
			`su user -c "ibtally -e 'local s = rdma.net_counters([[rxe1/1]]); for _, n in ipairs(s:names()) do print(n .. [[:]] .. s[n]) end'" | sort`),
		s.wants(`ethtool -S v0`, 0, "peer_ifindex"),
		s.wants("rdma link delete rxe1", 0),
		s.wants("umad.test -test.v -test.run Guest -test.timeout 60s", 0,
			"PASS: TestGuestPipelinedQueries", "PASS: TestGuestTimeout", "PASS: TestGuestWithoutAResponder", "PASS: TestGuestRemoval"),
		s.wants("ibtally rdmastat", 3, "no RDMA device"),
	)
	s.run(exec.Command(labProgram("with-rxe"), s.dir, "sh steps"), checks)
}

func TestPeerRealIbacm(t *testing.T) {
	t.Parallel()
	for mode, service := range map[string]string{"unix": "", "loop": " -S 127.0.0.1"} {
		t.Run(mode, func(t *testing.T) {
			s, theirs, ours := &labScript{t: t, dir: t.TempDir()}, "ib_acme"+service+" ", binary()+" acmperf "
			var checks []func()
			// The daemon's order is node-b, node-a, node-c. Endpoint N is asked N times, so that no row can pass for
			// another. With no subnet manager the answer is "no data", the third counter.
			for _, n := range "211333" {
				checks = append(checks, s.wants(fmt.Sprintf("%s -f i -s 192.0.2.%c -d 192.0.2.%[2]c", theirs, n), 255, "No data available"))
			}
			for _, flags := range []string{"-P", "-P col", "-P 1", "-e", "-e 1", "-e 2", "-P s -f n -s node-b", "-P s -f i -s 192.0.2.3", "-P s -f i -s 2001:db8::1"} {
				checks = append(checks, s.same(theirs+flags, ours+flags))
			}
			all := s.step(ours + "-P all")
			for i, name := range []string{"node-b", "node-a", "node-c"} {
				checks = append(checks, s.same(theirs+"-P s -f n -s "+name, fmt.Sprint(ours, "-P ", i+1)))
			}
			checks = append(checks, s.same(theirs+"-P", ours+service),
				s.wants(ours+"-P s -s 192.0.2.99", 2, "no endpoint with the address"),
				s.wants(binary()+` -e 'acm.resolve("192.0.2.3", { source = "192.0.2.3" })'`, 3, "ibacm answered: no data"),
				s.wants(theirs+"-P s -f n -s node-c", 0, ",0,0,4,0,"),
				func() {
					var unanswered []string
					for _, row := range regexp.MustCompile(`(?m)^[^,\n]+,\d+,\d+,(\d+),`).FindAllStringSubmatch(all().stdout, -1) {
						unanswered = append(unanswered, row[1])
					}
					if strings.Join(unanswered, " ") != "1 2 3" {
						t.Errorf("-P all: %+v", all())
					}
				})
			lab := exec.Command(labProgram("with-ibacm"), "sh", "steps")
			lab.Env = append(os.Environ(), "SERVER_MODE="+mode)
			s.run(lab, checks)
		})
	}
}

func TestSamplesHostcheck(t *testing.T) {
	const unwatched = "it has no error counter to watch"
	dir, trees := t.TempDir(), map[string]struct {
		ports        int
		rate, unseen string
	}{
		"sysfs-h100-gpud":              {9, "200", "mlx5_1/1: LinkDownedCounter is stuck at 255"},
		"sysfs-rdma_exporter/basic":    {1, "100", unwatched},
		"sysfs-rdma_exporter/symlink":  {1, "100", unwatched},
		"sysfs-rdma_exporter/efa":      {1, "100", unwatched},
		"sysfs-rdma_exporter/guest_vf": {1, "100", unwatched},
		"sysfs-rdma_exporter/vf":       {2, "400", unwatched},
	}
	for _, name := range []string{"sysfs-h100-gpud", "sysfs-rdma_exporter"} {
		archive, _ := sample(t, "sysfs/"+name+".tar")
		expect(t, finish(t, exec.Command("tar", "-xf", archive, "-C", dir, "--one-top-level="+name)), 0)
	}
	check := func(tree string, args ...string) outcome {
		return ibtally(t, append([]string{"hostcheck", "--sysfs", filepath.Join(dir, tree), "--state", filepath.Join(dir, filepath.Base(tree)+".json")}, args...)...)
	}
	for tree, want := range trees {
		if got := check(tree, "--links-only", "--ports", strconv.Itoa(want.ports), "--rate", want.rate); got.status != 0 || got.stdout != "" {
			t.Errorf("%s: %+v", tree, got)
		}
		expect(t, check(tree, "--links-only", "--ports", "99", "--rate", "800"), 1,
			fmt.Sprintf("expected 99, found %d\n", want.ports), "expected 800 Gb/sec, found "+want.rate+" Gb/sec")
		expect(t, check(tree), 3, want.unseen)
	}

	// These hosts have a second port that is disabled. It is a spare, unless the site counts on it.
	for _, tree := range []string{"sysfs-rdma_exporter/basic", "sysfs-rdma_exporter/symlink"} {
		expect(t, check(tree, "--links-only", "--ports", "2"), 1, "ports: expected 2, found 1\n")
		expect(t, check(tree, "--expect", "mlx5_0/2"), 1, "mlx5_0/2: state: expected Active, found Down (Disabled)\n")
	}

	const h100 = "sysfs-h100-gpud"
	unsaturated := []string{"--ignore", "ExcessiveBufferOverrunErrors", "--exclude", "mlx5_1"}
	expect(t, check(h100, unsaturated...), 0)
	write(t, filepath.Join(dir, h100, "mlx5_4/ports/1/counters/port_rcv_errors"), "20\n")
	expect(t, check(h100, unsaturated...), 1, "mlx5_4/1: PortRcvErrors: expected no rise, found a rise of 6 ")
}
