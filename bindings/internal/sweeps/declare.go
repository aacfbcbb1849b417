package sweeps

import (
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
	lua "github.com/yuin/gopher-lua"
)

// attribute is one that a script has declared.
type attribute struct{ reading.Query }

func (*attribute) TypeName() string { return "Attribute" }

// AsQuery lets a scenario plant it.
func (a *attribute) AsQuery() reading.Query { return a.Query }

func (a *attribute) String() string {
	return fmt.Sprintf("attribute %s (class 0x%02x, id 0x%04x)", a.Attribute.Name, a.Attribute.Class, a.Attribute.ID)
}

var attributeType = &engine.Type{
	Name:    "Attribute",
	Summary: "An attribute that a script has declared, for `pma.query` or `smp.query`, and as a set of `pma.sweep`.",
	Fields: []engine.Field{
		bind.Field("name", "string", "as it was declared",
			func(_ engine.Call, a *attribute) lua.LValue { return bind.String(a.Attribute.Name) }),
	},
}

var declareFunc = engine.Func{
	Name:          "declare",
	DeclaresTerms: true,
	Summary:       "Describes an attribute that ibtally does not know, such as a vendor's counters. It can be read, and never set.",
	Params: bind.Params{engine.P("attribute", "table", "",
		engine.P("name", "string", "for messages"),
		engine.P("id", "integer", "the attribute ID"),
		engine.P("class?", "integer", "the management class; PMA (4) by default, and never an SMP or SA class"),
		engine.P("oui?", "integer", "the vendor, for classes 0x30 to 0x4f"),
		engine.P("start?", "integer", "the MAD byte at which the data starts; 64 by default"),
		engine.P("clears?", "boolean", "the device clears counters when it answers, so asking needs the right to reset"),
		engine.P("fields", "table[]", "each has `name`, `offset` and `bits`, and perhaps `unit`; offset 0 is the top bit "+
			"of the first data byte. `counter = false` marks a gauge, which may be `signed` and have a `scale`. "+
			"With `type = \"text\"` or `\"bytes\"` it is a string of any whole number of bytes, the latter in hexadecimal. "+
			"In the PMA class, data byte 1 carries the port number"),
	)},
	Results: bind.Params{engine.P("attribute", "Attribute", "")},
	Example: `local mine = pma.declare {
  name = "MyErrors", id = 0x12,
  fields = { { name = "Symbols", offset = 32, bits = 16 } },
}
print(pma.query("leaf01/3", mine).Symbols)
print(pma.sweep("all", { sets = { mine } }))`,
	Run: declare,
}

// gateways are the attributes of NVIDIA's class that lead to configuration space and to registers.
var gateways = []uint16{0x0050, 0x0051, 0xff50, 0xff52}

func declare(c engine.Call) bind.Results {
	options := c.Options(1)
	a := &attr.Attribute{
		Name:  options.Text("name"),
		ID:    uint16(bind.Within(c, options, "id", 0, 1, 0xffff)),
		Class: uint8(bind.Within(c, options, "class", mad.ClassPMA, mad.ClassPMA, 0x7f)),
	}
	if a.Class == mad.ClassNVIDIA && slices.Contains(gateways, a.ID) {
		c.Raise("attribute 0x%04x of class 0x0a reaches registers that a read can change: use the phy module", a.ID)
	}
	query := reading.Query{
		Attribute: a,
		OUI:       uint32(bind.Within(c, options, "oui", 0, 0, 0xffffff)),
		Start:     bind.Within(c, options, "start", 64, 24, mad.Size-1),
		Clears:    options.Flag("clears"),
	}

	declareFields(c, a, options, (mad.Size-query.Start)*8)
	return engine.Return(c.Wrap(&attribute{query}))
}

// declareFields adds the fields that a script lists to an attribute, whose data have some bits of room.
func declareFields(c engine.Call, a *attr.Attribute, options engine.Table, room int) {
	for _, item := range engine.Items(options.Get("fields")) {
		f := declareField(c, engine.Table{LTable: item.(*lua.LTable)}, a.Class != attr.ClassSMP)
		isNamed := f.Name != "" && a.Field(f.Name) == nil
		fits := f.Bits >= 1 && (f.Bits <= 64 || f.Text || f.Raw) && f.Offset >= 0 && f.Offset <= room-f.Bits
		if !isNamed || !fits {
			c.Raise("field %d needs a name of its own, 1 to 64 bits, and an offset that keeps it within the %d bits of data",
				len(a.Fields)+1, room)
		}
		a.Fields = append(a.Fields, f)
	}
}

func declareField(c engine.Call, spec engine.Table, countsByDefault bool) *attr.Field {
	f := &attr.Field{
		Name:     spec.Text("name"),
		Declared: true,
		Offset:   int(spec.Number("offset", -1)),
		Bits:     int(spec.Number("bits", 0)),
		Counter:  spec.Flag("counter") || countsByDefault && spec.Get("counter") != lua.LFalse,
		Signed:   spec.Flag("signed"),
		Scale:    spec.Number("scale", 0),
		Info:     counter.Info{Unit: spec.Text("unit")},
	}
	if spec.Has("type") {
		declareString(c, f, spec)
	}
	if f.Counter && slices.ContainsFunc([]string{"signed", "scale"}, spec.Has) {
		c.Raise("%s cannot be signed or scaled unless it is a gauge: add counter = false", f.Name)
	}
	return f
}

// declareString makes a field text or bytes.
func declareString(c engine.Call, f *attr.Field, spec engine.Table) {
	f.Text, f.Raw, f.Counter = spec.Text("type") == "text", spec.Text("type") == "bytes", false
	switch {
	case !f.Text && !f.Raw:
		c.Raise(`the type of %s must be "text" or "bytes": leave it out for a number`, f.Name)
	case f.Offset%8 != 0 || f.Bits%8 != 0:
		c.Raise("%s is text or bytes, so its offset and its bits must be multiples of 8", f.Name)
	case spec.Flag("counter") || spec.Has("signed") || spec.Has("scale"):
		c.Raise("%s is text or bytes, so it cannot be a counter, signed or scaled", f.Name)
	}
}
