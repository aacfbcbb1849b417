package acks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/journal"
	luajson "github.com/ibtally/ibtally/bindings/internal/json"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/sitefile"
	lua "github.com/yuin/gopher-lua"
)

// Book is the site's file of acknowledgements, which is read again whenever it has changed.
type Book struct {
	session  *session.Session
	text     string // of the file, as last read
	unusable error  // why nothing in it counts
	acks     []ack
	faults   []string // what is wrong with the file, or with single lines
}

// NewBook makes a book that has read nothing yet.
func NewBook(s *session.Session) *Book { return &Book{session: s} }

func (b *Book) file(c engine.Call) string {
	if b.session.Testing() {
		return filepath.Join(b.session.Scratch(c), "acks")
	}
	return cmp.Or(os.Getenv("IBTALLY_ACKS"), sitefile.SystemPath("ibtally/acks"))
}

// current gives the acknowledgements. What is wrong with the file can only make a finding count, so it is a warning.
func (b *Book) current(c engine.Call) []ack {
	if c.Settings().Sandbox || b.session.Testing() && b.session.Sim() == nil {
		return nil
	}
	file := b.file(c)
	c.Reads(file)
	b.refresh(file)
	b.warn(c)
	return b.acks
}

func (b *Book) warn(c engine.Call) {
	for _, fault := range b.faults {
		if c.Once(fault) {
			c.Warn(fault)
		}
	}
}

// refresh reads the file, and parses it if it has changed.
func (b *Book) refresh(file string) {
	text, readError := journal.Read(file)
	if text == b.text && readError == nil && b.unusable == nil {
		return
	}
	lines, damaged, err := journal.Lines(file, text, formatName, version)
	b.text, b.unusable = text, cmp.Or(readError, err)
	b.acks, b.faults = nil, nil
	if b.unusable != nil {
		b.faults = append(b.faults, "nothing is acknowledged: "+b.unusable.Error())
	}
	for _, number := range damaged {
		b.faults = append(b.faults, fmt.Sprintf("%s:%d: skipped, since it is not a JSON object on one line", file, number))
	}
	for _, line := range lines {
		if a, err := parse(line.Text); err != nil {
			b.faults = append(b.faults, fmt.Sprintf("%s:%d: skipped: %v", file, line.Number, err))
		} else {
			a.line = line.Number
			b.acks = append(b.acks, a)
		}
	}
}

// covering gives the acknowledgement of a record of some type, or nil.
func (b *Book) covering(c engine.Call, recordType string, fields *lua.LTable) *ack {
	acks, now := b.current(c), c.Settings().Clock.Now()
	if len(acks) == 0 {
		return nil
	}
	if recordType == record.Unchecked {
		return coveringUnchecked(c, acks, engine.Table{LTable: fields}, now)
	}
	finding := &record.Record{Fields: c.RecordFields(fields)}
	return first(acks, func(a ack) bool { return a.covers(finding, now) })
}

func first(acks []ack, fits func(ack) bool) *ack {
	if i := slices.IndexFunc(acks, fits); i >= 0 {
		return &acks[i]
	}
	return nil
}

func (b *Book) excuse(c engine.Call, recordType string, fields *lua.LTable) *engine.Excuse {
	a := b.covering(c, recordType, fields)
	if a == nil {
		return nil
	}
	return &engine.Excuse{By: a.By, Until: a.Until.UTC().Format(time.RFC3339), Note: a.Note}
}

const addExample = `acks.add { address = "leaf01/3", ["until"] = "2030-01-01T00:00:00Z", note = "ticket 4711" }`

