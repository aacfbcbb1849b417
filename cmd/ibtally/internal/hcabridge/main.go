// Hcabridge is the cable between a QEMU guest's adapter and a simulated fabric. .ci/lab/with-hca starts it.
//
//	IBSIM_SOCKNAME=sim hcabridge qemu-system-x86_64 -chardev socket,id=cable,fd=3 ...
//
// It runs the command with the cable as descriptor 3, on which .ci/lab/softhca.c sends and receives ibsim's frames.
// The adapter is the node SIM_HOST of ibsim or `ibtally simulate`. A simulator takes shortcuts that a kernel would
// reject, so the bridge does to each frame what a port and a wire would.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/ibtally/ibtally/hw/mad"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("hcabridge: ")
	if len(os.Args) < 2 {
		log.Fatal("usage: hcabridge COMMAND [ARG...]")
	}
	if err := run(exec.Command(os.Args[1], os.Args[2:]...)); err != nil {
		log.Fatal(err)
	}
}

// run carries frames until the guest ends, or either side fails.
func run(guest *exec.Cmd) error {
	fabric, err := attach(cmp.Or(os.Getenv("IBSIM_SOCKNAME"), "sim"), os.Getenv("SIM_HOST"))
	if err != nil {
		return fmt.Errorf("cannot attach to the simulator: %w", err)
	}
	defer fabric.detach()

	cable, err := startGuest(guest)
	if err != nil {
		return err
	}
	b := bridge{cable: cable, fabric: fabric}
	ended := make(chan error)
	go func() { ended <- guest.Wait() }()
	for _, carry := range []func() error{b.carryOut, b.carryIn} {
		go func() {
			if err := carry(); !isGuestGone(err) {
				ended <- err
			}
		}()
	}
	return <-ended
}

// startGuest gives the near end of the guest's cable. The guest does not outlive the bridge.
func startGuest(guest *exec.Cmd) (*os.File, error) {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	near, far := os.NewFile(uintptr(ends[0]), "cable"), os.NewFile(uintptr(ends[1]), "cable")
	defer far.Close()

	guest.Stdin, guest.Stdout, guest.Stderr = os.Stdin, os.Stdout, os.Stderr
	guest.ExtraFiles = []*os.File{far}
	guest.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // that signal comes when the starting thread ends
	return near, guest.Start()
}

func isGuestGone(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET)
}

// bridge joins the two sides. Each direction has a goroutine, since ibsim stalls while its replies go unread.
type bridge struct {
	cable  *os.File
	fabric *simulator
}

// carryOut passes on what the guest sends, until an error.
func (b bridge) carryOut() error {
	for {
		var f frame
		if _, err := io.ReadFull(b.cable, f[:]); err != nil {
			return err
		}
		if err := b.send(&f); err != nil {
			return err
		}
	}
}

func (b bridge) send(f *frame) error {
	if order := f.status(); order != 0 {
		return b.fabric.setManager(order == becomeManager)
	}
	switch f.message().Class() {
	case mad.ClassDirected:
		f.setSource(mad.PermissiveLID)
		f.setHopPointer(0) // the kernel has counted the first hop, and ibsim counts it again
	case mad.ClassSA:
		own, err := b.fabric.ownLID()
		if err != nil {
			return err
		}
		// A port loops back what is meant for itself. ibsim would renumber RMPP's acknowledgements.
		if b.fabric.isManager && f.destination() == own {
			f.setSource(own)
			return b.deliver(f)
		}
	}
	return b.fabric.send(f)
}

// carryIn passes on what the simulator sends, until an error.
func (b bridge) carryIn() error {
	for {
		var f frame
		if err := b.fabric.receive(&f); err != nil {
			return err
		}
		// The simulator hands a lost request back. A wire is silent, and the kernel times it out.
		if f.status() != 0 {
			continue
		}
		f.arrive()
		if err := b.deliver(&f); err != nil {
			return err
		}
	}
}

func (b bridge) deliver(f *frame) error {
	_, err := b.cable.Write(f[:])
	return err
}
