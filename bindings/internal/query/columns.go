package query

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/bindings/internal/sweeps"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/counter"
	lua "github.com/yuin/gopher-lua"
)

// column gives one value of each item: one of its own, or one from its samples.
type column struct {
	name, sqlType, summary string
	// from gives an item's own value. It is nil for a column of its samples.
	from func(c engine.Call, item lua.LValue) lua.LValue

	field, set string
	form       form
	bytes      uint64 // in one count, for a column of bytes
	// isVariant marks the columns that are another's name with an ending.
	isVariant bool
	// isHidden keeps a column out of *, which would otherwise have every set read.
	isHidden bool
}

// form is what a column shows of a field.
type form int

const (
	total form = iota
	rise
	rate
	state
)

func (col *column) needsWindow() bool { return col.form == rise || col.form == rate }

// numeric is the type of a column of whole or real numbers.
const numeric = "NUMERIC"

var sqlTypes = map[string]string{"string": "TEXT", "integer": "INTEGER", "number": "REAL", "boolean": "INTEGER"}

func sqlTypeOf(field *engine.Field) string { return sqlTypes[strings.TrimSuffix(field.Type, "|nil")] }

// withoutTwins keeps the first column of each name. SQL ignores the case of letters.
func withoutTwins(columns []column) []column {
	taken := map[string]bool{}
	return slices.DeleteFunc(columns, func(col column) bool {
		name := strings.ToLower(col.name)
		defer func() { taken[name] = true }()
		return taken[name]
	})
}

func (b binding) declaredColumns(c engine.Call, given engine.Table) (columns []column) {
	itemType := b.types[given.Text("of")]
	if itemType == nil && given.Has("of") {
		c.Raise("there is no type %q", given.Text("of"))
	}
	own := given.Get("columns")
	if own.Type() == lua.LTFunction {
		own = call(c, own, lua.LNil)
	}
	for _, item := range engine.Items(own) {
		columns = append(columns, b.ownColumn(c, itemType, item))
	}
	columns = append(columns, b.plainFields(c, itemType)...)

	for _, item := range engine.Items(given.Get("sets")) {
		set := sweeps.FindSet(c, item)
		for _, member := range set.Members {
			// An attribute's other fields are of its protocol, and have names such as Tag that a user's table may want.
			if field := member[0].Field.Describe(); !field.Setting || !set.FromAttributes() {
				columns = append(columns, fieldColumns(field, set.Name)...)
			}
		}
	}
	for _, name := range engine.Strings(given.Get("counters")) {
		columns = append(columns, fieldColumns(counter.Field{Name: name}, "")...)
	}
	return columns
}

func (b binding) plainFields(c engine.Call, itemType *engine.Type) (columns []column) {
	if itemType == nil {
		return nil
	}
	for _, field := range itemType.Fields {
		if sqlTypeOf(&field) != "" {
			columns = append(columns, b.pathColumn(c, itemType, field.Name, field.Name))
		}
	}
	return columns
}

func (b binding) ownColumn(c engine.Call, itemType *engine.Type, declared lua.LValue) column {
	fields, _ := declared.(*lua.LTable)
	given := engine.Table{LTable: fields}
	name, from := given.Text("name"), given.Get("from")
	if name == "" {
		c.Raise("each column is a table with a name")
	}

	col := column{name: name, from: func(c engine.Call, item lua.LValue) lua.LValue { return call(c, from, item) }}
	switch {
	case from.Type() == lua.LTFunction:
	case itemType == nil:
		col.from = fieldOfRecord(cmp.Or(given.Text("from"), name))
	default:
		col = b.pathColumn(c, itemType, name, cmp.Or(given.Text("from"), name))
	}
	col.summary, col.sqlType = cmp.Or(given.Text("summary"), col.summary), cmp.Or(given.Text("type"), col.sqlType)
	return col
}

func fieldOfRecord(name string) func(engine.Call, lua.LValue) lua.LValue {
	return func(c engine.Call, item lua.LValue) lua.LValue { return c.L.GetField(item, name) }
}

// pathColumn follows some fields from an item, as in peer.node.label. A nil on the way gives NULL.
func (b binding) pathColumn(c engine.Call, itemType *engine.Type, name, path string) column {
	var steps []*engine.Field
	for step := range strings.SplitSeq(path, ".") {
		at := -1
		if itemType != nil {
			at = slices.IndexFunc(itemType.Fields, func(f engine.Field) bool { return f.Name == step })
		}
		if at < 0 {
			c.Raise("the column %s has the path %s, and there is no field %s", name, path, step)
		}
		steps = append(steps, &itemType.Fields[at])
		itemType = b.types[strings.TrimSuffix(itemType.Fields[at].Type, "|nil")]
	}

	last := steps[len(steps)-1]
	return column{name: name, sqlType: sqlTypeOf(last), summary: last.Summary, from: func(c engine.Call, v lua.LValue) lua.LValue {
		for _, step := range steps {
			object, isObject := engine.As[engine.Object](v)
			if !isObject {
				return lua.LNil
			}
			v = step.Get(c, object)
		}
		return v
	}}
}

// hasWindow reports whether a delta has a value of its own for a gauge.
func hasWindow(gauge string) bool { return strings.HasSuffix(gauge, "_ber") }

// fieldColumns gives the columns of a counter or a gauge. The ending of a name says what it is, so none can be taken for another.
func fieldColumns(f counter.Field, set string) []column {
	info, _ := samples.Describe(f.Name)
	plain := column{name: f.Name, sqlType: numeric, summary: info.Meaning, field: f.Name, set: set, isHidden: true}
	if info.Unit != "" {
		plain.summary += " In " + info.Unit + "."
	}
	if f.Text {
		plain.sqlType = "TEXT"
	}
	variant := func(ending string, shown form, bytes float64) column {
		col := plain
		col.name, col.form, col.bytes, col.isVariant = f.Name+ending, shown, uint64(bytes), true
		return col
	}

	columns := []column{plain, variant("_state", state, 0)}
	columns[1].sqlType = "TEXT"
	switch bytes := info.Bytes(); {
	case f.Setting && hasWindow(f.Name):
		columns = append(columns, variant("_window", rise, 0))
	case f.Setting:
	case bytes > 0:
		columns = append(columns, variant("_bytes", total, bytes), variant("_bytes_rise", rise, bytes), variant("_bytes_rate", rate, bytes))
		fallthrough
	default:
		columns = append(columns, variant("_rise", rise, 0), variant("_rate", rate, 0))
	}
	return columns
}
