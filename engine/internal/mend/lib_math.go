package mend

import (
	"math"
	"math/rand/v2"

	lua "github.com/yuin/gopher-lua"
)

func (in *interpreter) openMath(L *lua.LState) {
	// As in PUC, the sequence is the same in every run until a script seeds it.
	source := rand.NewPCG(0, 0)
	generator := rand.New(source)
	table := in.register(L, "math", library{
		{"abs", unary(math.Abs)},
		{"acos", unary(math.Acos)},
		{"asin", unary(math.Asin)},
		{"atan", unary(math.Atan)},
		{"atan2", binary(math.Atan2)},
		{"ceil", unary(math.Ceil)},
		{"cos", unary(math.Cos)},
		{"cosh", unary(math.Cosh)},
		{"deg", unary(func(x float64) float64 { return x / (math.Pi / 180) })},
		{"exp", unary(math.Exp)},
		{"floor", unary(math.Floor)},
		{"fmod", binary(math.Mod)},
		{"frexp", func(L *lua.LState) int {
			fraction, exponent := math.Frexp(checkNumber(L, 1))
			return push(L, lua.LNumber(fraction), lua.LNumber(exponent))
		}},
		{"ldexp", func(L *lua.LState) int { return pushNumber(L, math.Ldexp(checkNumber(L, 1), checkInt(L, 2))) }},
		{"log", unary(math.Log)},
		{"log10", unary(log10)},
		{"max", extreme(func(a, b float64) bool { return a > b })},
		{"min", extreme(func(a, b float64) bool { return a < b })},
		{"mod", binary(math.Mod)},
		{"modf", splitFraction},
		{"pow", binary(math.Pow)},
		{"rad", unary(func(x float64) float64 { return x * (math.Pi / 180) })},
		{"random", func(L *lua.LState) int { return random(L, generator) }},
		{"randomseed", func(L *lua.LState) int { source.Seed(uint64(checkInt(L, 1)), 0); return 0 }},
		{"sin", unary(math.Sin)},
		{"sinh", unary(math.Sinh)},
		{"sqrt", unary(math.Sqrt)},
		{"tan", unary(math.Tan)},
		{"tanh", unary(math.Tanh)},
	})
	table.RawSetString("huge", lua.LNumber(math.Inf(1)))
	table.RawSetString("pi", lua.LNumber(math.Pi))
}

func unary(f func(float64) float64) lua.LGFunction {
	return func(L *lua.LState) int { return pushNumber(L, f(checkNumber(L, 1))) }
}

func binary(f func(a, b float64) float64) lua.LGFunction {
	return func(L *lua.LState) int { return pushNumber(L, f(checkNumber(L, 1), checkNumber(L, 2))) }
}

func extreme(beats func(a, b float64) bool) lua.LGFunction {
	return func(L *lua.LState) int {
		best := checkNumber(L, 1)
		for i := 2; i <= L.GetTop(); i++ {
			if n := checkNumber(L, i); beats(n, best) {
				best = n
			}
		}
		return pushNumber(L, best)
	}
}

// log10 is exact for powers of ten, as C's is. Go's gives 2.9999999999999996
// for 1000, which math.floor turns into the wrong exponent.
func log10(x float64) float64 {
	estimate := math.Log10(x)
	if whole := math.Round(estimate); math.Abs(whole) < 308 && math.Abs(x/math.Pow10(int(whole))-1) < 0x1p-51 {
		return whole
	}
	return estimate
}

func splitFraction(L *lua.LState) int {
	n := checkNumber(L, 1)
	whole, fraction := math.Modf(n)
	if math.IsInf(n, 0) {
		fraction = math.Copysign(0, n)
	}
	return push(L, lua.LNumber(whole), lua.LNumber(fraction))
}

func random(L *lua.LState, generator *rand.Rand) int {
	low, count := 1, L.GetTop()
	switch count {
	case 0:
		return pushNumber(L, generator.Float64())
	case 1:
	case 2:
		low = checkInt(L, 1)
	default:
		L.RaiseError("wrong number of arguments to 'random'")
	}
	high := checkInt(L, count)
	if low > high {
		argumentError(L, count, "interval is empty")
	}
	return push(L, lua.LNumber(low+generator.IntN(high-low+1)))
}
