//go:build peers

package mend

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
)

var (
	peerBatches = flag.Int("batches", 8, "batches of random input to compare with lua5.1")
	peerSeed    = flag.Uint64("seed", 1, "seed of the first batch")
)

func peerOutput(t *testing.T, source string) string {
	t.Helper()
	if _, err := exec.LookPath("lua5.1"); err != nil {
		t.Fatal("these tests need lua5.1: install the Debian package lua5.1")
	}
	command := exec.CommandContext(t.Context(), "lua5.1", "-")
	command.Stdin = strings.NewReader(source)
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("lua5.1: %v\n%s", err, out[max(len(out)-500, 0):])
	}
	return string(out)
}

type dice struct{ *rand.Rand }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

// some joins between least and most results of part.
func (d dice) some(least, most int, separator string, part func() string) string {
	parts := make([]string, least+d.IntN(most-least+1))
	for i := range parts {
		parts[i] = part()
	}
	return strings.Join(parts, separator)
}

// compareWithPeer runs batches of generated chunks after prelude in both interpreters.
func compareWithPeer(t *testing.T, prelude string, batchSize int, generate func(dice) string) {
	const separator = "<<next>>"
	for batch := range uint64(*peerBatches) {
		d := dice{rand.New(rand.NewPCG(*peerSeed+batch, 0))}
		chunks := make([]string, batchSize)
		var source strings.Builder
		source.WriteString(prelude + "\nlocal function try(s) fuel = 80 print((pcall(assert(loadstring(s))))) io.write'" + separator + "' end\n")
		for i := range chunks {
			chunks[i] = generate(d)
			fmt.Fprintf(&source, "try[=====[%s ]=====]\n", chunks[i])
		}
		ours, err := output(Options{}, source.String())
		got, want := strings.Split(ours, separator), strings.Split(peerOutput(t, source.String()), separator)
		for i, chunk := range chunks {
			if got[i] != want[i] {
				t.Fatalf("seed %d:\n%s\ngot  %q, %v\nwant %q", *peerSeed+batch, chunk, got[i], err, want[i])
			}
		}
	}
}

func TestRecordedCasesAreWhatThePeerPrints(t *testing.T) {
	for _, c := range recordedCases(t) {
		if got := peerOutput(t, c.Lua); got != c.Want {
			t.Errorf("%s: lua5.1 prints %q, recorded %q", c.Name, got, c.Want)
		}
	}
}

func TestFormatsMatchThePeer(t *testing.T) {
	compareWithPeer(t, "", 2000, func(d dice) string {
		verb := d.pick("d", "i", "u", "o", "x", "X", "e", "E", "f", "g", "G", "s", "q", "c", "y")
		value := d.pick("0", "1", "-1", "7.5", "255", "2^53", "-2^40", "0.5", "-0.4", "'12'", "nil", "'x'", fmt.Sprint(d.IntN(1e6)))
		switch verb {
		case "e", "E", "f", "g", "G":
			value = d.pick(value, "1/0", "-1/0", "1e300", "1e-5", "2.5", "100000", "0.0001",
				fmt.Sprintf("%ge%d", float64(d.IntN(2e6)-1e6)/1000+0.0005, d.IntN(40)-20))
		case "s", "q":
			value = d.pick("''", "'abc'", `'a"b\n\r\\\200'`, "12", "1/3", "1e100", "nil", "('x'):rep(120)")
		case "c":
			value = fmt.Sprint(1 + d.IntN(255))
		}
		flags := d.some(0, 3, "", func() string { return d.pick("-", "+", " ", "#", "0") })
		size := d.pick("", "", "1", "6", "25", "100") + d.pick("", "", ".", ".0", ".1", ".3", ".17", ".40")
		return fmt.Sprintf("print(string.format('<%%%s%s%s>%%%%', %s))", flags, size, verb, value)
	})
}

