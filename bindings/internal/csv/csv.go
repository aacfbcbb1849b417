// Package csv declares the Lua module that reads spreadsheets.
package csv

import (
	"slices"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/sitefile"
	lua "github.com/yuin/gopher-lua"
)

const writeRacks = `local file = io.open("racks.csv", "w")
file:write("Host;Rack\ngpu001;A1\n")
file:close()
`

// Module declares csv.
func Module() *engine.Module {
	file := engine.P("file", "string", "")
	return &engine.Module{
		Name: "csv",
		Summary: "Reads CSV as a spreadsheet saves it in any locale: with commas, semicolons or tabs, and in any usual encoding. " +
			"Cells are trimmed, and empty rows left out. A file that cannot be read stops the script with status 2.",
		Funcs: []engine.Func{{
			Name:    "read",
			Summary: "Reads the rows below the first one that has some headings, in any letter case.",
			Params:  bind.Params{file, engine.P("columns", "string[]", "the headings")},
			Results: bind.Params{engine.P("rows", "table[]", "each has those columns as fields, and its `line`")},
			Trusted: true,
			Example: writeRacks + `for _, row in ipairs(csv.read("racks.csv", { "host", "rack" })) do print(row.host, row.rack) end`,
			Run:     read,
		}, {
			Name:    "rows",
			Summary: "Reads every row, headings and titles too.",
			Params:  bind.Params{file},
			Results: bind.Params{engine.P("rows", "table[]", "each is a list of its cells, and has its `line`")},
			Trusted: true,
			Example: writeRacks + `print(csv.rows("racks.csv")[2][1])`,
			Run:     rows,
		}},
	}
}

func sheet(c engine.Call) []sitefile.Row {
	c.Reads(c.Text(1))
	found, err := sitefile.ReadSheet(c.Text(1))
	c.Reject(err)
	return found
}

func rows(c engine.Call) bind.Results {
	return engine.Return(engine.List(c, sheet(c), func(row sitefile.Row) lua.LValue {
		cells := engine.List(c, row.Cells, bind.String)
		cells.RawSetString("line", bind.Number(row.Line))
		return cells
	}))
}

// placesIn gives the place of each heading in a row, or nil if it lacks one.
func placesIn(row sitefile.Row, headings []string) (places []int) {
	for _, heading := range headings {
		place := slices.IndexFunc(row.Cells, func(cell string) bool { return strings.EqualFold(cell, heading) })
		if place < 0 {
			return nil
		}
		places = append(places, place)
	}
	return places
}

func read(c engine.Call) bind.Results {
	all, headings := sheet(c), engine.Strings(c.Arg(2))
	header := slices.IndexFunc(all, func(row sitefile.Row) bool { return placesIn(row, headings) != nil })
	if header < 0 {
		c.Reject(sitefile.Errorf(c.Text(1), 0, "no row has the headings %s: add them above the columns", strings.Join(headings, ", ")))
	}
	places := placesIn(all[header], headings)
	return engine.Return(engine.List(c, all[header+1:], func(row sitefile.Row) lua.LValue {
		fields := bind.Table(c, bind.Named("line", bind.Number(row.Line)))
		for i, place := range places {
			cell := ""
			if place < len(row.Cells) {
				cell = row.Cells[place]
			}
			fields.RawSetString(headings[i], bind.String(cell))
		}
		return fields
	}))
}
