package reading

import (
	"errors"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

// UnsupportedError says which attribute a device lacks.
type UnsupportedError struct{ Attribute string }

func (e UnsupportedError) Error() string { return "the device does not support " + e.Attribute }

// NoPHY is the kind of failure of a node that should give PHY data, and is silent or refuses.
const NoPHY = "no-phy"

// kindError is a failure that knows its sort.
type kindError struct {
	error
	kind string
}

func (e kindError) Kind() string  { return e.kind }
func (e kindError) Unwrap() error { return e.error }

// WithKind gives a failure the sort that KindOf names.
func WithKind(kind string, err error) error { return kindError{err, kind} }

// kinds has the failures of the packages below this one.
var kinds = []struct {
	err  error
	kind string
}{
	{mad.ErrLost, "timeout"},
	{mad.ErrOutOfTime, "timeout"},
	{mad.ErrBusy, "busy"},
	{mad.ErrRedirects, "redirect"},
	{fabric.ErrMoved, "moved"},
	{fabric.ErrNotFound, "not-found"},
}

// KindOf names the sort of a failure, for scripts and stored files.
func KindOf(err error) string {
	if named, ok := errors.AsType[interface {
		error
		Kind() string
	}](err); ok {
		return named.Kind()
	}
	for _, known := range kinds {
		if errors.Is(err, known.err) {
			return known.kind
		}
	}
	if _, lacking := errors.AsType[UnsupportedError](err); lacking || mad.Unsupported(err) {
		return "unsupported"
	} else if _, refused := errors.AsType[mad.Status](err); refused {
		return "refused"
	}
	return "failed"
}
