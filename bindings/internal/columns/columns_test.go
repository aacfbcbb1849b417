package columns

import (
	"encoding/json"
	"math"
	"testing"
)

func TestRunsArePackedAndTextStaysText(t *testing.T) {
	column := &Column{Name: "a"}
	for _, cell := range []Cell{{}, {}, Count(0), Count(0), Count(0), Count(math.MaxUint64), Count(7).InDoubt("reset"),
		Measure(1.234567e-9), Measure(math.NaN()), Flag(true), Text("</script>")} {
		column.Add(cell)
	}
	const want = `{"a":[[null,2],[0,3],18446744073709551615,{"state":"reset","least":7},1.2346e-09,null,true,"\u003c/script>"],"b":[]}`
	if got := Join([]*Column{column, {Name: "b"}}).String(); got != want {
		t.Errorf("got %s", got)
	}
}

func TestALongColumnIsWhole(t *testing.T) {
	const length = 50000
	column := &Column{Name: "a"}
	for i := range uint64(length) {
		column.Add(Count(i))
	}
	var got struct{ A []int }
	if err := json.Unmarshal([]byte(Join([]*Column{column}).String()), &got); err != nil || len(got.A) != length {
		t.Fatalf("%d values: %v", len(got.A), err)
	}
	for i, value := range got.A {
		if value != i {
			t.Fatalf("value %d is %d", i, value)
		}
	}
}
