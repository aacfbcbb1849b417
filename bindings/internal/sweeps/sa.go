package sweeps

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/attr"
	lua "github.com/yuin/gopher-lua"
)

// SAModule declares sa.
func SAModule(s *session.Session) *engine.Module {
	return &engine.Module{
		Name:    "sa",
		Summary: "Reads the subnet administrator's records: what the master knows of the ports that share a partition with this one.",
		Funcs: []engine.Func{{
			Name:    "query",
			Summary: "Gives all the records of one kind that match a filter. A table that was cut short is an error. No key is ever given.",
			Params: bind.Params{
				engine.P("record", "string", strings.Join(recordNames(), ", ")).Of(recordEnum),
				engine.P("filter?", "table", "values by their fields' names. CapMask matches the ports that have those bits. "+
					"PathRecord needs SLID, DLID, SGID or DGID"),
				engine.P("options?", "table", "", engine.P("key?", "string|integer", "the SA's key, which PKeyTableRecord needs")),
			},
			Results: bind.Params{engine.P("records", "table[]|nil", "by their fields' names; GUIDs and GIDs are strings"), bind.Failure},
			Example: `for _, node in ipairs(assert(sa.query("NodeRecord", { NodeType = 2 }))) do
  print(node.LID, node.NodeDescription)
end`,
			Run: binding{s}.querySA,
		}, {
			Name:    "fields",
			Summary: "Lists the fields of a record.",
			Params:  bind.Params{engine.P("record", "string", "").Of(recordEnum)},
			Results: bind.Params{engine.P("names", "string[]", "")},
			Example: `print(table.concat(sa.fields("LinkRecord"), " "))`,
			Run: func(c engine.Call) bind.Results {
				names := namesOf(findRecord(c), func(f *attr.Field) bool { return !f.Secret() })
				return engine.Return(engine.List(c, names, bind.String))
			},
		}},
	}
}

var recordEnum = &engine.Enum{Name: "SARecordName", Values: recordNames()}

func recordNames() (names []string) {
	for _, kind := range attr.Records {
		names = append(names, kind.Name)
	}
	return names
}

func namesOf(kind *attr.Record, fits func(*attr.Field) bool) (names []string) {
	for _, f := range kind.Fields {
		if fits(f) {
			names = append(names, f.Name)
		}
	}
	return names
}

func findRecord(c engine.Call) *attr.Record {
	kind := attr.FindRecord(c.Text(1))
	if kind == nil {
		c.Raise("unknown record %q%s", c.Text(1), engine.Suggest(c.Text(1), recordNames()))
	}
	return kind
}

func recordQuery(c engine.Call) attr.RecordQuery {
	query := attr.RecordQuery{Record: findRecord(c)}
	if options := c.Options(3); options.Has("key") {
		query.Key = bind.Exact(c, "key", options.Get("key"))
	}
	var fields []*attr.Field
	if filter, isGiven := c.Arg(2).(*lua.LTable); isGiven {
		query.Template, fields = bind.Encode(c, &query.Record.Attribute, filter)
	}

	canFilter := func(f *attr.Field) bool { return f.Component != 0 }
	for _, f := range fields {
		if !canFilter(f) {
			c.Raise("the SA cannot filter by %s: use %s", f.Name, strings.Join(namesOf(query.Record, canFilter), ", "))
		}
		query.Mask |= f.Component
	}
	isEnd := func(f *attr.Field) bool { return slices.Contains([]string{"SLID", "DLID", "SGID", "DGID"}, f.Name) }
	if query.Record == attr.PathRecord && !slices.ContainsFunc(fields, isEnd) {
		c.Raise("the paths between all pairs of ports would stall the subnet manager: filter by SLID, DLID, SGID or DGID")
	}
	return query
}

func (b binding) querySA(c engine.Call) bind.Results {
	query := recordQuery(c)
	records, failure, err := b.Source().Records(c.Context(), query)
	b.Conclude(c, err)
	if failure != nil {
		return subnet.Fail(c, nil, failure)
	}
	return engine.Return(engine.List(c, records, func(record []byte) lua.LValue {
		values := c.L.CreateTable(0, len(query.Record.Fields))
		for _, f := range query.Record.Fields {
			if !f.Secret() {
				values.RawSetString(f.Name, recordValue(f, record))
			}
		}
		return values
	}))
}

func recordValue(f *attr.Field, record []byte) lua.LValue {
	const gidBits = 128
	switch {
	case f.Text:
		return bind.String(f.Printable(record))
	case f.Bits == gidBits:
		return bind.String(netip.AddrFrom16([16]byte(f.Bytes(record))).String())
	case f.Bits == 64:
		return bind.String(bind.GUID(f.Get(record)))
	}
	return bind.Number(f.Get(record))
}
