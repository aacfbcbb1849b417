package main

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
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

// addRecords runs every bundled script on the demo fabric, in JSON and in Prometheus text.
func (s surface) addRecords(t *testing.T) {
	dir, ran := t.TempDir(), map[string]bool{}
	for line := range strings.SplitSeq("queryerrors --details|queryerrors --counters|perfquery|portwatch -n1 -bv spine02 3|portwatch -n1 gpu023|topology --cache cache"+
		"|health|perfreport --port leaf01/1|top --count 1|links --all|snapshot snap|diff cache|job --hosts gpu058 --output /dev/stdout true|doctor|metrics --host|report --output report"+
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
				} else if format == "json" && json.Unmarshal([]byte(text), &fields) != nil {
					t.Errorf("%s: not a record: %s", line, text)
				}
				for name := range fields {
					s.add("record", words[0], strings.Trim(string(fields["type"]), `"`), name)
				}
			}
		}
	}
	for _, entry := range newApp(t.Context()).engine.List() {
		if !ran[entry.Name] {
			t.Errorf("%s is missing from the runs above", entry.Name)
		}
	}
}

func eachGoFile(t *testing.T, visit func(dir string, file *ast.File)) {
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			var file *ast.File
			if file, err = parser.ParseFile(token.NewFileSet(), path, nil, 0); err == nil {
				visit(strings.TrimPrefix(filepath.Dir(path), root+"/"), file)
			}
		} else if err == nil && path != root && entry.IsDir() && entry.Name()[0] == '.' {
			return filepath.SkipDir
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

var servedMetric = regexp.MustCompile(`^"(ibtally_[a-z_]+[a-z])"$`)

func (s surface) addGoNames(dir string, file *ast.File) {
	if strings.Contains(dir, "internal") || file.Name.Name == "main" {
		return
	}
	add := func(owner string, names ...*ast.Ident) {
		for _, name := range names {
			if name.IsExported() && (owner == "" || ast.IsExported(owner)) {
				s.add("go", dir, owner+name.Name)
			}
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		if text, ok := node.(*ast.BasicLit); ok && dir == "engine/serve" && servedMetric.MatchString(text.Value) {
			s.add("metric", strings.Trim(text.Value, `"`))
		}
		return true
	})
	ast.Inspect(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.FuncDecl:
			owner := ""
			if n.Recv != nil {
				receiver := n.Recv.List[0].Type
				if star, ok := receiver.(*ast.StarExpr); ok {
					receiver = star.X
				}
				if owner = "generic."; isIdent(receiver) {
					owner = receiver.(*ast.Ident).Name + "."
				}
			}
			add(owner, n.Name)
			return false
		case *ast.ValueSpec:
			add("", n.Names...)
			return false
		case *ast.TypeSpec:
			if add("", n.Name); isStruct(n.Type) {
				for _, field := range n.Type.(*ast.StructType).Fields.List {
					add(n.Name.Name+".", field.Names...)
				}
			}
		}
		return true
	})
}

func isIdent(e ast.Expr) bool  { _, ok := e.(*ast.Ident); return ok }
func isStruct(e ast.Expr) bool { _, ok := e.(*ast.StructType); return ok }

const surfaceHeading = "# What a release promises to keep. `make docs` adds to this list, and a test fails when an entry stops working.\n"

func TestPublicSurface(t *testing.T) {
	t.Parallel()
	now, path := surface{}, root+"/docs/surface.txt"
	now.addDeclarations(t)
	now.addRecords(t)
	eachGoFile(t, now.addGoNames)
	promised := surface{}
	for line := range strings.Lines(strings.TrimPrefix(read(t, path), surfaceHeading)) {
		if promised.add(strings.TrimSpace(line)); !now[strings.TrimSpace(line)] {
			t.Errorf("promised, and gone: %s", line)
		}
	}
	for entry := range now {
		if !promised[entry] && !*update {
			t.Errorf("new, and not listed (run make docs): %s", entry)
		}
	}
	if maps.Copy(promised, now); *update {
		write(t, path, surfaceHeading+strings.Join(slices.Sorted(maps.Keys(promised)), "\n")+"\n")
	}
}

func TestImportsPointOneWay(t *testing.T) {
	const module = "github.com/ibtally/ibtally/"
	banned := map[string][]string{
		"hw":       {module + "engine", module + "bindings", module + "scripts", module + "cmd", "github.com/yuin/gopher-lua"},
		"engine":   {module + "hw", module + "bindings", module + "scripts", module + "cmd"},
		"bindings": {module + "scripts", module + "cmd"},
		"scripts":  {module},
	}
	seen := map[string]bool{}
	eachGoFile(t, func(dir string, file *ast.File) {
		top, _, _ := strings.Cut(dir, "/")
		seen[top] = true
		for _, imported := range file.Imports {
			for _, prefix := range append(banned[top], `C"`) {
				if strings.HasPrefix(imported.Path.Value, `"`+prefix) {
					t.Errorf("%s imports %s", dir, imported.Path.Value)
				}
			}
		}
	})
	if len(seen) != len(banned)+1 {
		t.Errorf("Go code lies in %v", seen)
	}
}
