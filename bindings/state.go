package bindings

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"time"

	luajson "github.com/ibtally/ibtally/bindings/internal/json"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/counter"
	lua "github.com/yuin/gopher-lua"
)

const (
	stateFormat  = "ibtally-state"
	stateVersion = 1
	stateSample  = "$sample"
	stateDepth   = 100
)

var errStateDamaged = errors.New("is damaged")

func (s *Session) stateModule() *engine.Module {
	file := p("file", "string", "")
	return &engine.Module{
		Name: "state", Summary: "Keeps a little data from one run to the next.",
		Funcs: []engine.Func{{
			Name: "path", Summary: "Gives a path in `$IBTALLY_STATE_DIR`, or else /var/lib/ibtally for root and `$XDG_STATE_HOME/ibtally` or ~/.local/state/ibtally for others. It makes the folder.",
			Params: params{p("name", "string", "a file's name")}, Results: params{p("path", "string", "")}, Trusted: true, Example: `print(state.path("racks.json"))`, Run: s.statePath,
		}, {
			Name: "save", Summary: "Replaces a file atomically. A damaged one is kept as FILE.damaged, and one from a newer ibtally is left alone.",
			Params:  params{file, p("data", "table", "lists, tables with string keys, strings, numbers, booleans, and samples of totals, which stay exact")},
			Results: params{p("saved", "boolean|nil", ""), failure}, Trusted: true, Example: `state.save("last.json", { sample = pma.read("gpu001") })`,
			Run: func(c call) results {
				if err := saveState(c, c.Text(1), stateValue(c, c.Arg(2), 0)); err != nil {
					return failHost(c, fmt.Errorf("the state was not saved: %w", err))
				}
				return ret(lua.LTrue)
			},
		}, {
			Name: "load", Summary: "Reads what `save` wrote.", Params: params{file},
			Results: params{p("data", "table|nil", ""), p("why?", "string", "why the file is of no use; nil if it does not exist")},
			Trusted: true, Example: "state.save(\"last.json\", { runs = 1 })\nprint(state.load(\"last.json\").runs)",
			Run: func(c call) results {
				data, err := loadState(c, c.Text(1))
				if errors.Is(err, fs.ErrNotExist) {
					return ret(lua.LNil, lua.LNil)
				} else if err != nil {
					return ret(lua.LNil, str(err.Error()))
				}
				return ret(data)
			},
		}},
	}
}

