// Slowlink runs a command with a relay between it and ibsim, and reports the MADs it sent.
//
// ibsim answers at once. Real management agents are firmware that answers one MAD at a
// time, so the relay holds each request until its destination has served the earlier ones.
// It treats every ibsim client alike, so two tools can be timed on the same fabric.
//
//	IBSIM_SOCKNAME=sim slowlink -service 200us ibsim-run ibqueryerrors
//
// A destination is a LID or a directed route: two routes to one switch count as two.
// Only ibsim's local (unix socket) mode is relayed.
package main

import (
	"container/heap"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	packetSize = 288 // LIDs, QPs, status and length, then the MAD
	madOffset  = 32
	ctlSize    = 80
	ctlConnect = 1

	classSMP, classSA, classPMA, classDirectedSMP = 0x01, 0x03, 0x04, 0x81

	methodSet = 0x02
	// maxAtSim keeps both socket buffers from filling: ibsim spins on a full one.
	maxAtSim = 64
)

var (
	service    = flag.Duration("service", 200*time.Microsecond, "time a destination takes to answer one MAD")
	loss       = flag.Float64("loss", 0, "fraction of PMA requests that are lost")
	deadList   = flag.String("dead", "", "comma-separated LIDs whose PMA never answers")
	timeout    = flag.Duration("timeout", 500*time.Millisecond, "delay before a lost request comes back as timed out")
	recordPath = flag.String("record", "", "write every request to this file, for replay")
	statsPath  = flag.String("stats", "", "write the report to this file instead of standard error")
)

type report struct {
	Seconds        float64 `json:"seconds"`
	CPUSeconds     float64 `json:"cpu_seconds"`
	PeakRSSKiB     int64   `json:"peak_rss_kib"`
	SMP            int     `json:"smp"`
	Other          int     `json:"other"`
	PMA            int     `json:"pma"`
	SA             int     `json:"sa"`
	Sets           int     `json:"sets"`
	Lost           int     `json:"lost"`
	PeakSMPs       int     `json:"peak_smps"`
	PeakPMAs       int     `json:"peak_pmas"`
	PeakPMAsPerLID int     `json:"peak_pmas_per_lid"`
}

// A link is one client's pair of data sockets.
type link struct {
	client, sim int
	atSim       int
	// These wait for room in the sockets.
	requests, replies []*packet
}

type request struct {
	due    time.Time
	link   *link
	packet *packet
	dest   string
	lost   bool
}

type requestHeap []request

