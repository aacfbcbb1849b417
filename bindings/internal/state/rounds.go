package state

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/json"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

// memory is what the scripts of one process share, and what outlasts their runs.
type memory struct {
	*session.Session
	kept map[string][]byte
}

func (m *memory) funcs() []engine.Func {
	name := engine.P("name", "string", "shared by all the scripts of the process")
	const example = `state.keep("mine", { rounds = (state.recall("mine") or { rounds = 0 }).rounds + 1 })`
	return []engine.Func{{
		Name:    "keep",
		Summary: "Keeps a copy of some data in memory, for the next round of `serve`.",
		Params:  bind.Params{name, engine.P("data", "table", "as for `save`")},
		Example: example,
		Run:     m.keep,
	}, {
		Name:    "recall",
		Summary: "Gives a copy of what `keep` has kept.",
		Params:  bind.Params{name},
		Results: bind.Params{engine.P("data", "table|nil", "")},
		Example: example,
		Run:     m.recall,
	}, {
		Name:    "encode",
		Summary: "Turns what `save` takes into text, to send it to another host.",
		Params:  bind.Params{engine.P("data", "table", "")},
		Results: bind.Params{engine.P("text", "string", "")},
		Example: `print(state.decode(state.encode { sample = pma.read("gpu001") }).sample.PortRcvErrors)`,
		Run: func(c engine.Call) bind.Results {
			return engine.Return(lua.LString(record.AppendJSON(nil, encode(c, c.Arg(1), 0))))
		},
	}, {
		Name:    "decode",
		Summary: "Undoes `encode`. It raises for any other text.",
		Params:  bind.Params{engine.P("text", "string", "")},
		Results: bind.Params{engine.P("data", "any", "")},
		Example: `print(state.decode(state.encode { hosts = 8 }).hosts)`,
		Run:     func(c engine.Call) bind.Results { return decodeText(c, []byte(c.Text(1))) },
	}, {
		Name:    "round",
		Summary: "Gives the number of the round of `serve`, from 1, or nil if the script runs by itself.",
		Results: bind.Params{engine.P("round", "integer|nil", "")},
		Example: `print(state.round())`,
		Run:     func(c engine.Call) bind.Results { return engine.Return(bind.Nonzero(c.Settings().Round)) },
	}, {
		Name:    "lock",
		Summary: "Makes a folder, and keeps other processes from locking it until this one ends.",
		Params:  bind.Params{engine.P("folder", "string", "")},
		Results: bind.Params{engine.P("locked", "boolean", ""), engine.P("why?", "string", "why not")},
		Trusted: true,
		Example: `assert(state.lock("memory"))`,
		Run:     m.lock,
	}}
}

func (m *memory) keep(c engine.Call) bind.Results {
	m.kept[c.Text(1)] = record.AppendJSON(nil, encode(c, c.Arg(2), 0))
	return nil
}

func (m *memory) recall(c engine.Call) bind.Results {
	text, isKept := m.kept[c.Text(1)]
	if !isKept {
		return engine.Return(lua.LNil)
	}
	return decodeText(c, text)
}

func decodeText(c engine.Call, text []byte) bind.Results {
	data, err := json.Decode(c, text)
	c.Check(err)
	data, err = revive(c, data, 0)
	c.Check(err)
	return engine.Return(data)
}

func (m *memory) lock(c engine.Call) bind.Results {
	folder := filepath.Clean(c.Text(1))
	c.Uses(folder, engine.Changing)
	if err := m.Hold(folder, func() (*os.File, error) { return lockFolder(folder) }); err != nil {
		return engine.Return(lua.LFalse, bind.String(err.Error()))
	}
	return engine.Return(lua.LTrue)
}

func lockFolder(folder string) (*os.File, error) {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(filepath.Join(folder, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = engine.Lock(f, engine.FailIfLocked); err == nil {
		return f, nil
	}
	f.Close()
	if errors.Is(err, engine.ErrLocked) {
		err = errors.New("another ibtally is using " + folder)
	}
	return nil, err
}
