package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"

	luajson "github.com/ibtally/ibtally/bindings/internal/json"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/charset"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/counter"
	lua "github.com/yuin/gopher-lua"
)

const (
	formatName = engine.StateFormat
	version    = 1
	sampleKey  = "$sample"
	maxDepth   = 100
)

var errDamaged = errors.New("is damaged")

func object(fields ...record.Field) record.Value {
	return record.Value{Kind: record.Object, Items: fields}
}

// encode raises for whatever would not come back as it went in.
func encode(c engine.Call, v lua.LValue, depth int) record.Value {
	if v.Type() == lua.LTUserData {
		sample, isSample := engine.As[*samples.Sample](v)
		if !isSample || sample.Kind != counter.Total {
			c.Raise("%s cannot be saved: of all objects, only samples of totals can", c.ToString(v))
		}
		return object(record.Field{Name: sampleKey, Value: encodeSample(sample)})
	}
	switch v := v.(type) {
	case lua.LNumber:
		if staysExact := math.Abs(float64(v)) < 1<<53; !staysExact {
			c.Raise("the number %v would not stay exact: save it as a string", v)
		}
	case *lua.LTable:
		return encodeTable(c, v, depth)
	}
	return c.Value(v)
}

func encodeTable(c engine.Call, table *lua.LTable, depth int) record.Value {
	if depth > maxDepth {
		c.Raise("a table contains itself, or is nested more than %d deep", maxDepth)
	}
	value := object()
	if first, _ := table.Next(lua.LNil); first == lua.LNumber(1) {
		value.Kind = record.List
	}
	for key, item := table.Next(lua.LNil); key != lua.LNil; key, item = table.Next(key) {
		fits := key.Type() == lua.LTString && key != lua.LString(sampleKey)
		if value.Kind == record.List {
			fits = key == lua.LNumber(len(value.Items)+1)
		}
		if !fits {
			c.Raise("the key %s cannot be saved: a table is either a list or has only string keys, other than %q",
				c.ToString(key), sampleKey)
		}
		value.Items = append(value.Items, record.Field{Name: key.String(), Value: encode(c, item, depth+1)})
	}
	return value
}

// writeFile stops the script rather than replace a file that is in use for something else.
func writeFile(c engine.Call, file string, data record.Value, having string) error {
	old, err := readFile(c, file)
	isDamaged := errors.Is(err, errDamaged)
	switch {
	case err == nil:
		c.Reject(refuseOtherKind(file, old, having))
	case isDamaged, errors.Is(err, fs.ErrNotExist):
		c.Reject(engine.RefuseOtherFormat(file, formatName))
		c.Saves(file)
	default:
		return err
	}

	whole := object(record.Text("format", string(formatName)), record.Integer("version", version), record.Field{Name: "data", Value: data})
	return engine.Store(file, formatName, func(w io.Writer) error {
		// It may be some other file, named by mistake. It is moved only now, so that the new one has its owner.
		if damaged := engine.Destination(file); isDamaged {
			if err := os.Rename(damaged, damaged+".damaged"); err != nil {
				return err
			}
		}
		_, err := w.Write(append(record.AppendJSON(nil, whole), '\n'))
		return err
	})
}

// refuseOtherKind objects to a state that lacks the key by which a script knows its own. Any will do for no key.
func refuseOtherKind(file string, data *lua.LTable, having string) error {
	if having == "" || data.RawGetString(having) != lua.LNil {
		return nil
	}
	return fmt.Errorf("%s is a state file of another kind, with no %q in it: name another file", file, having)
}

type envelope struct {
	Format  engine.FileFormat
	Version int
	Data    json.RawMessage
}

func readFile(c engine.Call, file string) (*lua.LTable, error) {
	if info, err := os.Stat(file); err == nil && (!info.Mode().IsRegular() || info.Size() > engine.MaxStateSize) {
		return nil, fmt.Errorf("%s is not an ordinary small file, so it cannot hold state: name another", file)
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("the state file cannot be read (%w): check its path and permissions", err)
	}

	var stored envelope
	err = json.Unmarshal(charset.ToUTF8(text), &stored)
	if stored.Format == formatName && stored.Version > version {
		return nil, fmt.Errorf("the state file %s was written by a newer ibtally, in version %d: upgrade, or name another file",
			file, stored.Version)
	}
	var data *lua.LTable
	if err == nil {
		data, err = stored.decode(c)
	}
	if err != nil {
		return nil, fmt.Errorf("the state file %s %w (%w)", file, errDamaged, err)
	}
	return data, nil
}

func (e envelope) decode(c engine.Call) (*lua.LTable, error) {
	if e.Format != formatName || e.Version != version {
		return nil, errors.New("it has no format and version")
	}
	data, err := luajson.Decode(c, e.Data)
	if err != nil {
		return nil, err
	}
	data, err = revive(c, data, 0)
	if err != nil {
		return nil, err
	}
	table, isTable := data.(*lua.LTable)
	if !isTable {
		return nil, errors.New("it holds no table")
	}
	return table, nil
}

// revive turns the stored form of each sample back into one.
func revive(c engine.Call, v lua.LValue, depth int) (lua.LValue, error) {
	table, isTable := v.(*lua.LTable)
	if !isTable {
		return v, nil
	}
	if depth > maxDepth+1 {
		return nil, errors.New("it is nested too deep")
	}
	if stored := table.RawGetString(sampleKey); stored != lua.LNil {
		sample, err := decodeSample(tableOf(stored))
		if err != nil {
			return nil, err
		}
		return c.Wrap(sample), nil
	}
	for key, item := table.Next(lua.LNil); key != lua.LNil; key, item = table.Next(key) {
		revived, err := revive(c, item, depth+1)
		if err != nil {
			return nil, err
		}
		table.RawSet(key, revived)
	}
	return table, nil
}
