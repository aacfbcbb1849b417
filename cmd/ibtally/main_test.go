package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// binDir holds the static binary under test, and the drop-in links to it.
var binDir string

func binary() string { return filepath.Join(binDir, "ibtally") }

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "ibtally-bin")
	if err == nil {
		binDir = dir
		err = build()
	}
	status := 1
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		status = m.Run()
	}
	os.RemoveAll(dir)
	os.Exit(status)
}

func build() error {
	command := exec.Command("go", "build", "-o", binary(), ".")
	command.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	err := errors.Join(os.Chmod(binDir, 0o755), os.Mkdir(filepath.Join(binDir, "links"), 0o755))
	for name := range dropIns {
		err = errors.Join(err, os.Symlink(binary(), filepath.Join(binDir, "links", name)))
	}
	// Nothing of the machine's own configuration may reach a test.
	for _, name := range []string{"IBTALLY_ETC", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "IBTALLY_STATE_DIR"} {
		err = errors.Join(err, os.Setenv(name, filepath.Join(binDir, name)))
	}
	for _, name := range []string{"IBTALLY_FABRIC", "IBTALLY_PATH", "IBTALLY_HISTORY", "IBTALLY_TOPOLOGY", "IBTALLY_ACKS", "IBTALLY_M_KEY", "SIM_HOST", "NO_COLOR"} {
		err = errors.Join(err, os.Unsetenv(name))
	}
	return err
}

// outcome is how a process ended.
type outcome struct {
	stdout, stderr string
	status         int
}

func finish(t testing.TB, command *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if command.Stderr = &stderr; command.Stdout == nil {
		command.Stdout = &stdout
	}
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func ibtally(t testing.TB, args ...string) outcome {
	t.Helper()
	return finish(t, exec.Command(binary(), args...))
}

// TestScripts runs testdata/*.txtar. Beside testscript's commands there is `status N COMMAND...`, which runs a
// command and expects that exit status. Waits on simulated fabrics take no time.
func TestScripts(t *testing.T) {
	root, _ := filepath.Abs("../..")
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", strings.Join([]string{binDir, filepath.Join(binDir, "links"), env.Getenv("PATH")}, ":"))
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("ROOT", root)
			env.Setenv("IBTALLY_ETC", filepath.Join(env.WorkDir, "etc"))
			env.Setenv("IBTALLY_STATE_DIR", filepath.Join(env.WorkDir, "state"))
			env.Setenv("IBTALLY_VIRTUAL_TIME", "1")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": expectStatus},
	})
}

func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
	if strings.Contains(ts.ReadFile("stderr"), "goroutine ") {
		ts.Fatalf("a Go stack trace reached the user")
	}
}

func TestBundledScripts(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("../../scripts/tests/*_test.lua")
	examples, _ := filepath.Glob("../../docs/examples/*_test.lua")
	checks, _ := filepath.Glob("../../docs/examples/checks/*_test.lua")
	runLuaTests(t, slices.Concat(files, examples, checks))
}

// TestLongScripts runs the tests that try hundreds of faults or fabrics. It belongs to `make test-long`.
func TestLongScripts(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("../../scripts/tests/long/*_test.lua")
	runLuaTests(t, files)
}

func runLuaTests(t *testing.T, files []string) {
	if len(files) == 0 {
		t.Fatal("no Lua tests found")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			if got := ibtally(t, "test", file); got.status != 0 {
				t.Errorf("status %d\n%s%s", got.status, got.stdout, got.stderr)
			}
		})
	}
}
