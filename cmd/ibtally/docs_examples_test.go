package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// The docs' examples run on the demo fabric, or on the one that a block names, as in ```console fabric=job.lua.
//
//   - Lua runs, unless its first line names a file for a later command to run.
//   - Each line of an sh block runs.
//   - A console block runs if it shows output, and must print just that. A line of ... stands for any lines.
//
// The status must be 0, unless a comment such as "# status 1" gives another.
var (
	codeBlock    = regexp.MustCompile("(?ms)^```(lua|sh|console)(?: fabric=(\\S+))?\n(.*?)^```")
	namedFile    = regexp.MustCompile(`^-- (\S+\.lua)\n`)
	statedStatus = regexp.MustCompile(`(?:#|--) .*\bstatus (\d)`)
	forDeveloper = regexp.MustCompile(`^(go|make) `)
	timestamp    = regexp.MustCompile(`\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\dZ|\s+\d\d:\d\d:\d\d\s+UTC)`)
	sourceNotice = regexp.MustCompile(`(?m)^ibtally: reading the .*, not hardware\n`)
)

const replPrompt = "ibtally> "

// exampleFolder is where one page's examples run, in order.
type exampleFolder struct {
	t      *testing.T
	dir    string
	fabric string
}

func TestExamplesInDocs(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob(root + "/docs/*.md")
	for _, page := range append(pages, root+"/README.md") {
		if filepath.Base(page) == "api.md" {
			continue // it shortens its examples, so they are run from the declarations
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			folder := newExampleFolder(t)
			for _, block := range codeBlock.FindAllStringSubmatch(read(t, page), -1) {
				language, code := block[1], block[3]
				folder.fabric = block[2]
				switch language {
				case "lua":
					folder.runLua(code)
				case "sh":
					folder.runLines(code)
				default:
					folder.runTranscript(code)
				}
			}
		})
	}
}

func TestExamplesInDeclarations(t *testing.T) {
	t.Parallel()
	folder := newExampleFolder(t)
	for _, example := range declaredExamples(t) {
		folder.runLua(example)
	}
}

func declaredExamples(t *testing.T) (examples []string) {
	for _, module := range newApp(t.Context()).engine.Modules {
		funcs := slices.Clone(module.Funcs)
		for _, typ := range module.Types {
			funcs = append(funcs, typ.Methods...)
		}
		for _, f := range funcs {
			if f.Example != "" {
				examples = append(examples, f.Example+"\n")
			}
		}
	}
	return examples
}

func newExampleFolder(t *testing.T) exampleFolder {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(root, "docs/examples/symptoms"))); err != nil {
		t.Fatal(err)
	}
	return exampleFolder{t: t, dir: dir}
}

// run gives a command's two streams as a terminal would show them, and checks its status against the example's.
func (f exampleFolder) run(line, input, example string) string {
	command := onDemo(f.dir, "sh", "-c", "exec 2>&1\n"+line)
	command.Stdin = strings.NewReader(input)
	command.Env = append(command.Env, "USER=root", "SUDO_USER=root", "TZ=UTC")
	if f.fabric != "" {
		// Scenarios have the same GUIDs, and would share a memory.
		state := filepath.Join(f.dir, "state-"+f.fabric)
		command.Env = append(command.Env, "IBTALLY_FABRIC="+f.fabric, "IBTALLY_STATE_DIR="+state, "IBTALLY_ACKS="+state+"-acks")
	}
	got, want := finish(f.t, command), 0
	if match := statedStatus.FindStringSubmatch(example); match != nil {
		want, _ = strconv.Atoi(match[1])
	}
	if got.status != want || strings.Contains(got.stdout, "not found on this") {
		f.t.Errorf("status %d, want %d, from\n%s\n%s", got.status, want, example, got.stdout)
	}
	return sourceNotice.ReplaceAllString(got.stdout, "")
}

func (f exampleFolder) runLua(code string) {
	if match := namedFile.FindStringSubmatch(code); match != nil {
		write(f.t, filepath.Join(f.dir, match[1]), code)
		return
	}
	file, line := "example.lua", "ibtally ./example.lua"
	if strings.Contains(code, "test.case") {
		file, line = "example_test.lua", "ibtally test example_test.lua"
	} else if usesSim.MatchString(code) {
		line = "ibtally --fabric ./example.lua -e ''"
	}
	write(f.t, filepath.Join(f.dir, file), code)
	f.run(line, "", code)
}

func (f exampleFolder) runLines(code string) {
	for line := range strings.Lines(code) {
		if !forDeveloper.MatchString(line) {
			f.run(line, "", line)
		}
	}
}

func (f exampleFolder) runTranscript(code string) {
	hasOutput := regexp.MustCompile(`(?m)^[^$#\n]`).MatchString(code)
	if !hasOutput {
		return
	}
	for _, step := range strings.Split("\n"+code, "\n$ ")[1:] {
		line, shown, _ := strings.Cut(step, "\n")
		var input, want strings.Builder
		for text := range strings.Lines(shown) {
			if typed, isTyped := strings.CutPrefix(text, replPrompt); isTyped {
				input.WriteString(typed)
			} else {
				want.WriteString(text)
			}
		}
		if got := f.run(line, input.String(), line); !printsAsShown(got, want.String()) {
			f.t.Errorf("%s printed\n%s\nwhere the page shows\n%s", line, got, want.String())
		}
	}
}

func printsAsShown(got, shown string) bool {
	var pattern strings.Builder
	for line := range strings.Lines(timestamp.ReplaceAllString(shown, "TIME")) {
		if line = strings.TrimSuffix(line, "\n"); strings.TrimSpace(line) == "..." {
			pattern.WriteString(`(?:.*\n)+`)
		} else {
			pattern.WriteString(regexp.QuoteMeta(line) + `\n`)
		}
	}
	return regexp.MustCompile(`^` + pattern.String() + `$`).MatchString(timestamp.ReplaceAllString(got, "TIME"))
}

func TestShownOutputIsCompared(t *testing.T) {
	const got = "2 findings\n 1. bad-cable\n 2. link-flap\n"
	for shown, want := range map[string]bool{
		got:                           true,
		"2 findings\n...\n":           true,
		"2 findings\n":                false,
		"No findings\n...\n":          false,
		"...\n 1. bad-cable\n":        false,
		"2 findings\n...\n 2. link.*": false,
	} {
		if printsAsShown(got, shown) != want {
			t.Errorf("%q: want %v", shown, want)
		}
	}
}
