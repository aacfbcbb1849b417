package engine

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

const (
	textField  = "text"
	maxNesting = 100
)

var recordType = regexp.MustCompile(`^[A-Za-z][\w-]*$`)

// Value converts a Lua value for a record or for JSON. A table with any key but 1 to n is an object.
func (c Call) Value(v lua.LValue) record.Value { return c.value(v, 0) }

func (c Call) value(v lua.LValue, depth int) record.Value {
	switch v := v.(type) {
	case *lua.LNilType:
		return record.Value{}
	case lua.LBool:
		return record.Flag("", bool(v)).Value
	case lua.LNumber:
		return record.Float("", float64(v)).Value
	case lua.LString:
		return record.Text("", string(v)).Value
	case *lua.LTable:
		if depth > maxNesting {
			c.Raise("a table contains itself, or is nested more than %d deep", maxNesting)
		}
		fields, isList := c.fields(v, depth+1, false)
		if isList {
			return record.Value{Kind: record.List, Items: fields}
		}
		return record.Value{Kind: record.Object, Items: fields}
	default:
		if object, ok := objectIn(v).(Recordable); ok {
			name := strings.ToLower(describe(v))
			fields := object.Fields(name)
			if fields[0].Name == name && (len(fields) == 1 || fields[0].Kind == record.Counters) {
				return fields[0].Value
			}
			return record.Value{Kind: record.Object, Items: fields}
		}
	}
	c.Raise("a %s cannot be put in a record or in JSON", describe(v))
	return record.Value{}
}

// fields converts a table in the order that it was written. At the top of a record, an object may become several fields.
func (c Call) fields(table *lua.LTable, depth int, top bool) (fields []record.Field, isList bool) {
	isList = true
	for key, v := table.Next(lua.LNil); key != lua.LNil; key, v = table.Next(key) {
		isList = isList && key == lua.LNumber(len(fields)+1)
		name := c.ToString(key)
		if top && (name == "type" || key.Type() != lua.LTString) {
			c.Raise("a record's fields need names, and \"type\" is taken: found %q", name)
		}
		if object, ok := objectIn(v).(Recordable); ok && top {
			for _, f := range object.Fields(name) {
				if f.Name == name || table.RawGetString(f.Name) == lua.LNil {
					fields = setField(fields, f)
				}
			}
			continue
		}
		if !top {
			fields = append(fields, record.Field{Name: name, Value: c.value(v, depth)})
		} else if name != textField {
			fields = setField(fields, record.Field{Name: name, Value: c.value(v, depth)})
		}
	}
	return fields, isList
}

func setField(fields []record.Field, f record.Field) []record.Field {
	if i := slices.IndexFunc(fields, func(other record.Field) bool { return other.Name == f.Name }); i >= 0 {
		fields[i] = f
		return fields
	}
	return append(fields, f)
}

func (c Call) checkRecordType(kind string) {
	if c.lastType != kind || kind == "" {
		if !recordType.MatchString(kind) {
			c.Raise("%q is not a record type: use letters, digits, - and _", kind)
		}
		c.lastType = kind
	}
}

func (c Call) checkOwnType(kind string) {
	if kind == record.Finding || kind == record.Unchecked || kind == record.Summary {
		c.Raise("%q is not a type of the script's own: use out.%[1]s", kind)
	}
	c.checkRecordType(kind)
}

func (it *Interpreter) needsFields() bool {
	return it.out.format != "text" || it.options.Observe != nil
}

// EmitOwn reports a record that leaves the exit status alone. It asks for only the forms that the output needs.
func (c Call) EmitOwn(kind string, fields func() []record.Field, text func() []byte) {
	c.checkOwnType(kind)
	if c.out.format == "text" {
		c.printBytes(text())
	}
	if c.needsFields() {
		c.Check(c.write(&record.Record{Type: kind, Fields: fields()}))
	}
}

// Emit reports a record. Its field "text", if it has one, is its text form and is left out of the other formats.
func (c Call) Emit(kind string, table *lua.LTable) {
	if c.withheld != nil && kind == record.Unchecked {
		c.withheld.Append(table)
		return
	}
	var excuse *Excuse
	if c.excuser != nil && (kind == record.Finding || kind == record.Unchecked) {
		excuse = c.excuser(c, kind, table)
	}
	if excuse != nil {
		table = c.withExcuse(table, excuse)
	}
	c.emit(kind, table, excuse != nil)
}

// WithholdUnchecked calls a Lua function, and gives the unchecked records that it causes instead of reporting them.
func (c Call) WithholdUnchecked(work lua.LValue) *lua.LTable {
	outer, records := c.withheld, c.L.NewTable()
	c.withheld = records
	defer func() { c.withheld = outer }()
	c.L.Push(work)
	c.L.Call(0, 0)
	return records
}

