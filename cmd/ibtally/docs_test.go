package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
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

func TestTheReferenceSaysThingsOnce(t *testing.T) {
	const mostUses, shortLine = 3, 60
	uses := map[string]int{}
	for line := range strings.Lines(ibtally(t, "help", "api").stdout) {
		if uses[line]++; uses[line] == mostUses+1 && len(line) > shortLine {
			t.Errorf("said again and again: %s", line)
		}
	}
}

func TestHelpHasWhatTheReferenceLeavesOut(t *testing.T) {
	t.Parallel()
	whole, page := newApp(t.Context()).engine.Reference(nil), ibtally(t, "help", "api").stdout
	for _, name := range seldomNeeded {
		owner, member, _ := strings.Cut(name, ".")
		switch {
		case strings.Contains(whole, "### `"+name+"("):
			expect(t, ibtally(t, "help", name), 0, name+"(")
			if strings.Contains(page, "### `"+name+"(") || !strings.Contains(page, "`"+name+"`") {
				t.Errorf("the reference should only name %s", name)
			}
		case owner == "options" || owner == "filter":
			if !strings.Contains(whole, " "+member+"?") || strings.Contains(page, " "+member+"?") {
				t.Errorf("%s is no option, or is not left out", name)
			}
		default:
			expect(t, ibtally(t, "help", owner), 0, "\n  "+member)
		}
	}
}

var (
	classField  = regexp.MustCompile(`(?m)^---@field (\w+)`)
	fieldInPage = regexp.MustCompile("(?m)^\\| `(\\w+)` \\|")
)

func TestChecksPageListsEveryFieldOfAKind(t *testing.T) {
	names := func(pattern *regexp.Regexp, text, start, end string) (list []string) {
		_, text, _ = strings.Cut(text, start)
		text, _, _ = strings.Cut(text, end)
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			list = append(list, match[1])
		}
		slices.Sort(list)
		return list
	}
	declared := names(classField, read(t, root+"/scripts/lib/diagnose/catalog.lua"), "---@class Kind\n", "\n\n")
	listed := names(fieldInPage, read(t, root+"/docs/checks.md"), "\n## A kind's fields\n", "\n## ")
	if len(declared) == 0 || !slices.Equal(declared, listed) {
		t.Errorf("the class Kind has\n%v\nand docs/checks.md lists\n%v", declared, listed)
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

func TestLinksInDocs(t *testing.T) {
	pages, _ := filepath.Glob(root + "/docs/*.md")
	for _, page := range append(pages, root+"/README.md") {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(read(t, page), -1) {
			target, anchor := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page))), link[2]
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(read(t, target)), anchor) {
				t.Errorf("%s: %s has no heading %s", page, target, anchor)
			}
		}
	}
}

var (
	pageHeading = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(text string) (anchors []string) {
	for _, heading := range pageHeading.FindAllStringSubmatch(text, -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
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

func TestHelpGroupsEveryBundledScript(t *testing.T) {
	if help := ibtally(t, "help").stdout; strings.Contains(help, "Your site's scripts") {
		t.Errorf("a bundled script is missing from scriptGroups:\n%s", help)
	}
}

func TestDescriptionsFitATerminal(t *testing.T) {
	e := newApp(t.Context()).engine
	for _, entry := range e.List() {
		script, err := e.Find(entry.Name)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(e.Usage(entry.Name, script.Header)) {
			if isProse := !strings.HasPrefix(line, " ") && !strings.HasPrefix(line, "Usage:"); isProse && len(line) > 81 {
				t.Errorf("%s --help: %s", entry.Name, line)
			}
		}
	}
}