func (h requestHeap) Len() int           { return len(h) }
func (h requestHeap) Less(i, j int) bool { return h[i].due.Before(h[j].due) }
func (h requestHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *requestHeap) Push(x any)        { *h = append(*h, x.(request)) }
func (h *requestHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

type relay struct {
	name, simName string
	ctl, simCtl   int
	links         map[uint32]*link
	held          requestHeap
	busyUntil     map[string]time.Time
	queued        map[string]int
	smps, pmas    int
	dead          map[uint16]bool
	random        *rand.Rand
	report        report
	recorded      []byte
	mover
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// address is an abstract socket name; ibsim counts the final NUL as part of it.
func address(format string, args ...any) *syscall.SockaddrUnix {
	return &syscall.SockaddrUnix{Name: "@" + fmt.Sprintf(format, args...) + "\x00"}
}

func bound(addr *syscall.SockaddrUnix) int {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, 0)
	must(err)
	must(syscall.Bind(fd, addr))
	return fd
}

// control passes one control message to ibsim and its answer back.
func (r *relay) control() {
	msg := make([]byte, ctlSize)
	_, from, err := syscall.Recvfrom(r.ctl, msg, 0)
	must(err)
	connecting := binary.NativeEndian.Uint32(msg[8:]) == ctlConnect
	key := binary.NativeEndian.Uint32(msg[16:])
	l := new(link)
	if connecting {
		l.sim = bound(address("%s:in%d", r.simName, key))
	}
	must(syscall.Sendto(r.simCtl, msg, 0, address("%s:ctl", r.simName)))
	_, err = syscall.Read(r.simCtl, msg)
	must(err)
	if connecting && binary.NativeEndian.Uint32(msg[8:]) == ctlConnect {
		id := binary.NativeEndian.Uint32(msg[16:])
		if old := r.links[id]; old != nil {
			syscall.Close(old.client)
			syscall.Close(old.sim)
			old.client, old.sim = -1, -1
		}
		must(syscall.Connect(l.sim, address("%s:out%d", r.simName, id)))
		l.client = bound(address("%s:out%d", r.name, id))
		must(syscall.Connect(l.client, address("%s:in%d", r.name, key)))
		r.links[id] = l
	}
	if client, ok := from.(*syscall.SockaddrUnix); ok {
		// Recvfrom drops the name's final NUL. The client may have exited already.
		_ = syscall.Sendto(r.ctl, msg, 0, address("%s", client.Name[1:]))
	}
}

func (r *relay) hold(l *link, packet *packet) {
	mad, lid := packet[madOffset:], binary.BigEndian.Uint16(packet[:])
	req := request{link: l, packet: packet, dest: strconv.Itoa(int(lid))}
	if mad[1] == classDirectedSMP {
		req.dest = "dr" + string(mad[128:129+min(mad[7], 63)])
	}
	if *recordPath != "" {
		r.recorded = append(r.recorded, packet[:]...)
	}
	r.queued[req.dest]++
	switch mad[1] {
	case classSMP, classDirectedSMP:
		r.smps++
		r.report.SMP++
		r.report.PeakSMPs = max(r.report.PeakSMPs, r.smps)
	case classPMA:
		r.pmas++
		r.report.PMA++
		r.report.PeakPMAs = max(r.report.PeakPMAs, r.pmas)
		r.report.PeakPMAsPerLID = max(r.report.PeakPMAsPerLID, r.queued[req.dest])
		req.lost = r.dead[lid] || r.random.Float64() < *loss
	case classSA:
		r.report.SA++
	default:
		r.report.Other++
	}
	if mad[3] == methodSet {
		r.report.Sets++
	}
	req.due = time.Now()
	if req.lost {
		r.report.Lost++
		req.due = req.due.Add(*timeout)
	} else {
		if busy := r.busyUntil[req.dest]; busy.After(req.due) {
			req.due = busy
		}
		req.due = req.due.Add(*service)
		r.busyUntil[req.dest] = req.due
	}
	heap.Push(&r.held, req)
}

// release passes on the requests that are due, and returns how long until the next one.
func (r *relay) release() time.Duration {
	for len(r.held) > 0 && r.held[0].link.atSim < maxAtSim {
		if wait := time.Until(r.held[0].due); wait > 0 {
			return wait
		}
		req := heap.Pop(&r.held).(request)
		r.queued[req.dest]--
		switch req.packet[madOffset+1] {
		case classSMP, classDirectedSMP:
			r.smps--
		case classPMA:
			r.pmas--
		}
		if req.lost {
			binary.BigEndian.PutUint32(req.packet[16:], uint32(syscall.ETIMEDOUT))
			req.link.replies = append(req.link.replies, req.packet)
		} else {
			req.link.requests = append(req.link.requests, req.packet)
			req.link.atSim++
		}
	}
	return 10 * time.Millisecond
}

func (r *relay) step() {
	wait := r.release()
	var readable syscall.FdSet
	top := 0
	watch := func(fd int) { readable.Bits[fd/64] |= 1 << (fd % 64); top = max(top, fd) }
	ready := func(fd int) bool { return readable.Bits[fd/64]&(1<<(fd%64)) != 0 }
	watch(r.ctl)
	for _, l := range r.links {
		l.requests, l.replies = r.send(l.sim, l.requests), r.send(l.client, l.replies)
		if len(l.requests)+len(l.replies) > 0 {
			wait = min(wait, 50*time.Microsecond)
		}
		watch(l.client)
		watch(l.sim)
	}
	limit := syscall.NsecToTimeval(int64(wait))
	if n, _ := syscall.Select(top+1, &readable, nil, nil, &limit); n <= 0 {
		return
	}
	for _, l := range r.links {
		if ready(l.sim) {
			r.receive(l.sim, func(p *packet) { l.atSim--; l.replies = append(l.replies, p) })
			l.replies = r.send(l.client, l.replies)
		}
		if ready(l.client) {
			r.receive(l.client, func(p *packet) { r.hold(l, p) })
		}
	}
	if ready(r.ctl) {
		r.control()
	}
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("slowlink: ")
	flag.Parse()
	r := &relay{
		name: fmt.Sprintf("slow%d", os.Getpid()), simName: os.Getenv("IBSIM_SOCKNAME"),
		links: map[uint32]*link{}, busyUntil: map[string]time.Time{}, queued: map[string]int{},
		dead: map[uint16]bool{}, random: rand.New(rand.NewPCG(1, 2)),
	}
	if flag.NArg() == 0 || r.simName == "" {
		log.Fatal("usage: IBSIM_SOCKNAME=NAME slowlink [flags] COMMAND [ARG...]")
	}
	for _, text := range strings.FieldsFunc(*deadList, func(c rune) bool { return c == ',' }) {
		lid, err := strconv.ParseUint(text, 0, 16)
		must(err)
		r.dead[uint16(lid)] = true
	}
	r.ctl = bound(address("%s:ctl", r.name))
	r.simCtl = bound(address("%s:up", r.name))

	cmd := exec.Command(flag.Arg(0), flag.Args()[1:]...)
	cmd.Env = append(os.Environ(), "IBSIM_SOCKNAME="+r.name)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	start := time.Now()
	must(cmd.Start())
	done := make(chan time.Duration, 1)
	go func() { _ = cmd.Wait(); done <- time.Since(start) }()

	runtime.LockOSThread()
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, 1000, 0) // without it, waits are only less exact
	for len(done) == 0 {
		r.step()
	}

	r.report.Seconds = (<-done).Seconds()
	r.report.CPUSeconds = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	r.report.PeakRSSKiB = cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if *recordPath != "" {
		must(os.WriteFile(*recordPath, r.recorded, 0o644))
	}
	out := os.Stderr
	if *statsPath != "" {
		var err error
		out, err = os.Create(*statsPath)
		must(err)
	}
	must(json.NewEncoder(out).Encode(r.report))
	os.Exit(cmd.ProcessState.ExitCode())
}
