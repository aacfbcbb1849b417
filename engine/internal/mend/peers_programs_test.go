//go:build peers

package mend

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// The prelude hides what Lua leaves open: addresses, the wording of errors and
// the order of keys. Loops and functions spend fuel, so every program ends.
const programPrelude = `
local function text(v, nested)
	if type(v) == "table" and not nested then
		local parts = {text(v.x, true), text(v.y, true), text(v[0], true)}
		for i = 1, 515 do if v[i] ~= nil then parts[#parts + 1] = i .. "=" .. text(v[i], true) end end
		return "{" .. table.concat(parts, ",") .. "}"
	end
	if type(v) == "number" then return ("%.12g"):format(v == 0 and 0 or v) end
	if type(v) == "string" then return v:find(" ") and "message" or v end
	return type(v) == "boolean" and tostring(v) or type(v)
end
function show(...)
	for i = 1, select("#", ...) do io.write(text((select(i, ...))), " ") end
	io.write(";")
	return ...
end
function spent() fuel = fuel - 1 return fuel < 0 end
function none() end
function count(s, c) c = (c or 0) + 1 if c < 3 then return c, s end end
object = setmetatable({}, {
	__index = function(_, k) return k end, __call = function(_, ...) return ... end,
	__concat = function(a, b) return text(a, true) .. "~" .. text(b, true) end, __add = function() return 5 end})
function object:echo(...) return ... end
function object:me() return self end
function object:counter() return count end
function drain(f, ...)
	local co = coroutine.create(f)
	show(coroutine.resume(co, ...))
	while coroutine.status(co) == "suspended" do show(coroutine.resume(co, unpack({7, 8, 9}, 1, fuel % 4))) end
end`

func TestProgramsMatchThePeer(t *testing.T) {
	compareWithPeer(t, programPrelude, 500, func(d dice) string {
		p := program{dice: d, scope: scope{names: []string{"a0", "a1", "n0", "t0", "f0"}, hasVarargs: true}}
		return d.pick("", "local ") + "a0, a1, n0, t0, f0 = nil, 1, 2, {}, show\n" + p.block(3, 6) + "\nshow(a0, a1, n0, t0)"
	})
}

// A name's first letter is its type: a for anything, n number, t table, f function.
type scope struct {
	names                        []string
	inLoop, hasVarargs, canYield bool
}

type program struct {
	dice
	scope
}

func (p *program) variable(kind byte) string {
	for {
		if name := p.pick(p.names...); name[0] == kind {
			return name
		}
	}
}

func (p *program) declare(kind string) string {
	name := kind + fmt.Sprint(p.IntN(4))
	p.names = append(slices.Clip(p.names), name)
	return name
}

func (p *program) choose(options ...func() string) string { return options[p.IntN(len(options))]() }

func (p *program) block(depth, most int) string {
	defer func(outer scope) { p.scope = outer }(p.scope)
	body := p.some(0, most, ";\n", func() string { return p.statement(depth) })
	switch n := p.IntN(12); {
	case depth == 3:
	case n < 3 && p.inLoop:
		return body + " do break end"
	case n == 3:
		return body + " do return " + p.values(0, depth) + " end"
	case n > 7:
		return body + " show(" + strings.Join(p.names, ", ") + ")"
	}
	return body
}

// loop declares variables of the given kinds and returns them with a body.
func (p *program) loop(depth int, kinds ...string) (names, body string) {
	defer func(outer scope) { p.scope = outer }(p.scope)
	p.inLoop = true
	for i, kind := range kinds {
		kinds[i] = p.declare(kind)
	}
	return strings.Join(kinds, ", "), p.block(depth-1, 3) + p.pick(" break", " if spent() then break end", " if spent() then break end")
}

func (p *program) statement(depth int) string {
	simple := []func() string{
		func() string { return "show(" + p.values(1, 2) + ")" },
		func() string { return p.variable('a') + " = " + p.value(3) },
		func() string { return p.variable('n') + " = " + p.number(2) + " % 50" },
		func() string { return p.variable('t') + p.pick(".x", "[1]") + " = " + p.value(2) },
		func() string { return p.some(1, 3, ", ", p.target) + " = " + p.values(1, 2) },
		func() string {
			values := p.values(1, 2)
			return "local " + p.some(1, 3, ", ", func() string { return p.declare("a") }) + " = " + values
		},
		func() string { value := p.number(1); return "local " + p.declare("n") + " = " + value + " % 50" },
		func() string { value := p.table(1); return "local " + p.declare("t") + " = " + value },
		func() string { return "local " + p.declare("a") },
		func() string { return p.call(2) },
	}
	if depth <= 0 || p.IntN(2) == 0 {
		return p.choose(simple...)
	}
	return p.choose(
		func() string { return "do " + p.block(depth-1, 3) + " end" },
		func() string {
			return "if " + p.some(1, 2, " elseif ", func() string { return p.value(2) + " then " + p.block(depth-1, 3) }) +
				p.pick("", " else "+p.block(depth-1, 2)) + " end"
		},
		func() string { _, body := p.loop(depth); return "while " + p.value(2) + " do " + body + " end" },
		func() string {
			_, body := p.loop(depth)
			return "repeat " + body + " until " + p.pick("true", "false", "nil", "not a0", "a0 and a1")
		},
		func() string {
			name, body := p.loop(depth, "n")
			return "for " + name + " = " + p.pick("1, 3", "3, 1, -1", "'1', "+p.number(1), p.variable('n')+", show(4), 2") + " do " + body + " end"
		},
		func() string {
			names, body := p.loop(depth, []string{"a", "a", "a", "a"}[:1+p.IntN(4)]...)
			// Never four expressions: PUC 5.1.5 miscompiles the body after them.
			source := p.pick("count", "count, "+p.value(1), "ipairs{4, 5}", "object:me():counter()", "show(count), 1, show(nil, 2)", "a0 and count or count")
			return "for " + names + " in " + source + " do " + body + " end"
		},
		func() string { return p.variable('f') + " = " + p.function(depth, false) },
		func() string { value := p.function(depth, false); return "local " + p.declare("f") + " = " + value },
		func() string {
			return "local function " + p.declare("f") + strings.TrimPrefix(p.function(depth, false), "function")
		},
		func() string { return "show(pcall(" + p.function(depth, false) + ", " + p.values(1, 1) + "))" },
		func() string { return "show(xpcall(" + p.function(depth, false) + ", show))" },
		func() string { return "drain(" + p.function(depth, true) + ", " + p.values(1, 1) + ")" },
	)
}

