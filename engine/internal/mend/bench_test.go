package mend

import (
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
)

func BenchmarkNewState(b *testing.B) {
	for b.Loop() {
		NewState(Options{})
	}
}

func BenchmarkLoad400Lines(b *testing.B) {
	L := NewState(Options{})
	source := []byte(strings.Repeat(`-- Lists the ports that pass a limit.
		function report(ports, limit)
			local rows, total = {}, 0
			for _, port in ipairs(ports) do
				if port.errors > limit and not port.down then
					rows[#rows + 1] = {name = port.node .. ":" .. port.number, errors = port.errors}
				end
			end
			return rows, string.format("%d of %d", #rows, total)
		end
		`, 40))
	for b.Loop() {
		if _, err := Load(L, source, "bench"); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkStatement(b *testing.B) {
	for _, c := range [][2]string{
		{"call", "f(i)"},
		{"multiply", "x = i * 7"},
		{"modulo", "x = i % 7"},
		{"concat", "x = 'port ' .. i .. ':'"},
		{"format", "x = string.format('%s %5d', 'port', i)"},
		{"gsub", "x = ('mlx5_0 port 1'):gsub('%s+', '-')"},
		{"insert", "table.insert(t, i) table.remove(t)"},
		{"pcall", "pcall(f, i)"},
		{"error", "pcall(error, 'x')"},
		{"yield", "co()"},
		{"coroutine", "coroutine.wrap(f)()"},
	} {
		b.Run(c[0], func(b *testing.B) {
			L := NewState(Options{})
			L.SetContext(b.Context())
			L.SetGlobal("n", lua.LNumber(b.N))
			_, err := execute(L, `local t, f, x = {}, function() end
				local co = coroutine.wrap(function() while true do coroutine.yield() end end)
				for i = 1, n do `+c[1]+" end")
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
