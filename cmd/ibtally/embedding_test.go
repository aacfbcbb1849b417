package main

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const modulePath = "github.com/ibtally/ibtally"

var goBlock = regexp.MustCompile("(?ms)^```go\n(.*?)^```")

func embeddingExample(t *testing.T) string {
	return goBlock.FindStringSubmatch(read(t, root+"/docs/embedding.md"))[1]
}

// goOffline runs the go command with the modules that are already on the machine.
func goOffline(t *testing.T, dir string, args ...string) string {
	command := exec.Command("go", args...)
	command.Dir = dir
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOPROXY=off", "GOWORK=off")
	got := finish(t, command)
	if got.status != 0 {
		t.Fatalf("go %s: %s", args[0], got.stderr)
	}
	return got.stdout
}

func TestEmbeddingExampleBuildsOutsideTheModule(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	source, _ := filepath.Abs(root)
	write(t, dir+"/main.go", embeddingExample(t))
	write(t, dir+"/go.mod", read(t, root+"/go.mod")) // for the versions, which `go mod tidy` would ask the network for
	write(t, dir+"/go.sum", read(t, root+"/go.sum"))
	goOffline(t, dir, "mod", "edit", "-module", "example.com/mytool", "-require", modulePath+"@v0.0.0", "-replace", modulePath+"="+source)
	goOffline(t, dir, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", "mytool")

	write(t, dir+"/pod.lua", `sim.fat_tree {} sim.set_counters { port = "leaf01/3", counters = { SymbolErrorCounter = 50 } }`)
	write(t, dir+"/mine.lua", `
		local port = fabric.discover():find(arg[1])
		out.record("cable", { errors = site.errors_per_metre(port, arg[2] or pma.read(port)) })`)
	mytool := func(args ...string) outcome { return finish(t, onDemo(dir, dir+"/mytool", args...)) }
	expect(t, mytool("pod.lua", "./mine.lua", "leaf01/3"), 0, `{"type":"cable","errors":2.5}`)
	expect(t, mytool("pod.lua", "./mine.lua", "leaf01/4"), 3, `"message":"leaf01/4 has no length, or no count"`)
	expect(t, mytool("pod.lua", "./mine.lua", "leaf01/3", "50"), 2, "sample must be Sample, not a string")
	expect(t, mytool("demo", "links"), 1, `"kind":"slow-link"`)
}

// typesOfExample resolves the names in the example.
func typesOfExample(t *testing.T) *types.Info {
	archives := map[string]string{}
	for line := range strings.Lines(goOffline(t, ".", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}")) {
		path, archive, _ := strings.Cut(strings.TrimSpace(line), " ")
		archives[path] = archive
	}
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "main.go", embeddingExample(t), 0)
	if err != nil {
		t.Fatal(err)
	}
	open := func(path string) (io.ReadCloser, error) { return os.Open(archives[path]) }
	config := types.Config{Importer: importer.ForCompiler(files, "gc", open)}
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
	if _, err := config.Check("main", files, []*ast.File{file}, info); err != nil {
		t.Fatal(err)
	}
	return info
}

// addGoNames lists the names of ours that the example uses.
func (s surface) addGoNames(t *testing.T) {
	for _, used := range typesOfExample(t).Uses {
		if used.Pkg() != nil && strings.HasPrefix(used.Pkg().Path(), modulePath) {
			s.add("go", used.Pkg().Name()+"."+ownerOf(used)+used.Name())
		}
	}
}

// ownerOf gives the type that has a field or a method, with a dot after it, or "".
func ownerOf(member types.Object) string {
	scope := member.Pkg().Scope()
	for _, name := range scope.Names() {
		owner, isType := scope.Lookup(name).(*types.TypeName)
		if !isType {
			continue
		}
		found, path, _ := types.LookupFieldOrMethod(owner.Type(), true, member.Pkg(), member.Name())
		if isOwn := len(path) == 1; found == member && isOwn {
			return name + "."
		}
	}
	return ""
}
