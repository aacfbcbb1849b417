package bindings

import (
	"fmt"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/pma"
	lua "github.com/yuin/gopher-lua"
)

type attributeObject struct{ pma.Query }

func (*attributeObject) TypeName() string { return "Attribute" }

func (a *attributeObject) String() string {
	return fmt.Sprintf("attribute %s (class 0x%02x, id 0x%04x)", a.Attribute.Name, a.Attribute.Class, a.Attribute.ID)
}

var attributeType = &engine.Type{Name: "Attribute", Summary: "An attribute that a script has declared, for `pma.query`."}

var declareFunc = engine.Func{
	Name: "declare", Summary: "Describes an attribute that ibtally does not know, such as a vendor's counters. It can be read, and never set.",
	Params: params{p("attribute", "table", "",
		p("name", "string", "for messages"), p("id", "integer", "the attribute ID"),
		p("class?", "integer", "the management class; PMA (4) by default, and never an SMP or SA class"),
		p("oui?", "integer", "the vendor, for classes 0x30 to 0x4f"),
		p("start?", "integer", "the MAD byte at which the data starts; 64 by default"),
		p("fields", "table[]", "each has `name`, `offset` and `bits`; offset 0 is the top bit of the first data byte. `counter = false` marks a value that is not a counter. "+
			"In the PMA class, data byte 1 carries the port number"))},
	Results: params{p("attribute", "Attribute", "")},
	Example: "local mine = pma.declare {\n  name = \"MyErrors\", id = 0x12,\n  fields = { { name = \"Symbols\", offset = 32, bits = 16 } },\n}\n" +
		"print(pma.query(\"leaf01/3\", mine).Symbols)",
	Run: func(c call) results {
		o := c.Options(1)
		a := &attr.Attribute{Name: o.Text("name"), ID: uint16(within(c, o, "id", 0, 1, 0xffff)), Class: uint8(within(c, o, "class", mad.ClassPMA, mad.ClassPMA, 0x7f))}
		q := pma.Query{Attribute: a, OUI: uint32(within(c, o, "oui", 0, 0, 0xffffff)), Start: within(c, o, "start", 64, 24, mad.Size-1)}
		for _, item := range engine.Items(o.Get("fields")) {
			spec := engine.Table{LTable: item.(*lua.LTable)}
			f := &attr.Field{Name: spec.Text("name"), Offset: int(spec.Number("offset", -1)), Bits: int(spec.Number("bits", 0)), Counter: spec.Get("counter") != lua.LFalse}
			if room := (mad.Size - q.Start) * 8; f.Name == "" || a.Field(f.Name) != nil || f.Bits < 1 || f.Bits > 64 || f.Offset < 0 || f.Offset > room-f.Bits {
				c.Raise("field %d needs a name of its own, 1 to 64 bits, and an offset that keeps it within the %d bits of data", len(a.Fields)+1, room)
			}
			a.Fields = append(a.Fields, f)
		}
		return ret(c.Wrap(&attributeObject{q}))
	},
}
