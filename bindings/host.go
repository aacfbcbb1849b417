package bindings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/acm"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/rdma"
	"github.com/ibtally/ibtally/hw/sysfs"
)

const sysfsPatience = 5 * time.Second

// hostSession is what a session keeps open on the local host.
type hostSession struct{ rdma *rdma.Host }

func (h *hostSession) close() {
	if h.rdma != nil {
		h.rdma.Close()
		h.rdma = nil
	}
}

func (s *Session) hostModules() []*engine.Module {
	return []*engine.Module{s.rdmaModule(), s.acmModule(), s.stateModule()}
}

func hostCounters() []counter.Info { return slices.Concat(rdma.Counters(), acm.Counters) }

var errNoHost = errors.New("has no host counters")

// needHost keeps this machine's counters from being mixed with another fabric's.
func (s *Session) needHost() error {
	if s.kind == sourceHardware || s.config.Sysfs != "" && s.kind != sourceScenario || s.kind == sourceScenario && s.sim != nil {
		return nil
	}
	return fmt.Errorf("the source %s %w: use hardware, demo or a scenario, or add --sysfs", s.Source(), errNoHost)
}

// rdmaHost gives the host that goes with the source. A simulated one holds still for the length of one call.
func (s *Session) rdmaHost() (*rdma.Host, error) {
	if err := s.needHost(); err != nil {
		return nil, err
	}
	now := s.config.Clock.Now
	if s.kind == sourceScenario && s.config.Sysfs == "" {
		s.sim.Advance()
		at := now()
		return &rdma.Host{Sysfs: sysfs.Tree{FS: s.sim.HostFS()}, Dial: s.sim.DialNetlink, Command: s.sim.Command, Now: func() time.Time { return at }}, nil
	}
	if s.host.rdma == nil {
		s.host.rdma = &rdma.Host{Sysfs: sysfs.Patient(s.sysfs().FS, sysfsPatience), Command: rdma.Command, Now: now}
		if s.config.Sysfs == "" {
			s.host.rdma.Dial = rdma.Dial
		}
	}
	return s.host.rdma, nil
}

// hostIdentity says where the host's counters come from, and since which boot they have counted.
func (s *Session) hostIdentity() (source, boot string) {
	if s.kind == sourceScenario && s.config.Sysfs == "" && s.sim != nil {
		s.sim.Advance()
		return s.Source(), s.sim.BootID()
	}
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if s.config.Sysfs != "" {
		source, _ = filepath.Abs(s.config.Sysfs)
	}
	return cmp.Or(source, s.Source()), strings.TrimSpace(string(id))
}

// unknownLink is a device or port that the host lacks.
type unknownLink struct{ name, present string }

func (e unknownLink) Error() string {
	return fmt.Sprintf("this host has no %s: it has %s", e.name, e.present)
}

// hostError classifies a failure. The subject may be nil.
func hostError(c call, subject engine.Object, field string, err error) *engine.Error {
	c.Check(context.Cause(c.Context()))
	e := &engine.Error{Kind: "failed", Message: err.Error(), Subject: subject, SubjectField: field}
	_, unknown := errors.AsType[unknownLink](err)
	_, refused := errors.AsType[acm.Status](err)
	switch {
	case errors.Is(err, errNoHost), errors.Is(err, rdma.ErrNoDevice), errors.Is(err, rdma.ErrNoNetlink), errors.Is(err, acm.ErrAbsent):
		e.Kind, e.Subject = engine.KindUnavailable, nil
	case unknown, errors.Is(err, rdma.ErrGone), errors.Is(err, acm.ErrNotFound):
		e.Kind = "not-found"
	case errors.Is(err, rdma.ErrUnsupported):
		e.Kind = "unsupported"
	case errors.Is(err, acm.ErrSilent):
		e.Kind = "timeout"
	case refused:
		e.Kind = "refused"
	}
	return e
}

func failHost(c call, err error) results { return c.Fail(hostError(c, nil, "", err)) }
