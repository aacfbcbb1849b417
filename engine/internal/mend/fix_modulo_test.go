package mend

import (
	"math"
	"math/rand/v2"
	"testing"

	lua "github.com/yuin/gopher-lua"
)

func TestModuloIsExact(t *testing.T) {
	L := NewState(Options{})
	operator, err := Load(L, []byte("local a, b = ... return a % b"), "modulo")
	if err != nil {
		t.Fatal(err)
	}
	numbers := []float64{0, 1, -1, 7, -7, 0.1, 0.3, -1e-20, 5e-324, 1 << 53, 1<<53 - 1, 1 << 64, math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN()}
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		n := math.Ldexp(random.NormFloat64(), random.IntN(80)-10)
		numbers = append(numbers, n, math.Round(n))
	}
	for _, a := range numbers {
		for _, b := range numbers {
			got, want := float64(callForValue(L, operator, lua.LNumber(a), lua.LNumber(b)).(lua.LNumber)), modulo(a, b)
			if got != want && !(math.IsNaN(got) && math.IsNaN(want)) {
				t.Fatalf("%v %% %v is %v, want %v", a, b, got, want)
			}
		}
	}
}
