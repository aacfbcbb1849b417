// Package host decides which local host goes with a source of counters: this machine, a folder that stands for its
// /sys, or a scenario's simulated host. It keeps one machine's counters from being mixed with another fabric's.
package host

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ibtally/ibtally/hw/acm"
	"github.com/ibtally/ibtally/hw/rdma"
	"github.com/ibtally/ibtally/hw/sim"
	"github.com/ibtally/ibtally/hw/sysfs"
)

const (
	// sysfsPatience limits the wait for one file, since a stuck driver can block a read for ever.
	sysfsPatience = 5 * time.Second
	acmTimeout    = 5 * time.Second
)

// Config describes a source. Unless Hardware, Sysfs or Sim is set, the source has no host.
type Config struct {
	Source   string   // as the user named it
	Hardware bool     // the source is this machine's own fabric
	Sysfs    string   // a folder that stands for /sys
	Sim      *sim.Sim // set only for a scenario
	Now      func() time.Time

	// RDMA, if set, stands for this machine's RDMA stack, so that a test can replay a kernel.
	RDMA *rdma.Host
}

// Host is the local host of one source. One goroutine uses it at a time.
type Host struct {
	config Config
	stack  *rdma.Host // kept between calls, with its netlink socket; nil until first used
}

// New makes a Host with nothing open.
func New(config Config) *Host {
	return &Host{config: config}
}

// Close closes what is open. The Host can be used again.
func (h *Host) Close() {
	if h.stack != nil {
		h.stack.Close()
		h.stack = nil
	}
}

// check fails for a source that has no host, such as a saved topology.
func (h *Host) check() error {
	if h.config.Hardware || h.config.Sysfs != "" || h.config.Sim != nil {
		return nil
	}
	return fmt.Errorf("the source %s %w: use hardware, demo or a scenario, or add --sysfs", h.config.Source, errNoHost)
}

// simulatesDevices reports whether the devices are a scenario's. A folder that the user named wins over those.
func (h *Host) simulatesDevices() bool {
	return h.config.Sim != nil && h.config.Sysfs == ""
}

// RDMA gives the host's RDMA stack. A simulated one holds still, so ask again for each reading.
func (h *Host) RDMA() (*rdma.Host, error) {
	if err := h.check(); err != nil {
		return nil, err
	}
	if h.simulatesDevices() {
		return h.simulatedStack(), nil
	}
	if h.stack == nil {
		h.stack = h.realStack()
	}
	return h.stack, nil
}

func (h *Host) simulatedStack() *rdma.Host {
	simulator := h.config.Sim
	simulator.Advance()
	moment := h.config.Now()
	return &rdma.Host{
		Sysfs:    sysfs.Tree{FS: simulator.HostFS()},
		Dial:     simulator.DialNetlink,
		Command:  simulator.Command,
		NetStats: simulator.NetStats,
		Now:      func() time.Time { return moment },
	}
}

func (h *Host) realStack() *rdma.Host {
	if h.config.RDMA != nil {
		return h.config.RDMA
	}
	files := os.DirFS(cmp.Or(h.config.Sysfs, "/sys"))
	stack := &rdma.Host{
		Sysfs:   sysfs.Patient(files, sysfsPatience),
		Command: rdma.Command,
		Now:     h.config.Now,
	}
	// Netlink describes this machine, which need not be the one that a folder came from.
	if h.config.Sysfs == "" {
		stack.Dial, stack.NetStats = rdma.Dial, rdma.NetStats
	}
	return stack
}

// Identity says where the host's counters come from, and since which boot they have counted. An unknown boot is "".
func (h *Host) Identity() (source, boot string, err error) {
	if err := h.check(); err != nil {
		return "", "", err
	}
	if h.simulatesDevices() {
		h.config.Sim.Advance()
		return h.config.Source, h.config.Sim.BootID(), nil
	}
	var folder string
	if h.config.Sysfs != "" {
		folder, _ = filepath.Abs(h.config.Sysfs) // failing that, the source's name will do
	}
	return cmp.Or(folder, h.config.Source), kernelBootID(), nil
}

func kernelBootID() string {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(id))
}

// ACM gives a client of the ibacm at a service, or of the local one for "". A timeout of 0 takes the default.
// In a scenario, every service leads to the simulated daemon.
func (h *Host) ACM(service string, timeout time.Duration) (*acm.Client, error) {
	if err := h.check(); err != nil {
		return nil, err
	}
	client := &acm.Client{Timeout: cmp.Or(timeout, acmTimeout), Now: h.config.Now}
	if simulator := h.config.Sim; simulator != nil {
		simulator.Advance()
		client.Dial = simulator.DialACM
		client.Places = []acm.Place{{Name: "simulated", Address: "the simulated host"}}
		return client, nil
	}
	client.Dial = acm.Dial
	client.Places = acm.Places(service, "/run")
	return client, nil
}
