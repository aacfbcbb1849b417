package host

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/hw/acm"
	"github.com/ibtally/ibtally/hw/rdma"
)

var errNoHost = errors.New("has no host counters")

// notFoundError is a device or port that the host lacks.
type notFoundError struct {
	name    string
	present []string
}

func (e notFoundError) Error() string {
	return fmt.Sprintf("this host has no %s: it has %s", e.name, strings.Join(e.present, ", "))
}

// ErrorKind classifies a failure to read the host: unavailable, not-found, unsupported, timeout, refused or failed.
func ErrorKind(err error) string {
	_, notFound := errors.AsType[notFoundError](err)
	_, refused := errors.AsType[acm.Status](err)
	switch {
	case isOneOf(err, errNoHost, rdma.ErrNoDevice, rdma.ErrNoNetlink, acm.ErrAbsent):
		return "unavailable"
	case notFound, isOneOf(err, rdma.ErrGone, acm.ErrNotFound):
		return "not-found"
	case errors.Is(err, rdma.ErrUnsupported):
		return "unsupported"
	case errors.Is(err, acm.ErrSilent):
		return "timeout"
	case refused:
		return "refused"
	}
	return "failed"
}

func isOneOf(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}