// RecordFields converts a table as Emit would.
func (c Call) RecordFields(table *lua.LTable) []record.Field {
	fields, _ := c.fields(table, 0, true)
	return fields
}

// Excuse says who has acknowledged a finding, or something unchecked.
type Excuse struct{ By, Until, Note string }

// Excuser gives the acknowledgement of a finding or an unchecked record, or nil. A record that has one is still reported
// and counted, and leaves the exit status alone.
type Excuser func(c Call, kind string, fields *lua.LTable) *Excuse

func (c Call) withExcuse(fields *lua.LTable, excuse *Excuse) *lua.LTable {
	table := c.L.NewTable() // the script may use its own again
	for key, v := fields.Next(lua.LNil); key != lua.LNil; key, v = fields.Next(key) {
		table.RawSet(key, v)
	}
	table.RawSetString("acknowledged", lua.LTrue)
	table.RawSetString("ack_by", lua.LString(excuse.By))
	table.RawSetString("ack_until", lua.LString(excuse.Until))
	table.RawSetString("ack_note", lua.LString(excuse.Note))
	return table
}

// DeclareLabels says which fields of a type of record become its labels.
func (c Call) DeclareLabels(kind string, names []string) {
	if c.labels == nil {
		c.labels = map[string][]string{}
	}
	c.labels[kind] = append([]string{}, names...)
}

// DeclareLogged says that a type of record tells of a moment, so that a server logs it and makes no series of it.
func (c Call) DeclareLogged(kind string) {
	if c.logged == nil {
		c.logged = map[string]bool{}
	}
	c.logged[kind] = true
}

// DeclarePlain makes CSV output one table of one type of record. What is unchecked then goes to standard error, as in text.
// It tells whether the output is CSV.
func (c Call) DeclarePlain(kind string, columns []string) bool {
	c.checkRecordType(kind)
	if c.out.format == "csv" {
		c.out.csv.Plain(kind, columns)
	}
	return c.out.format == "csv"
}

func (c Call) emit(kind string, table *lua.LTable, excused bool) {
	c.checkRecordType(kind)
	if c.logged[kind] && c.IsServed() {
		c.Warn(c.ToString(c.textOf(kind, table)))
		return
	}
	r := record.Record{Type: kind}
	if c.needsFields() || kind == record.Unchecked || kind == record.Summary {
		r.Fields, _ = c.fields(table, 0, true)
	}
	switch kind {
	case record.Finding:
		c.findings++
		c.failing = c.failing || !excused && c.isGrave(Table{table}.Text("severity"))
		if excused {
			c.excused++
		}
	case record.Unchecked:
		// Two readings of one silent node say the same thing twice.
		line := string(record.AppendLine(nil, &r))
		if c.said[line] {
			return
		}
		c.said[line] = true
		if excused {
			c.excusedUnchecked++
		} else {
			c.unchecked++
		}
	}
	c.tellWatchers(kind, table)
	if c.out.format == "text" || kind == record.Unchecked && c.out.csv.LeavesOut(kind) {
		c.writeText(kind, table, excused)
	}
	if kind != record.Summary {
		c.Check(c.writeAs(&r, excused))
		return
	}
	for _, f := range r.Fields {
		c.summary = setField(c.summary, f)
	}
}

// Once reports whether this is the run's first call with a key.
func (c Call) Once(key string) bool {
	first := !c.said[key]
	c.said[key] = true
	return first
}

// Severities lists the severities of findings, worst first.
var Severities = []string{"critical", "major", "minor"}

// isGrave reports whether a finding changes the status. One with no severity that is known here always does.
func (it *Interpreter) isGrave(severity string) bool {
	return it.options.FailOn == "" || slices.Index(Severities, severity) <= slices.Index(Severities, it.options.FailOn)
}

// Watch makes a Lua function see every record of one type.
func (c Call) Watch(kind string, watcher lua.LValue) {
	if c.watchers == nil {
		c.watchers = map[string][]lua.LValue{}
	}
	c.watchers[kind] = append(c.watchers[kind], watcher)
}

func (c Call) tellWatchers(kind string, fields lua.LValue) {
	for _, watcher := range c.watchers[kind] {
		c.L.Push(watcher)
		c.L.Push(fields)
		c.L.Call(1, 0)
	}
}

// write sends a record to everything but the text output.
func (it *Interpreter) write(r *record.Record) error { return it.writeAs(r, false) }

func (it *Interpreter) writeAs(r *record.Record, excused bool) error {
	if it.options.Observe != nil {
		it.options.Observe(r)
	}
	switch {
	case it.out.metrics != nil:
		return it.out.metrics.AddAs(it.name, r, record.Shape{Labels: it.labels[r.Type], Excused: excused})
	case it.out.format != "text":
		return it.stopOn(it.out.writeRecord(r))
	}
	return nil
}

