package main

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write the generated files instead of comparing with them")

const root = "../.."

func read(t testing.TB, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func write(t testing.TB, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestGeneratedDocs(t *testing.T) {
	for topic, file := range map[string]string{"api": "api.md", "counters": "counters.md", "stubs": "stubs.lua"} {
		path, text := filepath.Join(root, "docs", file), ibtally(t, "help", topic).stdout
		if *update {
			write(t, path, text)
		} else if read(t, path) != text {
			t.Errorf("docs/%s is stale: run make docs", file)
		}
	}
}

// onDemo prepares a command in a folder, on the demo fabric, where waits take no time.
func onDemo(dir, program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir = dir
	command.Env = append(os.Environ(), "PATH="+binDir+":"+os.Getenv("PATH"), "HOME="+dir, "XDG_CONFIG_HOME="+dir+"/.config", "IBTALLY_STATE_DIR="+dir,
		"IBTALLY_ACKS="+dir+"/acks", "IBTALLY_FABRIC=demo", "IBTALLY_VIRTUAL_TIME=1")
	return command
}

var (
	codeBlock = regexp.MustCompile("(?ms)^```(lua|sh)\n(.*?)^```")
	namedFile = regexp.MustCompile(`^-- (\S+\.lua)\n`)
	runnable  = regexp.MustCompile(`^(ibtally (--fabric (demo|\S+\.lua)|new|check|test|help|list|show)|mkdir)`)
)

// Every Lua block runs, those of the reference among them, and every shell block that needs no hardware.
func TestExamplesInDocs(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob(root + "/docs/*.md")
	for _, page := range append(pages, root+"/README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for _, block := range codeBlock.FindAllStringSubmatch(read(t, page), -1) {
				code, file := block[2], "./example.lua"
				if match := namedFile.FindStringSubmatch(code); match != nil {
					file = "./" + match[1]
				}
				command := onDemo(dir, binary(), file)
				switch {
				case block[1] == "sh" && !runnable.MatchString(code):
					continue
				case block[1] == "sh":
					command = onDemo(dir, "sh", "-ec", `ibtally() { command ibtally "$@" || case $1$? in test? | *2) exit 2 ;; esac; }`+"\n"+code)
				case strings.Contains(code, "test.case"):
					file = strings.TrimSuffix(strings.TrimSuffix(file, ".lua"), "_test") + "_test.lua"
					command = onDemo(dir, "sh", "-c", "ibtally test "+file+" || exit 2")
				case usesSim.MatchString(code):
					command = onDemo(dir, binary(), "--fabric", file, "-e", "")
				}
				if block[1] == "lua" {
					write(t, filepath.Join(dir, file), code)
				}
				if got := finish(t, command); got.status != 0 && got.status != 1 && got.status != 3 || strings.Contains(got.stderr, "not found on this") {
					t.Errorf("status %d from\n%s%s%s", got.status, code, got.stdout, got.stderr)
				}
			}
		})
	}
}

func TestLinksInDocs(t *testing.T) {
	pages, _ := filepath.Glob(root + "/docs/*.md")
	for _, page := range append(pages, root+"/README.md") {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)(?:#[\w-]+)?\)`).FindAllStringSubmatch(read(t, page), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

// shippedLua lists the Lua files that match some patterns, without the tests, which misspell on purpose.
func shippedLua(patterns ...string) (files []string) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(root + pattern)
		for _, file := range matches {
			if !strings.Contains(file, "/tests/") {
				files = append(files, file)
			}
		}
	}
	return files
}

func TestShippedLuaPassesCheck(t *testing.T) {
	t.Parallel()
	files := shippedLua("/scripts/*.lua", "/scripts/*/*.lua", "/scripts/lib/*/*.lua", "/docs/examples/*.lua")
	args := append([]string{"check"}, files...)
	if got := ibtally(t, args...); got.status != 0 {
		t.Error(regexp.MustCompile(`.*no problems found\n`).ReplaceAllString(got.stdout+got.stderr, ""))
	}
}

// The cases hold what PUC Lua prints.
func TestLuaCasesThroughTheCommand(t *testing.T) {
	t.Parallel()
	for line := range strings.Lines(read(t, root+"/engine/internal/mend/testdata/cases.jsonl")) {
		var c struct{ Name, Lua, Want string }
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		if got := ibtally(t, "-e", c.Lua); got.stdout != c.Want || got.status != 0 {
			t.Errorf("%s: %+v, want %q", c.Name, got, c.Want)
		}
	}
}
