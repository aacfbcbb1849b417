package term

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

var (
	valuesParam = engine.P("values", "table", "numbers, with false for one that is not known; or rows, such as a query's")
	valueOption = engine.P("value?", "string", "the column that has the numbers; the last by default")
	widthOption = engine.P("width?", "integer", "the terminal's by default, or else 80")
)

var plots = []engine.Func{{
	Name:    "sparkline",
	Summary: "Draws some numbers as one character each. What is not known is a space.",
	Params: bind.Params{
		valuesParam,
		engine.P("options?", "table", "", valueOption,
			engine.P("low?", "number", "what the lowest mark stands for; the least value by default"),
			engine.P("high?", "number", "what the highest mark stands for; the greatest value by default")),
	},
	Results: bind.Params{engine.P("line", "string", "")},
	Example: `print(term.sparkline { 1, 2, 4, false, 16 })`,
	Run:     sparkline,
}, {
	Name:    "bars",
	Summary: "Draws a bar for each number, from 0. A row's other columns are its label. What is not known is `?`, and has no bar.",
	Params: bind.Params{
		engine.P("values", "table", "numbers, in a list or by name; or rows, such as a query's"),
		engine.P("options?", "table", "", valueOption, widthOption),
	},
	Results: bind.Params{engine.P("text", "string", "")},
	Example: `print(term.bars { A1 = 16, A2 = 9, B1 = 2 })`,
	Run:     bars,
}, {
	Name:    "histogram",
	Summary: "Draws how many numbers lie in each range, from its start to just below its end. It also counts those that are not known.",
	Params: bind.Params{
		valuesParam,
		engine.P("options?", "table", "", valueOption, widthOption,
			engine.P("bins?", "integer", "about how many ranges; 10 by default"),
			engine.P("log?", "boolean", "one range for each power of ten, as suits bit error rates")),
	},
	Results: bind.Params{engine.P("text", "string", "")},
	Example: `print(term.histogram { 41, 44, 45, 47, 48, 52, 71 })`,
	Run:     histogram,
}}

var wholeNumber = regexp.MustCompile(`^-?\d{16,20}$`)

// series is the numbers to draw, with the columns that name them.
type series struct {
	labels []*engine.Column
	values *engine.Column
}

// seriesOf reads argument 1, which is rows or plain numbers, and the option that chooses its column.
func seriesOf(c engine.Call) series {
	list := c.Options(1).LTable
	if list.RawGetInt(1).Type() != lua.LTTable && list.RawGetString("columns").Type() != lua.LTTable {
		return plainSeries(c, list)
	}
	columns := c.Grid(c.Rows(list, nil)).Columns
	var names []string
	for _, column := range columns {
		names = append(names, column.Name)
	}
	chosen := len(columns) - 1
	if options := c.Options(2); options.Has("value") {
		chosen = slices.Index(names, options.Text("value"))
	}
	if name := c.Options(2).Text("value"); chosen < 0 {
		c.Raise("the rows have no column %q%s", name, engine.Suggest(name, names))
	}
	return series{labels: slices.Concat(columns[:chosen], columns[chosen+1:]), values: columns[chosen]}
}

// plainSeries reads numbers in a list, which may have holes, or by name.
func plainSeries(c engine.Call, list *lua.LTable) series {
	labels, values := new(engine.Column), new(engine.Column)
	add := func(key, value lua.LValue) {
		labels.Cells = append(labels.Cells, c.Cell(key))
		values.Cells = append(values.Cells, c.Cell(value))
	}
	isList := true
	for key, _ := list.Next(lua.LNil); key != lua.LNil; key, _ = list.Next(key) {
		isList = isList && key.Type() == lua.LTNumber
	}
	if isList {
		for i := range list.MaxN() {
			add(lua.LNumber(i+1), list.RawGetInt(i+1))
		}
	} else {
		for key, value := list.Next(lua.LNil); key != lua.LNil; key, value = list.Next(key) {
			add(key, value)
		}
	}
	return series{labels: []*engine.Column{labels}, values: values}
}

// numbers gives NaN for what is not known.
func (s series) numbers(c engine.Call) []float64 {
	numbers := make([]float64, len(s.values.Cells))
	for i, cell := range s.values.Cells {
		// A query gives an integer beyond 2^53 as text.
		if n, err := strconv.ParseFloat(cell.Text, 64); err == nil && wholeNumber.MatchString(cell.Text) {
			numbers[i] = n
			continue
		}
		isUnknown := cell.Kind == record.Null || cell.Kind == record.Bool && cell.Float() == 0
		if !cell.IsNumeric() && !isUnknown {
			c.Raise("value %d is %q: give numbers, and false for one that is not known", i+1, cell.String())
		}
		numbers[i] = cell.Float()
		if isUnknown || math.IsInf(numbers[i], 0) {
			numbers[i] = math.NaN()
		}
	}
	return numbers
}

// rangeOf gives the least and the greatest of the known numbers.
func rangeOf(numbers []float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, n := range numbers {
		if !math.IsNaN(n) {
			low, high = min(low, n), max(high, n)
		}
	}
	return low, high
}

func sparkline(c engine.Call) bind.Results {
	marks := []rune("▁▂▃▄▅▆▇█")
	numbers, options := seriesOf(c).numbers(c), c.Options(2)
	low, high := rangeOf(numbers)
	low, high = options.Number("low", low), options.Number("high", high)

	var line strings.Builder
	for _, n := range numbers {
		share := (n - low) / (high - low)
		switch {
		case math.IsNaN(n):
			line.WriteByte(' ')
		case share > 0:
			line.WriteRune(marks[int(math.Round(min(share, 1)*float64(len(marks)-1)))])
		default:
			line.WriteRune(marks[0])
		}
	}
	return engine.Return(bind.String(line.String()))
}
