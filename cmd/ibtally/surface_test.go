package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibtally/ibtally/engine"
)

type surface map[string]bool

func (s surface) add(words ...string) { s[strings.Join(words, " ")] = true }

func (s surface) addFlags(owner string, flags []engine.Flag) {
	s.add("command", owner)
	for _, f := range flags {
		for _, name := range f.Names {
			s.add("flag", owner, name)
		}
	}
}

func (s surface) addFuncs(prefix string, funcs []engine.Func) {
	for _, f := range funcs {
		s.add("lua", prefix+f.Name)
		for _, p := range slices.Concat(f.Params, f.Results) {
			for _, field := range p.Fields {
				s.add("lua", prefix+f.Name, "{"+strings.TrimSuffix(field.Name, "?")+"}")
			}
		}
	}
}

func (s surface) addDeclarations(t *testing.T) {
	a := newApp(t.Context())
	s.addFlags("ibtally", globalFlags)
	for _, c := range commands() {
		s.addFlags(c.name, c.header.Flags)
	}
	for _, entry := range a.engine.List() {
		s.addFlags(entry.Name, a.flagsOf(entry.Name))
	}
	for name := range dropIns {
		s.add("link", name)
	}
	for _, variable := range environment {
		s.add("environment", variable[0])
	}
	for _, m := range a.engine.Modules {
		s.addFuncs(m.Name+".", m.Funcs)
		for _, typ := range m.Types {
			s.addFuncs(typ.Name+":", typ.Methods)
			for _, f := range typ.Fields {
				s.add("lua", typ.Name+"."+f.Name)
			}
		}
	}
}

var seriesLabel = regexp.MustCompile(`[{,](\w+)="`)

func (s surface) addLabels(series string) {
	name, _, _ := strings.Cut(series, "{")
	for _, match := range seriesLabel.FindAllStringSubmatch(series, -1) {
		s.add("label", name, match[1])
	}
}

// addRecords runs every bundled script on the demo fabric, in JSON and in Prometheus text.
func (s surface) addRecords(t *testing.T) {
	dir, ran := t.TempDir(), map[string]bool{}
	stuck := `sim.fat_tree {} sim.model { error_bits = 32 } sim.set_counters { port = "gpu002", counters = { PortRcvErrors = 65535 } }`
	if err := os.WriteFile(filepath.Join(dir, "stuck.lua"), []byte(stuck), 0o644); err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq("queryerrors --details|queryerrors --counters|perfquery|portwatch -n1 -bv spine02 3|portwatch -n1 gpu023|topology --cache cache"+
		"|health|perfreport --port leaf05/13|top --count 1|links --all|snapshot snap|diff cache|job --hosts gpu058 --output /dev/stdout true|doctor|metrics --host|report --output report"+
		"|cables|inspect leaf06/19|inventory|inventory --all|route gpu001 gpu040 --window 1s|metrics --phy|links --symmetry"+
		"|inspect leaf01|route --all|unstick --dry-run|metrics --fabric stuck.lua"+
		"|repaired gpu058|repairs --window 1s|sql --tables|retire --list|watch --count 2|events|events --since 1h|events --worst|ack gpu058 --for 1h|ack --list"+
		"|rdmastat|rdmastat qp|rdmastat qp mode|rdmastat show mr|rdmastat mode|acmperf -P all|acmperf -e|hostcheck", "|") {
		words := strings.Fields(line)
		ran[words[0]] = true
		if words[0] == "report" {
			continue // its product is a page
		}
		for _, format := range []string{"json", "prometheus"} {
			got := finish(t, onDemo(dir, binary(), append([]string{"--format", format}, words...)...))
			if got.status == 2 {
				t.Errorf("%s as %s: %s", line, format, got.stderr)
			}
			for text := range strings.Lines(got.stdout) {
				var fields map[string]json.RawMessage
				if name, isType := strings.CutPrefix(text, "# TYPE "); isType {
					s.add("metric", strings.TrimSpace(name))
				} else if format == "prometheus" {
					s.addLabels(text)
				} else if format == "json" && json.Unmarshal([]byte(text), &fields) != nil {
					t.Errorf("%s: not a record: %s", line, text)
				}
				for name := range fields {
					s.add("record", words[0], strings.Trim(string(fields["type"]), `"`), name)
				}
			}
		}
	}
	ran["fleet"] = true // its records are those of the script that it runs
	for _, entry := range newApp(t.Context()).engine.List() {
		if !ran[entry.Name] {
			t.Errorf("%s is missing from the runs above", entry.Name)
		}
	}
}

