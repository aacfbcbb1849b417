package localhost

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/acm"
	lua "github.com/yuin/gopher-lua"
)

// endpoint remembers the options that it was listed with, so that it is read from the same daemon.
type endpoint struct {
	acm.Endpoint
	service string
	timeout time.Duration
}

func (*endpoint) TypeName() string { return "Endpoint" }

func (e *endpoint) String() string {
	return fmt.Sprintf("endpoint %d (%s)", e.Number, strings.Join(e.Addresses, ", "))
}

func (e *endpoint) Fields(name string) []record.Field {
	return []record.Field{
		record.Integer(name+"_index", uint64(e.Number)),
		record.Text("guid", bind.GUID(e.GUID)),
		record.Integer("port", uint64(e.Port)),
		record.Text("pkey", pkeyText(e.PKey)),
		record.Text("address", cmp.Or(e.Addresses...)),
	}
}

func pkeyText(pkey uint16) string { return fmt.Sprintf("0x%04x", pkey) }

func endpointType() *engine.Type {
	return &engine.Type{
		Name:    "Endpoint",
		Summary: "One partition of one local port, as ibacm serves it.",
		Fields: []engine.Field{
			bind.Field("number", "integer", "its place among all endpoints, from 1",
				func(_ engine.Call, e *endpoint) lua.LValue { return bind.Number(e.Number) }),
			bind.Field("port_index", "integer",
				"its place among those with the same port number, which ib_acme calls ep_index",
				func(_ engine.Call, e *endpoint) lua.LValue { return bind.Number(e.PortIndex) }),
			bind.Field("guid", "string", "the device's",
				func(_ engine.Call, e *endpoint) lua.LValue { return bind.String(bind.GUID(e.GUID)) }),
			bind.Field("port", "integer", "",
				func(_ engine.Call, e *endpoint) lua.LValue { return bind.Number(e.Port) }),
			bind.Field("pkey", "string", "such as 0xffff",
				func(_ engine.Call, e *endpoint) lua.LValue { return bind.String(pkeyText(e.PKey)) }),
			bind.Field("provider", "string", "",
				func(_ engine.Call, e *endpoint) lua.LValue { return bind.String(e.Provider) }),
			bind.Field("addresses", "string[]", "its names and IP addresses",
				func(c engine.Call, e *endpoint) lua.LValue { return engine.List(c, e.Addresses, bind.String) }),
		},
	}
}
