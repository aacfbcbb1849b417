package sweeps

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/reading"
)

// smpBits is the size of an SMP's data.
const smpBits = 64 * 8

// tableParts says how the tables that take several replies number them, and where the modifier holds that number.
var tableParts = map[*attr.Attribute]struct{ first, last, shift int }{
	attr.PKeyTable:          {0, 2047, 0},
	attr.SLToVLTable:        {0, 254, 8},
	attr.VLArbitrationTable: {1, 4, 16},
}

const partHelp = "PKeyTable's block of 32 keys, from 0; the port by which packets enter a switch for SLToVLTable, from 0; " +
	"VLArbitrationTable's block, of which 1 and 2 have low priority and 3 and 4 high"

// SMPModule declares smp.
func SMPModule(s *session.Session) *engine.Module {
	return &engine.Module{
		Name:    "smp",
		Summary: "Reads subnet management attributes. It cannot set them. To read many ports, give one to `pma.sweep` as a set.",
		Funcs: []engine.Func{{
			Name:    "query",
			Summary: "Reads one attribute of a port or of its node. PortInfo's M_Key and SMInfo's key are never given.",
			Params: bind.Params{
				targetParam,
				engine.P("attribute", "string|Attribute", strings.Join(attr.Names(attr.ClassSMP), ", ")+", or the result of `smp.declare`").Of(bind.SMPAttributes),
				engine.P("options?", "table", "", engine.P("part?", "integer", partHelp+". By default the first")),
			},
			Results: bind.Params{engine.P("sample", "Sample|nil", "GUIDs and NodeDesc are strings"), bind.Failure},
			Example: `print(smp.query("leaf01/3", "PortInfo").LinkWidthActive)`,
			Run:     binding{s}.querySMP,
		}, {
			Name: "part",
			Summary: "Gives one part of a table as a set, for a sweep. Its fields' names end in _ and the part's number, " +
				"so that one sweep can hold several. A table's own name stands for its first part.",
			Params:  bind.Params{engine.P("table", "string", "PKeyTable, SLToVLTable or VLArbitrationTable"), engine.P("part", "integer", partHelp)},
			Results: bind.Params{engine.P("attribute", "Attribute", "")},
			Example: `print(pma.read("leaf01/3", { sets = { smp.part("SLToVLTable", 5) } }).VLOfSL1_5)`,
			Run:     namePart,
		}, {
			Name:          "declare",
			DeclaresTerms: true,
			Summary:       "Describes an SMP attribute that ibtally does not know. It can be read, and never set.",
			Params: bind.Params{engine.P("attribute", "table", "",
				engine.P("name", "string", "for messages"),
				engine.P("id", "integer", "the attribute ID"),
				engine.P("modifier?", "integer", "the attribute modifier, to whose low byte the port's number is added"),
				engine.P("of_node?", "boolean", "it describes a whole node, so no port number is added"),
				engine.P("fields", "table[]", "as for `pma.declare`, but a number is a gauge unless it has `counter = true`"),
			)},
			Results: bind.Params{engine.P("attribute", "Attribute", "")},
			Example: `local named = smp.declare {
  name = "MyDescription", id = 0x10, of_node = true,
  fields = { { name = "Start", offset = 0, bits = 32, type = "text" } },
}
print(smp.query("leaf01", named).Start)`,
			Run: declareSMP,
		}},
	}
}

func (b binding) querySMP(c engine.Call) bind.Results {
	var query reading.Query
	if own, isDeclared := engine.As[*attribute](c.Arg(2)); isDeclared {
		query = own.Query
	} else {
		query.Attribute = findAttribute(c, attr.ClassSMP, c.Text(2))
	}
	if query.Attribute.Class != attr.ClassSMP {
		c.Raise("%s is no SMP attribute: read it with pma.query", query.Attribute.Name)
	}
	if options := c.Options(3); options.Has("part") {
		query.Modifier = partModifier(c, query.Attribute, options.Number("part", 0))
	}
	return b.get(c, query, ownPort)
}

func partModifier(c engine.Call, table *attr.Attribute, part float64) uint32 {
	parts, hasParts := tableParts[table]
	if !hasParts {
		c.Raise("%s has no parts: only PKeyTable, SLToVLTable and VLArbitrationTable do", table.Name)
	}
	if part < float64(parts.first) || part > float64(parts.last) {
		c.Raise("the parts of %s are numbered from %d to %d", table.Name, parts.first, parts.last)
	}
	return uint32(part) << parts.shift
}

func namePart(c engine.Call) bind.Results {
	table := findAttribute(c, attr.ClassSMP, c.Text(1))
	part := float64(c.L.CheckNumber(2))
	modifier := partModifier(c, table, part)

	suffix := fmt.Sprint("_", part)
	named := &attr.Attribute{Name: table.Name + suffix, Class: table.Class, ID: table.ID}
	for _, f := range table.Fields {
		renamed := *f
		renamed.Name += suffix
		renamed.Declared = true
		named.Fields = append(named.Fields, &renamed)
	}
	return engine.Return(c.Wrap(&attribute{reading.Query{Attribute: named, Modifier: modifier}}))
}

func declareSMP(c engine.Call) bind.Results {
	options := c.Options(1)
	a := &attr.Attribute{Name: options.Text("name"), Class: attr.ClassSMP, ID: uint16(bind.Within(c, options, "id", 0, 1, 0xffff))}
	if slices.Contains(gateways, a.ID) {
		c.Raise("attribute 0x%04x reaches registers that a read can change: use the phy module", a.ID)
	}
	declareFields(c, a, options, smpBits)
	return engine.Return(c.Wrap(&attribute{reading.Query{
		Attribute: a,
		Declared:  true,
		OfNode:    options.Flag("of_node"),
		Modifier:  uint32(bind.Within(c, options, "modifier", 0, 0, math.MaxUint32)),
	}}))
}