var (
	servedMetric = regexp.MustCompile(`^ibtally_[a-z_]+[a-z]$`)
	servedRoute  = regexp.MustCompile(`^GET /`)
	kindInLua    = regexp.MustCompile(`\bkind = "([a-z-]+)"`)
	wordInLua    = regexp.MustCompile(`"([a-z-]+)"`)
)

// addSource takes the server's names and the scripts' kinds from the source. It gives every quoted word there, since
// some kinds arise only in rare cases and reach their record through a variable.
func (s surface) addSource(t *testing.T) (quoted map[string]bool) {
	quoted = map[string]bool{}
	eachGoFile(t, func(dir string, file *ast.File) {
		ast.Inspect(file, func(node ast.Node) bool {
			literal, ok := node.(*ast.BasicLit)
			if !ok {
				return true
			}
			text := strings.Trim(literal.Value, `"`)
			quoted[text] = true
			if dir == "engine/serve" && servedMetric.MatchString(text) {
				s.add("metric", text)
			}
			if dir == "engine/serve" && servedRoute.MatchString(text) {
				s.add("route", text)
			}
			return true
		})
	})
	for _, file := range shippedLua("/scripts/*.lua", "/scripts/lib/*.lua", "/scripts/lib/*/*.lua", "/scripts/lib/*/*/*.lua") {
		source := read(t, file)
		for _, match := range kindInLua.FindAllStringSubmatch(source, -1) {
			s.add("kind", match[1])
		}
		for _, match := range wordInLua.FindAllStringSubmatch(source, -1) {
			quoted[match[1]] = true
		}
	}
	return quoted
}

// addHeaderFields lists the fields and argument types of a header that still load.
func (s surface) addHeaderFields(t *testing.T) {
	e := newApp(t.Context()).engine
	try := func(entry, header string) {
		if _, err := e.Load("header.lua", []byte("script { "+header+" }")); err == nil {
			s.add("header", entry)
		}
	}
	for _, field := range []string{`summary = "a"`, `description = "a"`, `examples = { "a" }`, `args = {}`,
		`args_from = "ibtally.readings"`, `resets = true`, `format = "json"`, `reports_to_stderr = true`, `output_optional = true`} {
		try(strings.Fields(field)[0], field)
	}
	for _, field := range []string{`default = 1`, `help = "a"`, `placeholder = "A"`, `required = true`, `repeated = true`,
		`implicit = 1`, `key = "a"`, `min = 1`, `max = 1`, `positive = true`} {
		try("args."+strings.Fields(field)[0], `args = { { "--a", type = "number", `+field+` } }`)
	}
	try("args.choices", `args = { { "--a", type = "choice", choices = { "a" } } }`)
	for kind := range strings.FieldsSeq("flag count string file path integer number duration mask list hostlist port version") {
		try("args.type "+kind, `args = { { "--a", type = "`+kind+`" } }`)
	}
}

// addRules lists the keys of health.conf, and the kinds among them.
func (s surface) addRules(t *testing.T) {
	for line := range strings.Lines(runOnDemo(t, t.TempDir(), "health", "--rules").stdout) {
		name, _, _ := strings.Cut(line, " = ")
		s.add("health.conf", name)
		if kind, isKind := strings.CutSuffix(name, ".severity"); isKind {
			s.add("kind", kind)
		}
	}
}

var (
	referenceHeading = regexp.MustCompile(`^## (\S+)`)
	referenceMember  = regexp.MustCompile("^(?:### `\\w+[.:]|\\| `)(\\w+)")
)