// Module declares acks.
func (b *Book) Module() *engine.Module {
	return &engine.Module{
		Name: "acks",
		Summary: "Keeps the acknowledged faults, in /etc/ibtally/acks or the file that `IBTALLY_ACKS` names. " +
			"They apply by themselves to every finding and unchecked record. Each test has a file of its own.",
		Excuser: b.excuse,
		Funcs: []engine.Func{{
			Name:    "list",
			Summary: "Lists the acknowledgements, also those that have ended.",
			Results: bind.Params{engine.P("acks", "table[]", "each has the fields of its line, and its `line`")},
			Example: `print(#acks.list())`,
			Run:     func(c engine.Call) bind.Results { return engine.Return(engine.List(c, b.current(c), converter(c))) },
		}, {
			Name: "covering",
			Summary: "Gives the acknowledgement that covers a finding or an unchecked record now, if there is one. " +
				"Where several cover its `places` together, it gives the one that ends first.",
			Params: bind.Params{engine.P("finding", "table",
				"as for `out.finding`; without a `severity`, its `places` and `explained_by` count as for `out.unchecked`")},
			Results: bind.Params{engine.P("ack", "table|nil", "")},
			Example: `print(acks.covering { kind = "link-flap", port = fabric.locate("leaf01/3") })`,
			Run:     b.findCovering,
		}, {
			Name:    "add",
			Summary: "Adds one, in place of any with the same address and kind.",
			Params: bind.Params{engine.P("ack", "table",
				"`address` and `until`, and perhaps `kind`, `by`, `time`, `note`, `label`, `severity` and `levels`")},
			Trusted: true,
			Example: addExample,
			Run:     b.add,
		}, {
			Name:    "remove",
			Summary: "Takes back those of an address, as `list` gives it.",
			Params:  bind.Params{engine.P("address", "string", ""), engine.P("kind?", "string", "only that of this kind")},
			Results: bind.Params{engine.P("removed", "integer", "")},
			Trusted: true,
			Example: addExample + "\nprint(acks.remove(\"leaf01/3\"))",
			Run:     b.remove,
		}},
	}
}

func converter(c engine.Call) func(ack) lua.LValue {
	return func(a ack) lua.LValue {
		text, err := json.Marshal(a)
		c.Check(err)
		value, err := luajson.Decode(c, text)
		c.Check(err)
		value.(*lua.LTable).RawSetString("line", bind.Number(a.line))
		return value
	}
}

func (b *Book) findCovering(c engine.Call) bind.Results {
	fields, recordType := c.Options(1), record.Finding
	// Without these two fields, both types are covered alike.
	if !fields.Has("severity") && (fields.Has("places") || fields.Has("explained_by")) {
		recordType = record.Unchecked
	}
	if a := b.covering(c, recordType, fields.LTable); a != nil {
		return engine.Return(converter(c)(*a))
	}
	return engine.Return(lua.LNil)
}

func (b *Book) add(c engine.Call) bind.Results {
	line := record.AppendJSON(nil, c.Value(c.Arg(1)))
	added, err := parse(line)
	c.Reject(err)
	now := c.Settings().Clock.Now()
	b.rewrite(c, append(line, '\n'), func(a ack) bool {
		return a.Address == added.Address && a.Kind == added.Kind || !now.Before(a.Until)
	})
	return nil
}

func (b *Book) remove(c engine.Call) bind.Results {
	removed := b.rewrite(c, nil, func(a ack) bool { return a.Address == c.Text(1) && (c.Text(2) == "" || a.Kind == c.Text(2)) })
	return engine.Return(bind.Number(removed))
}

// rewrite drops some acknowledgements and adds a line. Comments and damaged lines stay, and all becomes UTF-8.
func (b *Book) rewrite(c engine.Call, added []byte, drop func(ack) bool) (dropped int) {
	file := b.file(c)
	cannot := func(err error) {
		if err != nil {
			c.Reject(fmt.Errorf("%w: become root, or name another file with IBTALLY_ACKS", err))
		}
	}
	cannot(os.MkdirAll(filepath.Dir(file), 0o755))
	// The folder's lock keeps two people from each losing the other's line.
	folder, err := os.Open(filepath.Dir(engine.Destination(file)))
	cannot(err)
	defer folder.Close()
	cannot(engine.Lock(folder, engine.WaitIfLocked))
	c.Reject(engine.RefuseOtherFormat(file, engine.AcksFormat))
	b.refresh(file)
	c.Reject(b.unusable)
	b.warn(c)

	isDropped := map[int]bool{}
	for _, a := range b.acks {
		isDropped[a.line] = drop(a)
	}
	var text []byte
	if b.text == "" {
		text = fmt.Appendf(nil, `{"format":%q,"version":%d}`+"\n", formatName, version)
	}
	number := 0
	for line := range strings.Lines(b.text) {
		if number++; isDropped[number] {
			dropped++
		} else {
			text = fmt.Appendln(text, strings.TrimSuffix(line, "\n"))
		}
	}
	cannot(engine.Store(file, engine.AcksFormat, func(w io.Writer) error {
		_, err := w.Write(append(text, added...))
		return err
	}))
	return dropped
}
