package hostlist

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestFold(t *testing.T) {
	for names, want := range map[string]string{
		"":                         "",
		"gpu002 gpu001 gpu007":     "gpu[001-002,007]",
		"n9 n10 n11 n9":            "n[9-11]",
		"login r1n1-ib r1n2-ib x7": "login,r1n[1-2]-ib,x7",
	} {
		if got := Fold(strings.Fields(names)); got != want {
			t.Errorf("%s folds to %s", names, got)
		}
	}
}

func TestExpandUndoesFold(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var names []string
		for range 1 + random.IntN(60) {
			names = append(names, fmt.Sprintf("n%0*d", 1+random.IntN(3), random.IntN(15)+90*random.IntN(2)))
		}
		got, err := Expand(Fold(names))
		slices.Sort(got)
		if want := slices.Compact(slices.Sorted(slices.Values(names))); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%v folds to %s: %v", want, Fold(names), err)
		}
	}
}
