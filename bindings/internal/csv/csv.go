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
			"It reads an .xlsx workbook too, without its hidden sheets, and with a date as the number that it is stored as. " +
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
			Summary: "Reads every row, headings and titles too. Of a workbook it reads the first sheet.",
			Params:  bind.Params{file},
			Results: bind.Params{engine.P("rows", "table[]", "each is a list of its cells, and has its `line`")},
			Trusted: true,
			Example: writeRacks + `print(csv.rows("racks.csv")[2][1])`,
			Run:     rows,
		}, {
			Name:    "sheets",
			Summary: "Reads every sheet of a workbook. A CSV file has one.",
			Params:  bind.Params{file},
			Results: bind.Params{engine.P("sheets", "table[]", "each has its `rows`, as `csv.rows` gives them, and in a workbook its `name`")},
			Trusted: true,
			Example: writeRacks + `print(#csv.sheets("racks.csv")[1].rows)`,
			Run:     sheets,
		}},
	}
}

func sheetsOf(c engine.Call) []sitefile.Sheet {
	c.Reads(c.Text(1))
	found, err := sitefile.ReadSheets(c.Text(1))
	c.Reject(err)
	return found
}

func rowList(c engine.Call, sheet sitefile.Sheet) lua.LValue {
	return engine.List(c, sheet.Rows, func(row sitefile.Row) lua.LValue {
		cells := engine.List(c, row.Cells, bind.String)
		cells.RawSetString("line", bind.Number(row.Line))
		return cells
	})
}

func rows(c engine.Call) bind.Results { return engine.Return(rowList(c, sheetsOf(c)[0])) }

func sheets(c engine.Call) bind.Results {
	return engine.Return(engine.List(c, sheetsOf(c), func(sheet sitefile.Sheet) lua.LValue {
		return bind.Table(c, bind.Named("name", bind.Optional(sheet.Name)), bind.Named("rows", rowList(c, sheet)))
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

// below finds the first row that has the headings, and gives their places and the rest of its sheet.
func below(all []sitefile.Sheet, headings []string) (places []int, rest []sitefile.Row) {
	for _, sheet := range all {
		for i, row := range sheet.Rows {
			if places = placesIn(row, headings); places != nil {
				return places, sheet.Rows[i+1:]
			}
		}
	}
	return nil, nil
}

func read(c engine.Call) bind.Results {
	headings := engine.Strings(c.Arg(2))
	places, rest := below(sheetsOf(c), headings)
	if places == nil {
		c.Reject(sitefile.Errorf(c.Text(1), 0, "no row has the headings %s: add them above the columns", strings.Join(headings, ", ")))
	}
	return engine.Return(engine.List(c, rest, func(row sitefile.Row) lua.LValue {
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
