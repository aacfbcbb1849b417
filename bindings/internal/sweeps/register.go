package sweeps

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/collect"
	"github.com/ibtally/ibtally/hw/reading"
	lua "github.com/yuin/gopher-lua"
)

func (b binding) declareRegister() engine.Func {
	var listed []string
	for _, r := range collect.Registers() {
		if r.Index == "" {
			listed = append(listed, r.Name)
		} else {
			listed = append(listed, fmt.Sprintf("%s (by %s)", r.Name, r.Index))
		}
	}
	return engine.Func{
		Name: "register",
		Summary: "Reads one of a switch's hardware registers. The request holds the index and nothing else. " +
			"A switch that does not report it gives an error of the kind unsupported, which leaves the exit status alone.",
		Params: bind.Params{
			targetParam,
			engine.P("name", "string", strings.Join(listed, ", ")),
			engine.P("index?", "integer", "for a register that has one"),
		},
		Results: bind.Params{engine.P("fields", "table|nil", "by NVIDIA's names and in the register's own units, with all its bytes as `hex`"), bind.Failure},
		Example: `print(phy.register("leaf01", "MFSM", 1).rpm)`,
		Run:     b.readRegister,
	}
}

func findRegister(c engine.Call, name string) *collect.Register {
	var known []string
	for _, r := range collect.Registers() {
		if r.Name == name {
			return r
		}
		known = append(known, r.Name)
	}
	c.Raise("%q is not among the registers that are safe to read: %s", name, strings.Join(known, ", "))
	return nil
}

func registerIndex(c engine.Call, r *collect.Register, given lua.LValue) int {
	index, isGiven := given.(lua.LNumber)
	switch {
	case r.Index == "" && isGiven:
		c.Raise("%s has no index: leave it out", r.Name)
	case r.Index != "" && (!isGiven || index < 0 || index > lua.LNumber(r.LastIndex())):
		c.Raise("%s needs its %s as the index, from 0 to %d", r.Name, r.Index, r.LastIndex())
	}
	return int(index)
}

func (b binding) readRegister(c engine.Call) bind.Results {
	r := findRegister(c, c.Text(2))
	index := registerIndex(c, r, c.Arg(3))
	port, err := subnet.Resolve(c, b.Session, c.Arg(1))
	if err != nil {
		return subnet.Fail(c, nil, err)
	}

	options := reading.SweepOptions{
		Sets:     reading.MustChoose(collect.RegisterSet()),
		Register: reading.RegisterName{Name: r.Name, Index: index},
	}
	for _, row := range b.readPorts(c, []*subnet.Port{port}, options).Rows {
		if row.Err != nil {
			return subnet.Fail(c, port, row.Err)
		}
		if row.Part != r.Part(index) {
			continue // a file gives all that it has
		}
		if fields := registerFields(c, r, row.Sample.Text(row.Sample.Layout.Index("register_hex"))); fields != nil {
			return engine.Return(fields)
		}
	}
	lack := reading.WithKind("unsupported", fmt.Errorf("%v does not report %s", port.Node, r.Part(index)))
	return engine.Return(lua.LNil, c.Wrap(settled(lack)))
}

// registerFields gives nil for digits that are not the register, as a damaged file may hold.
func registerFields(c engine.Call, r *collect.Register, digits string) *lua.LTable {
	data, err := hex.DecodeString(digits)
	fields := bind.Table(c, bind.Named("hex", bind.String(digits)))
	isWhole := r.Decode(data, func(name string, value any) {
		switch value := value.(type) {
		case int64:
			fields.RawSetString(name, lua.LNumber(value))
		case string:
			fields.RawSetString(name, bind.String(value))
		}
	})
	if err != nil || !isWhole {
		return nil
	}
	return fields
}
