package mend

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

func TestSyntaxErrors(t *testing.T) {
	for _, c := range []struct {
		source, want string
		incomplete   bool
	}{
		{"x = 1\nif x then\n", "test:2: syntax error at the end of the input", true},
		{"x = {", "test:1: syntax error at the end", true},
		{"\nx = [==[ a ]]", "test:2: unfinished long string (the closing ]==] is missing)", true},
		{"--[[ a", "test:1: unfinished long comment", true},
		{"x = 'a", "test:1: unfinished string", false},
		{"--[[\r\n\r\n]]x = = 1", "test:3: syntax error near '='", false},
		{"if a != b then end", "Lua writes \"not equal\" as ~=", false},
		{"x = “a”", `unexpected character '\u201c'`, false},
		{"::top::", "no goto", false},
		{"break", "no loop to break", false},
		{"function f() return ... end", "cannot use '...' outside a vararg function", false},
		{"\nx = 0xb8cef60300a1b2c3", `test:2: a Lua number cannot hold 0xb8cef60300a1b2c3 exactly; if it is a GUID or a key, quote it: "0xb8cef60300a1b2c3"`, false},
		{"x = 9007199254740993", "quote it", false},
		{"x = " + strings.Repeat("{", 50000) + strings.Repeat("}", 50000), "nested too deeply", false},
		{"x = a" + strings.Repeat("+a", 50000), "nested too deeply", false},
		{strings.Repeat("do ", 50000) + strings.Repeat("end ", 50000), "nested too deeply", false},
		{"f(" + strings.Repeat("1,", 300) + "1)", "too complex", false},
		{"for i = 1, 2 do " + strings.Repeat("f() ", 70000) + "end", "function is too long", false},
		{strings.Repeat(" ", maxSourceBytes+1), "source is too large", false},
	} {
		_, err := Load(NewState(Options{}), []byte(c.source), "test")
		var refusal *SyntaxError
		if !errors.As(err, &refusal) || !strings.Contains(err.Error(), c.want) || refusal.Incomplete != c.incomplete {
			t.Errorf("%.40q: got %#v, want %q, incomplete %v", c.source, err, c.want, c.incomplete)
		}
	}
}

func TestDecode(t *testing.T) {
	for source, want := range map[string]string{
		"x":                     "x",
		"\xef\xbb\xbfx":         "x",
		"\xff\xfex\x00\xe9\x00": "xé",
		"\xfe\xff\x00x":         "x",
		"#!/bin/lua\nx":         "\nx",
		"#!/bin/lua":            "",
		"#t":                    "#t",
	} {
		if got := string(Decode([]byte(source))); got != want {
			t.Errorf("Decode(%q) = %q, want %q", source, got, want)
		}
	}
}

func TestEditedTreeRunsWithoutGlobals(t *testing.T) {
	chunk, err := Parse([]byte("local a, b = 1 .. 'x', 2 for i = b, b do a = a .. i end return a"), "test")
	if err != nil {
		t.Fatal(err)
	}
	chunk[0] = &ast.AssignStmt{
		Lhs: []ast.Expr{&ast.IdentExpr{Value: "a"}, &ast.IdentExpr{Value: "b"}},
		Rhs: chunk[0].(*ast.LocalAssignStmt).Exprs,
	}
	L := NewState(Options{})
	fn, err := Compile(L, chunk, "test")
	if err != nil {
		t.Fatal(err)
	}
	fn.Env = L.NewTable()
	results, err := Call(L, fn)
	if err != nil || results[0] != lua.LString("1x2") || fn.Env.RawGetString("b") != lua.LNumber(2) {
		t.Errorf("got %v, %v", results, err)
	}
}

func FuzzLoad(f *testing.F) {
	for _, c := range recordedCases(f) {
		f.Add(c.Lua)
	}
	f.Fuzz(func(t *testing.T, source string) {
		L := NewState(Options{Sandbox: true, MaxString: 1 << 16})
		fn, err := Load(L, []byte(source), "fuzz")
		var refusal *SyntaxError
		if err == nil {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			L.SetContext(ctx)
			_, err = Call(L, fn)
		} else if !errors.As(err, &refusal) || refusal.Line < 1 {
			t.Fatalf("got %#v, want a *SyntaxError with a line", err)
		}
		if err != nil && strings.Contains(err.Error(), "internal error") && !strings.Contains(source, "internal error") {
			t.Fatal(err)
		}
	})
}