func stateDir() (string, error) {
	if dir := os.Getenv("IBTALLY_STATE_DIR"); dir != "" {
		return dir, nil
	} else if os.Geteuid() == 0 {
		return "/var/lib/ibtally", nil
	} else if dir := os.Getenv("XDG_STATE_HOME"); dir != "" {
		return filepath.Join(dir, "ibtally"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local/state/ibtally"), err
}

func (s *Session) statePath(c call) results {
	name := c.Text(1)
	if s.config.Fabric == "test" || s.tests != nil {
		c.Raise("a test must not touch the real state: give the script a file from test.file")
	} else if !filepath.IsLocal(name) || filepath.Base(name) != name || name == "." {
		c.Raise("%q is not a plain file name", name)
	}
	dir, err := stateDir()
	if err != nil {
		c.Abandon(fmt.Errorf("there is no folder for state files (%w): set IBTALLY_STATE_DIR", err))
	}
	_ = os.MkdirAll(dir, 0o755) // saving will report it, and the script's other checks still run
	return ret(str(filepath.Join(dir, name)))
}

func sampleState(s *counter.Sample) record.Value {
	counters := record.Value{Kind: record.List}
	for i, f := range s.Layout.Fields {
		if s.State(i) == counter.Absent {
			f.Bits = 0
		}
		fields := []record.Field{record.Text("name", f.Name), record.Integer("bits", uint64(f.Bits)), record.Text("value", fmt.Sprint(s.Values[i]))}
		if f.Hex != 0 || f.Setting {
			fields = append(fields, record.Integer("hex", uint64(f.Hex)), record.Flag("setting", f.Setting))
		}
		counters.Items = append(counters.Items, record.Field{Value: stateObject(fields...)})
	}
	return stateObject(record.Field{Name: stateSample,
		Value: stateObject(record.Text("time", s.Time.UTC().Format(time.RFC3339Nano)), record.Field{Name: "counters", Value: counters})})
}

func stateObject(fields ...record.Field) record.Value {
	return record.Value{Kind: record.Object, Items: fields}
}

// stateValue raises for whatever would not come back as it went in.
func stateValue(c call, v lua.LValue, depth int) record.Value {
	switch v := v.(type) {
	case *lua.LUserData:
		if sample, ok := v.Value.(*sampleObject); ok && sample.Kind == counter.Total {
			return sampleState(sample.Sample)
		}
		c.Raise("%s cannot be saved: of all objects, only samples of totals can", c.ToString(v))
	case lua.LNumber:
		if !(math.Abs(float64(v)) < 1<<53) {
			c.Raise("the number %v would not stay exact: save it as a string", v)
		}
	case *lua.LTable:
		if depth > stateDepth {
			c.Raise("a table contains itself, or is nested more than %d deep", stateDepth)
		}
		value := record.Value{Kind: record.Object}
		for key, item := v.Next(lua.LNil); key != lua.LNil; key, item = v.Next(key) {
			if len(value.Items) == 0 && key == lua.LNumber(1) {
				value.Kind = record.List
			}
			if isList := value.Kind == record.List; isList && key != lua.LNumber(len(value.Items)+1) || !isList && (key.Type() != lua.LTString || key == lua.LString(stateSample)) {
				c.Raise("the key %s cannot be saved: a table is either a list or has only string keys, other than %q", c.ToString(key), stateSample)
			}
			value.Items = append(value.Items, record.Field{Name: key.String(), Value: stateValue(c, item, depth+1)})
		}
		return value
	}
	return c.Value(v)
}

func saveState(c call, file string, data record.Value) error {
	if _, err := loadState(c, file); errors.Is(err, errStateDamaged) {
		// It may be some other file, named by mistake.
		if err := os.Rename(file, file+".damaged"); err != nil {
			return err
		}
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text := record.AppendJSON(nil, stateObject(record.Text("format", stateFormat), record.Integer("version", stateVersion), record.Field{Name: "data", Value: data}))
	return engine.WriteAtomic(file, func(w io.Writer) error {
		_, err := w.Write(append(text, '\n'))
		return err
	})
}

func loadState(c call, file string) (lua.LValue, error) {
	const limit = 256 << 20
	if info, err := os.Stat(file); err == nil && (!info.Mode().IsRegular() || info.Size() > limit) {
		return nil, fmt.Errorf("%s is not an ordinary small file, so it cannot hold state: name another", file)
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("the state file cannot be read (%w): check its path and permissions", err)
	}
	var envelope struct {
		Format  string
		Version int
		Data    json.RawMessage
	}
	var data lua.LValue
	switch err = json.Unmarshal(text, &envelope); {
	case envelope.Format == stateFormat && envelope.Version > stateVersion:
		return nil, fmt.Errorf("the state file %s was written by a newer ibtally, in version %d: upgrade, or name another file", file, envelope.Version)
	case err != nil:
	case envelope.Format != stateFormat || envelope.Version != stateVersion:
		err = errors.New("it has no format and version")
	default:
		if data, err = luajson.Decode(c, envelope.Data); err == nil {
			data, err = reviveSamples(c, data, 0)
		}
		if err == nil && data.Type() != lua.LTTable {
			err = errors.New("it holds no table")
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the state file %s %w (%w)", file, errStateDamaged, err)
	}
	return data, nil
}

func reviveSamples(c call, v lua.LValue, depth int) (lua.LValue, error) {
	t, isTable := v.(*lua.LTable)
	if !isTable {
		return v, nil
	} else if depth > stateDepth+1 {
		return nil, errors.New("it is nested too deep")
	} else if stored := t.RawGetString(stateSample); stored != lua.LNil {
		return reviveSample(c, stored)
	}
	for key, item := t.Next(lua.LNil); key != lua.LNil; key, item = t.Next(key) {
		revived, err := reviveSamples(c, item, depth+1)
		if err != nil {
			return nil, err
		}
		t.RawSet(key, revived)
	}
	return t, nil
}

func reviveSample(c call, v lua.LValue) (lua.LValue, error) {
	member := func(of lua.LValue, key string) lua.LValue {
		t, _ := of.(*lua.LTable)
		return engine.Table{LTable: t}.Get(key)
	}
	at, err := time.Parse(time.RFC3339Nano, member(v, "time").String())
	if err != nil || member(v, "counters").Type() != lua.LTTable {
		return nil, errors.New("a sample lacks its time or its counters")
	}
	var fields []counter.Field
	var values []uint64
	for _, item := range engine.Items(member(v, "counters")) {
		name, named := member(item, "name").(lua.LString)
		bits, sized := member(item, "bits").(lua.LNumber)
		value, err := strconv.ParseUint(member(item, "value").String(), 10, 64)
		if err != nil || !named || !sized || bits < 0 || bits > 64 || bits > 0 && value>>uint8(bits) != 0 {
			return nil, fmt.Errorf("the counter %q lacks a value that fits its width", name)
		}
		values = append(values, value)
		fields = append(fields, counter.Field{Name: string(name), Bits: uint8(bits), Hex: uint8(lua.LVAsNumber(member(item, "hex"))), Setting: lua.LVAsBool(member(item, "setting"))})
	}
	return c.Wrap(&sampleObject{Sample: &counter.Sample{Layout: counter.NewLayout(fields), Time: at, Values: values}}), nil
}
