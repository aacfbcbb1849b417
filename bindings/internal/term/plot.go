package term

import (
	"math"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

var plots = []engine.Func{{
	Name:    "sparkline",
	Summary: "Draws some numbers as one character each. What is not known is a space.",
	Params: bind.Params{
		engine.P("values", "table", "numbers; false for one that is not known"),
		engine.P("options?", "table", "",
			engine.P("low?", "number", "what the lowest mark stands for; the least value"),
			engine.P("high?", "number", "what the highest mark stands for; the greatest value")),
	},
	Results: bind.Params{engine.P("line", "string", "")},
	Example: `print(term.sparkline { 1, 2, 4, false, 16 })`,
	Run:     sparkline,
}}

// numbersOf reads a list. What is not known becomes NaN.
func numbersOf(c engine.Call, list *lua.LTable) []float64 {
	numbers := make([]float64, list.MaxN())
	for i := range numbers {
		value := list.RawGetInt(i + 1)
		number, isNumber := value.(lua.LNumber)
		if !isNumber && !lua.LVIsFalse(value) {
			c.Raise("value %d is a %s: give numbers, and false for one that is not known", i+1, value.Type())
		}
		numbers[i] = float64(number)
		if !isNumber || math.IsInf(numbers[i], 0) {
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
	numbers, options := numbersOf(c, c.Options(1).LTable), c.Options(2)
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