func (p *program) target() string {
	return p.pick(p.variable('a'), p.variable('a'), p.variable('t')+p.pick(".x", ".y", "[2]", "[show(1)]"))
}

func (p *program) function(depth int, canYield bool) string {
	defer func(outer scope) { p.scope = outer }(p.scope)
	p.inLoop, p.hasVarargs, p.canYield = false, p.IntN(2) == 0, canYield
	parameters := p.some(0, 2, ", ", func() string { return p.declare("a") })
	if p.hasVarargs {
		parameters = strings.TrimPrefix(parameters+", ...", ", ")
	}
	return "function(" + parameters + ") if spent() then return end " + p.block(depth-1, 4) + " " +
		p.pick("", "return "+p.call(1), "return "+p.values(1, 1), "return "+p.values(1, 1), "error("+p.pick("{}", "'stop', 0", "'a b'")+")") + " end"
}

func (p *program) values(least, depth int) string {
	return p.some(least, 3, ", ", func() string { return p.value(depth) })
}

func (p *program) call(depth int) string {
	callee := p.pick("show", "none", "object", "object:echo", "object:me():echo", p.variable('f'), p.variable('f'))
	if p.canYield && p.IntN(2) == 0 {
		callee = "coroutine.yield"
	}
	return callee + "(" + p.values(0, depth-1) + ")"
}

func (p *program) value(depth int) string {
	if depth <= 0 || p.IntN(4) == 0 {
		if p.hasVarargs && p.IntN(6) == 0 {
			return p.pick("...", "(...)")
		}
		return p.pick("nil", "true", "false", "3", "'s'", p.variable('a'), p.variable('a'), p.variable('a'), p.variable('n'), p.variable('t')+".x")
	}
	// An operand is an atom or in parentheses, so the tree is as generated.
	logical := func() string { return "(" + p.value(depth-1) + p.pick(" and ", " or ") + p.value(depth-1) + ")" }
	return p.choose(logical, logical, logical,
		func() string { return "(not " + p.value(depth-1) + ")" },
		func() string { return "(" + p.value(depth-1) + p.pick(" == ", " ~= ") + p.value(depth-1) + ")" },
		func() string {
			return "(" + p.number(depth-1) + p.pick(" < ", " <= ", " > ", " >= ") + p.number(depth-1) + ")"
		},
		func() string { return p.number(depth) },
		func() string { return p.call(depth) },
		func() string { return "(" + p.call(depth) + ")" },
		func() string { return p.table(depth) },
		func() string { return "object[" + p.value(depth-1) + "]" },
		func() string {
			return "(" + p.some(2, 4, " .. ", func() string {
				return p.pick("'s'", "object", "('a' .. 'b')", "show('c', 'd')", p.number(depth-1)+" % 9")
			}) + ")"
		},
	)
}

func (p *program) number(depth int) string {
	if depth <= 0 {
		return p.pick("1", "2", "0.5", "010", "0x10", p.variable('n'), p.variable('n'))
	}
	return "(" + p.choose(
		func() string { return p.number(depth-1) + p.pick(" + ", " - ", " * ") + p.number(depth-1) },
		func() string { return p.value(depth-1) + " and " + p.number(depth-1) + " or " + p.number(depth-1) },
		func() string { return p.pick("- ", "'010' + ", "'1' + object + ", "#'abc' * ") + p.number(depth-1) },
		func() string { return "select('#', " + p.values(1, depth-1) + ")" },
	) + ")"
}

func (p *program) table(depth int) string {
	filler := ""
	if p.IntN(4) == 0 {
		filler = strings.Repeat("0, ", []int{47, 48, 49, 50, 99, 100, 510}[p.IntN(7)])
	}
	return "({" + filler + p.some(0, 4, ", ", func() string { return p.pick("", "", "", "x = ", "y = ", "[show(0)] = ") + p.value(depth-1) }) + "})"
}
