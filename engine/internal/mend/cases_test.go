package mend

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
)

// recordedCase is a program and what PUC Lua 5.1 prints for it.
type recordedCase struct{ Name, Lua, Want string }

func recordedCases(t testing.TB) []recordedCase {
	t.Helper()
	data, err := os.ReadFile("testdata/cases.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var cases []recordedCase
	for line := range bytes.Lines(data) {
		var c recordedCase
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		cases = append(cases, c)
	}
	return cases
}

func execute(L *lua.LState, source string) ([]lua.LValue, error) {
	fn, err := Load(L, []byte(source), "test")
	if err != nil {
		return nil, err
	}
	return Call(L, fn)
}

// output runs source in a new state and returns what it prints.
func output(options Options, source string) (string, error) {
	var stdout strings.Builder
	options.Stdout = &stdout
	_, err := execute(NewState(options), source)
	return stdout.String(), err
}

func TestRecordedCases(t *testing.T) {
	for _, c := range recordedCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			if got, err := output(Options{}, c.Lua); err != nil || got != c.Want {
				t.Errorf("%s\ngot  %q, %v\nwant %q", c.Lua, got, err, c.Want)
			}
		})
	}
}
