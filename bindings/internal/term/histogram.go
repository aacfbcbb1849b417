package term

import (
	"math"
	"slices"
	"sort"
	"strconv"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
)

const (
	usualBins = 10
	mostBins  = 200
)

func histogram(c engine.Call) bind.Results {
	given, options := seriesOf(c), c.Options(2)
	all := given.numbers(c)
	known := slices.DeleteFunc(slices.Clone(all), math.IsNaN)
	slices.Sort(known)

	counts := series{labels: []*engine.Column{{Name: given.values.Name}}, values: &engine.Column{Name: "count"}}
	add := func(label string, count int) {
		counts.labels[0].Cells = append(counts.labels[0].Cells, record.Text("", label).Value)
		counts.values.Cells = append(counts.values.Cells, record.Integer("", uint64(count)).Value)
	}
	below := func(edge float64) int { return sort.SearchFloat64s(known, edge) }

	var edges []float64
	switch {
	case len(known) == 0:
	case known[0] == known[len(known)-1]:
		add(edgeText(known[0]), len(known))
	case !options.Flag("log"):
		edges = evenEdges(known, bind.Within(c, options, "bins", usualBins, 1, mostBins))
	case known[0] < 0:
		c.Raise("%g is below 0, so it has no power of ten: leave out log", known[0])
	default:
		zeros := below(math.SmallestNonzeroFloat64)
		if zeros > 0 {
			add("0", zeros)
		}
		edges = powersOfTen(known[zeros:])
	}
	for i := 1; i < len(edges); i++ {
		add(edgeText(edges[i-1])+" to "+edgeText(edges[i]), below(edges[i])-below(edges[i-1]))
	}
	if unknown := len(all) - len(known); unknown > 0 {
		add("not known", unknown)
	}
	return engine.Return(bind.String(counts.draw(c)))
}

// decimal gives the float that a person means by 3e-1, which 3 * 0.1 is not.
func decimal(digits float64, exponent int) float64 {
	n, _ := strconv.ParseFloat(strconv.FormatFloat(digits, 'f', 0, 64)+"e"+strconv.Itoa(exponent), 64) // too great is infinite
	return n
}

// evenEdges covers some sorted numbers in steps of 1, 2 or 5 times a power of ten. Whole numbers get whole steps.
func evenEdges(numbers []float64, bins int) (edges []float64) {
	// A finer step would be lost in the rounding of the edges.
	const finestShare = 1e-12
	low, high := numbers[0], numbers[len(numbers)-1]
	rough := max(high/float64(bins)-low/float64(bins), finestShare*max(-low, high), math.SmallestNonzeroFloat64)
	if !slices.ContainsFunc(numbers, func(n float64) bool { return n != math.Trunc(n) }) {
		rough = max(rough, 1)
	}
	if math.IsInf(rough, 0) {
		return []float64{low, math.Inf(1)}
	}
	exponent := int(math.Floor(math.Log10(rough)))
	factors := []float64{1, 2, 5, 10}
	factor := factors[sort.Search(len(factors)-1, func(i int) bool { return decimal(factors[i], exponent) >= rough })]

	edge := func(step float64) float64 { return decimal(step*factor, exponent) }
	step := math.Floor(low/edge(1)) + 1
	for edge(step) > low {
		step--
	}
	for ; len(edges) == 0 || edges[len(edges)-1] <= high; step++ {
		edges = append(edges, edge(step))
	}
	return edges
}

// powersOfTen covers some sorted numbers above 0.
func powersOfTen(numbers []float64) (edges []float64) {
	exponent := int(math.Floor(math.Log10(numbers[0]))) + 1
	for decimal(1, exponent) > numbers[0] {
		exponent--
	}
	for ; len(edges) == 0 || edges[len(edges)-1] <= numbers[len(numbers)-1]; exponent++ {
		edges = append(edges, decimal(1, exponent))
	}
	return edges
}

func edgeText(n float64) string { return strconv.FormatFloat(n, 'g', -1, 64) }
