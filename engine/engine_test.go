package engine

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	lua "github.com/yuin/gopher-lua"
)

func runCode(ctx context.Context, t *testing.T, code string, o Options, funcs ...Func) (Result, string) {
	e := &Engine{Modules: []*Module{{Name: "m", Funcs: funcs}}}
	s, err := e.Load("code.lua", []byte(code))
	if err != nil {
		t.Fatal(err)
	}
	var stderr strings.Builder
	o.Stdout, o.Stderr = io.Discard, &stderr
	return e.Run(ctx, s, nil, o), stderr.String()
}

func TestAPanicInABindingIsAnError(t *testing.T) {
	result, said := runCode(t.Context(), t, "\nm.broken()", Options{}, Func{Name: "broken", Run: func(c Call) []lua.LValue { return Return()[:len(c.name)] }})
	if result.Status != StatusWrong || !strings.Contains(said, "code.lua:2") || !strings.Contains(said, "internal error") || strings.Contains(said, ".go") {
		t.Errorf("%+v: %s", result, said)
	}
}

func TestArgumentsAreCheckedFromTheDeclaration(t *testing.T) {
	f := Func{Name: "f", Params: []Param{P("n", "integer", ""), P("options?", "table", "", P("names?", "string[]", ""))}, Run: func(Call) []lua.LValue { return nil }}
	for code, want := range map[string]string{
		`m.f(1, { names = { "a" } })`: "", `m.f(1.5)`: "m.f: n must be integer, not the number 1.5", `m.f()`: "not nil", `m.f(1, nil, 3)`: "takes 2 arguments",
		`m.f(1, { name = {} })`: `did you mean "names"`, `m.f(1, { names = { 1 } })`: "names must be string[]", `m.g()`: `m has no function "g"`,
	} {
		if _, said := runCode(t.Context(), t, code, Options{}, f); !strings.Contains(said, want) || (want == "") != (said == "") {
			t.Errorf("%s: %q, want %q", code, said, want)
		}
	}
}

func TestASignalEndsAScriptThatWaitsForInput(t *testing.T) {
	ctx, stop := context.WithCancelCause(t.Context())
	reader, writer := io.Pipe()
	defer writer.Close()
	go func() {
		_, _ = writer.Write([]byte("half a line")) // returns once the script reads
		stop(Interrupt(syscall.SIGINT))
	}()
	if result, _ := runCode(ctx, t, "io.read()", Options{Stdin: reader}); result.Status != 130 {
		t.Errorf("%+v", result)
	}
}

func TestRootRefusesWhatOthersCouldWrite(t *testing.T) {
	for spoilt, mode := range map[string]os.FileMode{"": 0, "site/a.lua": 0o666, "site": 0o775, "elsewhere": 0o777} {
		dir := t.TempDir()
		at := func(name string) string { return filepath.Join(dir, name) }
		err := errors.Join(os.Chmod(dir, 0o755), os.Mkdir(at("site"), 0o755), os.Mkdir(at("elsewhere"), 0o755), os.WriteFile(at("elsewhere/a.lua"), nil, 0o644),
			os.Symlink("../elsewhere/a.lua", at("site/a.lua")))
		if spoilt != "" {
			err = errors.Join(err, os.Chmod(at(spoilt), mode))
		}
		if err != nil {
			t.Fatal(err)
		}
		e := &Engine{SearchPath: []string{at("site")}}
		_, asScript := e.Find("a")
		_, _, asLibrary := e.findLibrary("a")
		if refuse := os.Geteuid() == 0 && spoilt != ""; (asScript != nil) != refuse || (asLibrary != nil) != refuse {
			t.Errorf("with %q writable: %v, %v", spoilt, asScript, asLibrary)
		}
	}
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{"90": 90 * time.Second, "0.5": time.Second / 2, "500ms": time.Second / 2, "1h30m": 90 * time.Minute,
		"2 days ago": 48 * time.Hour, "": -1, "-1": -1, "5x": -1, "nan": -1, "1e30": -1} {
		if got, err := ParseDuration(text); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
}

func FuzzHeaderAndArguments(f *testing.F) {
	f.Add(`script { args = { { "-n", "--number", type = "integer", default = 1 }, { "rest", repeated = true }, { "-P", implicit = "x", type = "list" } } }`, "-n3 --num 4 a -P")
	f.Fuzz(func(t *testing.T, source, line string) {
		e := new(Engine)
		s, err := e.Load("f", []byte(source))
		if err != nil {
			return
		}
		if args, err := e.Parse(s.Header, nil, strings.Fields(line)); err == nil && len(args.Uses) > len(line) || !strings.HasPrefix(e.Usage("f", s.Header), "Usage") {
			t.Errorf("%+v", args)
		}
	})
}
