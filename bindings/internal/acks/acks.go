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
	"github.com/ibtally/ibtally/bindings/internal/state"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/sitefile"
	"github.com/ibtally/ibtally/hw/source"
	lua "github.com/yuin/gopher-lua"
)

const (
	// timestampGrain is how close two writes can be and leave a file the same time.
	timestampGrain = 50 * time.Millisecond
	// keptEnded is how long the file still says why an acknowledgement has ended.
	keptEnded = 7 * 24 * time.Hour
)

// Book is the site's file of acknowledgements, which is read again whenever it has changed.
type Book struct {
	session  *session.Session
	text     string      // of the file, as last read
	settled  os.FileInfo // of the file then, unless it was too new for a later change to show in that
	unusable error       // why nothing in it counts
	acks     []*ack
	index    *index
	faults   []string // what is wrong with the file, or with single lines
}

// NewBook makes a book that has read nothing yet.
func NewBook(s *session.Session) *Book { return &Book{session: s} }

func (b *Book) file(c engine.Call) string {
	if b.session.Testing() {
		return filepath.Join(b.session.Scratch(c), "acks")
	}
	if named := os.Getenv("IBTALLY_ACKS"); named != "" {
		return named
	}
	if kind := b.session.Source().Traits().Kind; kind == source.Scenario || kind == source.Ibsim {
		return filepath.Join(state.Folder(), "acks-"+string(kind))
	}
	return sitefile.SystemPath("ibtally/acks")
}

// current gives the acknowledgements. What is wrong with the file can only make a finding count, so it is a warning.
func (b *Book) current(c engine.Call) []*ack {
	if c.Settings().Sandbox || b.session.Testing() && b.session.Sim() == nil {
		return nil
	}
	file := b.file(c)
	c.Reads(file)
	if !b.isUnchanged(file) {
		b.refresh(file)
	}
	b.warn(c)
	return b.acks
}

// isUnchanged spares reading the whole file for each finding.
func (b *Book) isUnchanged(file string) bool {
	if b.settled == nil {
		return false
	}
	info, err := os.Stat(file)
	return err == nil && os.SameFile(info, b.settled) && info.Size() == b.settled.Size() && info.ModTime().Equal(b.settled.ModTime())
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
	info, statError := os.Stat(file)
	text, readError := journal.Read(file)
	b.settled = nil
	if statError == nil && readError == nil && time.Since(info.ModTime()).Abs() > timestampGrain {
		b.settled = info
	}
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
			b.acks = append(b.acks, &a)
		}
	}
	b.index = newIndex(b.acks)
}

// covering gives the acknowledgement of a record of some type, or nil.
func (b *Book) covering(c engine.Call, recordType string, fields *lua.LTable) *ack {
	if len(b.current(c)) == 0 {
		return nil
	}
	now := c.Settings().Clock.Now()
	if recordType == record.Unchecked {
		return coveringUnchecked(c, b.index, engine.Table{LTable: fields}, now)
	}
	return b.index.covering(subjectOf(&record.Record{Fields: c.RecordFields(fields)}), now)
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
			"They apply by themselves to every finding and unchecked record. " +
			"Each test has a file of its own, and a simulated source has one in the state folder.",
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
				"Where several cover its `places` together, it gives the one that ends first. The result lacks the fields `faults`, `unchecked` and `ends`.",
			Params: bind.Params{engine.P("finding", "table",
				"the fields that `out.finding` takes. With no `severity`, it is taken for an unchecked record")},
			Results: bind.Params{engine.P("ack", "table|nil", "")},
			Example: `print(acks.covering { kind = "link-flap", port = fabric.locate("leaf01/3") })`,
			Run:     b.findCovering,
		}, {
			Name:    "ended",
			Summary: "Says why an acknowledgement that was given for a finding does not cover it now.",
			Params:  bind.Params{engine.P("finding", "table", "as for `out.finding`")},
			Results: bind.Params{
				engine.P("reason", "string|nil", "expired, taken-back, outgrown or replaced; nil if it is covered or never was"),
				engine.P("why", "string|nil", "the same in words"),
				engine.P("ack", "table|nil", "the latest, if there are several"),
			},
			Example: `print(acks.ended { kind = "link-flap", port = fabric.locate("leaf01/3") })`,
			Run:     b.findEnded,
		}, {
			Name: "survey",
			Summary: "Calls a function that looks for what to acknowledge. What it cannot check is given back, " +
				"and is neither reported nor counted, so this is not for a script that gives a verdict.",
			Params:  bind.Params{engine.P("look", "function", "")},
			Results: bind.Params{engine.P("unchecked", "table[]", "as for `out.unchecked`")},
			Trusted: true,
			Example: `print(#acks.survey(function() fabric.discover() end))`,
			Run:     func(c engine.Call) bind.Results { return engine.Return(c.WithholdUnchecked(c.Arg(1))) },
		}, {
			Name:    "add",
			Summary: "Adds one acknowledgement or several. Each replaces any that has the same address, kind and start.",
			Params: bind.Params{engine.P("ack", "table",
				"the fields of a line, of which `address` and `until` are needed; or a list of such tables")},
			Trusted: true,
			Example: addExample,
			Run:     b.add,
		}, {
			Name:    "remove",
			Summary: "Takes back the acknowledgements of an address, which must be written as `acks.list` gives it. They stay in the list for a week, as `taken_back`.",
			Params:  bind.Params{engine.P("address", "string|string[]", ""), engine.P("kind?", "string", "only the acknowledgement of this kind")},
			Results: bind.Params{engine.P("removed", "integer", "")},
			Trusted: true,
			Example: addExample + "\nprint(acks.remove(\"leaf01/3\"))",
			Run:     b.remove,
		}},
	}
}

