package mend

import (
	"strings"
	"testing"
)

func TestSortingWithANaNRaises(t *testing.T) {
	for _, sort := range []string{
		"table.sort(numbers)",
		"table.sort(numbers, function(a, b) return a >= b end)",
		"table.sort(rows, function(a, b) return a.n > b.n end)",
		"table.sort(rows, function(a, b) return a.n / 2 < b.n / 2 end)",
		"table.sort(rows, function(a, b) if a.n ~= b.n then return a.n > b.n end return a.i < b.i end)",
		"table.sort(rows, function(a, b) if a.n > b.n then return true elseif a.n < b.n then return false end return a.i < b.i end)",
		"local function by(key, a, b) return a[key] < b[key] end table.sort(rows, function(...) return by('n', ...) end)",
		"local order = { __lt = function(a, b) return a.n < b.n end } for _, row in ipairs(rows) do setmetatable(row, order) end table.sort(rows)",
	} {
		for list, raises := range map[string]bool{"3, 1, 2, 1/0": false, "3, 0/0, 2, 1": true, "0/0, 1, 0/0, 2": true, "1, 0/0": true} {
			_, err := execute(NewState(Options{}), "local numbers, rows = {"+list+`}, {}
				for i, n in ipairs(numbers) do rows[i] = { n = n, i = i } end `+sort)
			if raises != (err != nil) || raises && !strings.Contains(err.Error(), "cannot sort with a NaN") {
				t.Errorf("%s of %s: %v", sort, list, err)
			}
		}
	}
}

func TestANaNComparesAsUsualElsewhere(t *testing.T) {
	_, err := execute(NewState(Options{}), `
		local function count(limit, list, ...)
		  local below, others = 0, ""
		  for i, n in ipairs(list) do
		    if n < limit then below = below + 1 else others = others .. i end
		  end
		  return below, others, limit <= limit, ...
		end
		assert(not pcall(table.sort, { 1, 0/0 }, function(a, b) return a < b end))
		local below, others, ordered, last = count(2, { 1, 0/0, 3, 0 }, "last")
		assert(below == 2 and others == "23" and ordered and last == "last")
		table.sort({ 1, 0/0, 2 }, function(a, b) return (a >= 0 and a or -1) < (b >= 0 and b or -1) end)
		assert(select(3, count(0/0, {})) == false)`)
	if err != nil {
		t.Error(err)
	}
}