func TestPatternsMatchThePeer(t *testing.T) {
	compareWithPeer(t, `function check(s, p, init, replacement)
		local function print(...) -- PUC's stops at a zero byte
			for i = 1, select("#", ...) do io.write(tostring((select(i, ...))), "\t") end
			io.write("\n")
		end
		print(s:find(p, init)) print(s:match(p, init)) print(s:find(p, init, true))
		for a, b in s:gmatch(p) do print(a, b) end
		print(s:gsub(p, function(a, b) return b end)) print(s:gsub(p, {a = 1, b = false}, 2)) print(s:gsub(p, replacement))
	end`, 1000, func(d dice) string {
		subject := d.some(0, 12, "", func() string { return d.pick("a", "a", "b", "B", "1", " ", "(", ")", "-", "]", "^", ".", `\0`, `\200`) })
		pattern := d.pick("", "", "^") + randomPattern(d, 2) + d.pick("", "", "$")
		if d.IntN(6) == 0 {
			pattern = "(" + d.pick(".", "a*", "%w+") + ")" + randomPattern(d, 1) + "%1"
		}
		return fmt.Sprintf("check('%s', '%s', %d, '%s')", subject, pattern, d.IntN(12)-4, d.pick("", "x", "%0%0", "<%1>", "%2", "%%%a"))
	})
}

func randomPattern(d dice, depth int) string {
	set := func() string {
		return "[" + d.pick("", "^") + d.pick("a", "]", "-", "%w") +
			d.some(0, 2, "", func() string { return d.pick("a-c", "%d", "%S", "%]", "(", ".", "^", "0-B") }) + d.pick("", "-") + "]"
	}
	return d.some(0, 4, "", func() string {
		switch n := d.IntN(12); {
		case n == 0 && depth > 0:
			return "(" + randomPattern(d, depth-1) + ")"
		case n == 1:
			return d.pick("()", "%b()", "%baa", "%f"+set())
		case n == 2:
			return set() + d.pick("", "*", "+", "-", "?")
		}
		return d.pick("a", "b", ".", "%a", "%A", "%c", "%d", "%l", "%u", "%p", "%P", "%s", "%w", "%x", "%z", "%Z", "%(", "%.", "%-", "^", "$", "]", "*") +
			d.pick("", "", "*", "+", "-", "?")
	})
}

func TestLibraryMatchesThePeer(t *testing.T) {
	compareWithPeer(t, "function dump(t) for i = -3, 9 do io.write(tostring(t[i]), ' ') end end", 1000, func(d dice) string {
		index := func() string { return fmt.Sprint(d.IntN(11) - 3) }
		numeral := d.some(0, 4, "", func() string { return d.pick("0", "1", "9", "0x", "f", "e", ".", " ", "+", "p", "_", "e-") })
		return d.pick(
			fmt.Sprintf("print(('hello'):sub(%s, %s), ('hello'):byte(%s, %s))", index(), index(), index(), index()),
			fmt.Sprintf("print(select(%s, 'a', 'b', 'c'))", index()),
			fmt.Sprintf("print(unpack({1, 2, 3, [0] = 0}, %s, %s))", index(), index()),
			fmt.Sprintf("print(table.concat({1, 'b', 3.5, [0] = 0}, ',', %s, %s))", index(), index()),
			fmt.Sprintf("local t = {1, 2, 3} table.insert(t, %s, 'x') dump(t)", index()),
			fmt.Sprintf("local t = {1, 2, 3} print(table.remove(t, %s)) dump(t)", index()),
			fmt.Sprintf("print(('%%.14g'):format(tonumber('%s') or -7), ('%%.14g'):format('%[1]s' + 0))", numeral),
			fmt.Sprintf("print(tonumber('%s', %s))", numeral, d.pick("2", "16", "36")),
			fmt.Sprintf("print(loadstring('return %s') ~= nil)", numeral),
			fmt.Sprintf("print(os.date('!%s', %d))", "%a%A%b%B%c%C%d%D%e%F%g%G%h%H%I%j%k%l%m%M%p%P%r%R%S%T%u%U%V%w%W%x%X%y%Y%z%Z%%", d.IntN(4e9)),
			fmt.Sprintf("print(('%%.10g'):format(math.%s(%d / 1001, 3)))",
				d.pick("floor", "ceil", "sqrt", "log", "log10", "exp", "fmod", "pow", "deg", "rad", "max", "min", "modf", "frexp"), 1+d.IntN(9999)),
		)
	})
}