// addLibraries lists the functions and fields that the reference has of the bundled libraries. It gives them too, by the
// name of their library or type.
func (s surface) addLibraries(t *testing.T) (members map[string][]string) {
	members = map[string][]string{}
	builtIn := map[string]bool{}
	for _, m := range newApp(t.Context()).engine.Modules {
		builtIn[m.Name] = true
		for _, typ := range m.Types {
			builtIn[typ.Name] = true
		}
	}

	owner := ""
	for line := range strings.Lines(ibtally(t, "help", "api").stdout) {
		if heading := referenceHeading.FindStringSubmatch(line); heading != nil {
			owner = heading[1]
		}
		if member := referenceMember.FindStringSubmatch(line); member != nil && !builtIn[owner] {
			s.add("library", owner, member[1])
			members[owner] = append(members[owner], member[1])
		}
	}
	return members
}

// addLibraryResults lists those of the fields that the demo fabric really gives, since a comment alone cannot show that.
func (s surface) addLibraryResults(t *testing.T, members map[string][]string) {
	const probe = `
		local function probe(prefix, object, names)
		  for name in names:gmatch("%%S+") do
		    if object[name] ~= nil then print(prefix .. " " .. name) end
		  end
		end
		local taken = require("ibtally.readings").take { window = 5 }
		probe("readings.take", taken, %q)
		probe("readings.take reading", taken.after, %q)
		local findings, case = require("ibtally.diagnosis").run(taken)
		for _, finding in ipairs(findings) do probe("diagnosis.run finding", finding, %q) end
		probe("diagnosis.run case", case, "notes unsure before after delta rules add doubt is_explained")`
	names := func(typ string) string { return strings.Join(members[typ], " ") }
	got := runOnDemo(t, t.TempDir(), "-e", fmt.Sprintf(probe, names("Taken"), names("Reading"), names("Finding")))
	if got.status == 2 {
		t.Fatal(got.stderr)
	}
	for line := range strings.Lines(got.stdout) {
		s.add("library", strings.TrimSpace(line))
	}
}

// addShownFiles lists the bundled files that the manual tells a site to print or use by name.
func (s surface) addShownFiles(t *testing.T) {
	names := []string{"ibtally.report.page.css"}
	for _, file := range shippedLua("/scripts/lib/checks/*.lua") {
		names = append(names, "ibtally.checks."+strings.TrimSuffix(filepath.Base(file), ".lua"))
	}
	for _, name := range names {
		if ibtally(t, "show", name).status == 0 {
			s.add("file", name)
		}
	}
}

const surfaceHeading = "# What the manual shows, and a release keeps. `make docs` adds to this list, and a test fails when an entry stops working.\n"

func TestPublicSurface(t *testing.T) {
	t.Parallel()
	now, path := surface{}, root+"/docs/surface.txt"
	now.addDeclarations(t)
	now.addRecords(t)
	now.addHeaderFields(t)
	now.addRules(t)
	now.addLibraryResults(t, now.addLibraries(t))
	now.addShownFiles(t)
	now.addGoNames(t)
	quoted := now.addSource(t)
	pages := readManual(t)

	promised := surface{}
	for line := range strings.Lines(strings.TrimPrefix(read(t, path), surfaceHeading)) {
		entry := strings.TrimSpace(line)
		promised.add(entry)
		kind, isKind := strings.CutPrefix(entry, "kind ")
		switch {
		case !now[entry] && (!isKind || !quoted[kind]):
			t.Errorf("promised, and gone: %s", entry)
		case !pages.shows(entry):
			t.Errorf("promised, and no longer in the manual: %s", entry)
		}
	}

	for entry := range now {
		switch {
		case promised[entry] || !pages.shows(entry):
		case *update:
			promised.add(entry)
		default:
			t.Errorf("in the manual, and not listed (run make docs): %s", entry)
		}
	}
	if *update {
		write(t, path, surfaceHeading+strings.Join(slices.Sorted(maps.Keys(promised)), "\n")+"\n")
	}
}
