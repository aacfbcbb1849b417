// Package localhost declares the Lua modules that read the local host: rdma and acm.
package localhost

import (
	"context"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/host"
)

// Modules declares rdma and acm. They ask for the current host at each call, since each test case has its own.
func Modules(current func() *host.Host) []*engine.Module {
	b := binding{current: current}
	return []*engine.Module{b.rdmaModule(), b.acmModule()}
}

// binding is what the functions of both modules share.
type binding struct{ current func() *host.Host }

// ownedBy makes a sample that is only ever compared with those of the same owner.
func ownedBy(sort, name string, values *counter.Sample) *samples.Sample {
	return &samples.Sample{Sample: values, Owner: &samples.Identity{Sort: sort, Key: name, Name: name}}
}

// newError converts a failure. The subject may be nil; field is its name in a record.
func newError(c engine.Call, subject engine.Object, field string, err error) *engine.Error {
	// A read that was cut short because the script has to stop says nothing about the host.
	c.Check(context.Cause(c.Context()))

	kind := host.ErrorKind(err)
	if kind == engine.KindUnavailable {
		subject = nil // the whole facility is missing, so no one link or endpoint is to blame
	}
	return &engine.Error{Kind: kind, Message: err.Error(), Subject: subject, SubjectField: field}
}

// fail gives the results of a failure that has no subject.
func fail(c engine.Call, err error) bind.Results {
	return c.Fail(newError(c, nil, "", err))
}

// report makes an unchecked record of a failure that has no subject, so that the call can go on.
func report(c engine.Call, err error) {
	c.Report(newError(c, nil, "", err))
}

// resultOrFailure declares the results of a function that can fail without stopping the script.
func resultOrFailure(name, luaType, summary string) bind.Params {
	return bind.Params{engine.P(name, luaType, summary), bind.Failure}
}