func converter(c engine.Call) func(*ack) lua.LValue {
	return func(a *ack) lua.LValue {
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
		return engine.Return(converter(c)(a.brief()))
	}
	return engine.Return(lua.LNil)
}

// brief leaves out the lists, which are as long as a switch has faults.
func (a ack) brief() *ack {
	a.Faults, a.Unchecked, a.Ends, a.Except = nil, nil, nil, nil
	return &a
}

func (b *Book) findEnded(c engine.Call) bind.Results {
	if len(b.current(c)) == 0 {
		return engine.Return(lua.LNil)
	}
	finding := subjectOf(&record.Record{Fields: c.RecordFields(c.Options(1).LTable)})
	a, ended := b.index.lastEnded(finding, c.Settings().Clock.Now())
	if a == nil {
		return engine.Return(lua.LNil)
	}
	return engine.Return(lua.LString(ended.reason), lua.LString(ended.why), converter(c)(a.brief()))
}

// oneOrMany gives the items of a list, or else the value alone.
func oneOrMany(value lua.LValue) []lua.LValue {
	if items := engine.Items(value); len(items) > 0 {
		return items
	}
	return []lua.LValue{value}
}

func (b *Book) add(c engine.Call) bind.Results {
	var lines []byte
	added := map[identity][]*ack{}
	for _, given := range oneOrMany(c.Arg(1)) {
		line := record.AppendJSON(nil, c.Value(given))
		a, err := parse(line)
		c.Reject(err)
		added[a.identity()] = append(added[a.identity()], &a)
		lines = append(append(lines, line...), '\n')
	}

	now := c.Settings().Clock.Now()
	b.rewrite(c, lines, func(a *ack, line string) string {
		isReplaced := slices.ContainsFunc(added[a.identity()], a.sharesHardware)
		if isReplaced || now.Sub(a.end()) > keptEnded {
			return ""
		}
		return line
	})
	return nil
}

func (b *Book) remove(c engine.Call) bind.Results {
	isNamed := map[string]bool{}
	for _, address := range oneOrMany(c.Arg(1)) {
		isNamed[address.String()] = true
	}

	now, kind, removed := c.Settings().Clock.Now(), c.Text(2), 0
	b.rewrite(c, nil, func(a *ack, line string) string {
		if !isNamed[a.Address] || kind != "" && a.Kind != kind || a.hasEnded(now) {
			return line
		}
		removed++
		object := strings.TrimSuffix(strings.TrimSpace(line), "}")
		return fmt.Sprintf(`%s,"taken_back":%q}`, object, now.UTC().Format(time.RFC3339))
	})
	return engine.Return(bind.Number(removed))
}

// rewrite edits the line of each acknowledgement, or drops it for "", and adds lines. Comments and damaged lines stay,
// and all becomes UTF-8.
func (b *Book) rewrite(c engine.Call, added []byte, edit func(a *ack, line string) string) {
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

	onLine := map[int]*ack{}
	for _, a := range b.acks {
		onLine[a.line] = a
	}
	var text []byte
	if b.text == "" {
		text = fmt.Appendf(nil, `{"format":%q,"version":%d}`+"\n", formatName, version)
	}
	number := 0
	for line := range strings.Lines(b.text) {
		number++
		line = strings.TrimSuffix(line, "\n")
		if a := onLine[number]; a != nil {
			if line = edit(a, line); line == "" {
				continue
			}
		}
		text = fmt.Appendln(text, line)
	}
	cannot(engine.Store(file, engine.AcksFormat, func(w io.Writer) error {
		_, err := w.Write(append(text, added...))
		return err
	}))
	b.settled = nil
}