// SetView makes a Lua function supply the text form of one type of record.
func (c Call) SetView(kind string, view lua.LValue) { c.views[kind] = view }

// textOf gives a record's text form, which is false or nil if it has none.
func (c Call) textOf(kind string, table *lua.LTable) lua.LValue {
	text := table.RawGetString(textField)
	switch view := c.views[kind]; {
	case text != lua.LNil:
	case view != nil:
		c.L.Push(view)
		c.L.Push(table)
		c.L.Call(1, 1)
		text = c.L.Get(-1)
		c.L.Pop(1)
	default:
		text = lua.LString(c.defaultText(kind, table))
	}
	return text
}

func (c Call) writeText(kind string, table *lua.LTable, excused bool) {
	switch text := c.textOf(kind, table); {
	case lua.LVIsFalse(text):
	case kind != record.Unchecked:
		c.Print(c.ToString(text))
	case excused:
		c.Warn("not checked: " + c.ToString(text) + " (acknowledged)")
	default:
		c.Warn("not checked: " + c.ToString(text))
	}
}

func (c Call) defaultText(kind string, table *lua.LTable) string {
	var subjects, details []string
	isVerdict := kind == record.Finding || kind == record.Unchecked
	for key, v := table.Next(lua.LNil); key != lua.LNil; key, v = table.Next(key) {
		name := c.ToString(key)
		object, isObject := As[Object](v)
		text := c.Value(v).String()
		if n, ok := v.(lua.LNumber); ok && float64(n) != float64(int64(n)) {
			text = fmt.Sprintf("%.6g", float64(n))
		}
		switch {
		case isVerdict && (name == "kind" || name == "message"):
		case isObject && isVerdict && c.Value(v).Kind != record.Counters:
			if linked, ok := object.(interface{ BothEnds() string }); ok && kind == record.Finding {
				subjects = append(subjects, linked.BothEnds())
			} else {
				subjects = append(subjects, object.String())
			}
		case isObject:
			details = append(details, name+"=("+object.String()+")")
		case v.Type() == lua.LTString && strings.ContainsAny(text, " \t\n\""):
			details = append(details, fmt.Sprintf("%s=%q", name, text))
		default:
			details = append(details, name+"="+text)
		}
	}
	fields := Table{table}
	parts := []string{kind, strings.Join(subjects, ", "), "", strings.Join(details, " ")}
	if isVerdict {
		if parts[2] = fields.Text("message"); fields.Has("kind") {
			parts[0] = fields.Text("kind")
		}
		if kind == record.Unchecked && parts[2] != "" {
			parts[0], parts[3] = "", ""
		}
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// Print writes a line of the text output, and nothing in the other formats.
func (c Call) Print(line string) {
	if c.out.format == "text" {
		c.Progress("")
		c.Check(c.stopOn(c.out.writeString(record.Printable(line, c.out.colour))))
		c.Check(c.stopOn(c.out.writeString("\n")))
	}
}

// printBytes is Print without the copy, where the line needs no cleaning.
func (c Call) printBytes(line []byte) {
	if c.out.terminal || !record.IsPlain(line) {
		c.Print(string(line))
		return
	}
	c.Progress("")
	_, err := c.out.buffer.Write(append(line, '\n'))
	c.Check(c.stopOn(c.out.failure(err)))
}

// Series is one value of a metric.
type Series struct {
	Name, Help string
	Value      float64
}

// EmitSeries reports metrics that share their labels: as they are in Prometheus text, and as "metric" records otherwise.
func (c Call) EmitSeries(labels Table, series ...Series) {
	c.EmitLabelled(c.LabelFields(labels), series...)
}

// LabelFields converts a script's labels, which may be left out.
func (c Call) LabelFields(labels Table) (fields []record.Field) {
	if labels.LTable != nil {
		fields, _ = c.fields(labels.LTable, 1, false)
	}
	return fields
}

// EmitLabelled is EmitSeries for labels that are not a script's.
func (c Call) EmitLabelled(fields []record.Field, series ...Series) {
	metrics := cmp.Or(c.recording, c.out.metrics, &c.checkedSeries)
	set, err := metrics.Labels(fields)
	c.Check(err)
	for _, s := range series {
		if c.Check(metrics.Set(s.Name, s.Help, set, s.Value)); c.out.metrics != nil && c.options.Observe == nil {
			continue
		}
		r := record.Record{Type: record.Metric, Fields: []record.Field{
			record.Text("name", s.Name), record.Float("value", s.Value), {Name: "labels", Value: record.Value{Kind: record.Object, Items: fields}}}}
		if c.out.metrics != nil {
			c.options.Observe(&r)
			continue
		}
		c.Print(s.Name + " " + r.Fields[2].String() + " " + r.Fields[1].String())
		c.Check(c.write(&r))
	}
}
