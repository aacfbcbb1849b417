package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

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

func TestImportsPointOneWay(t *testing.T) {
	const module = "github.com/ibtally/ibtally/"
	// Both engine and hw read text. The one package that they share imports nothing of the module.
	const shared = "engine/charset"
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
		prefixes := banned[top]
		if dir == shared {
			prefixes = []string{module}
		}
		for _, imported := range file.Imports {
			path := strings.Trim(imported.Path.Value, `"`)
			isBanned := slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
			isShared := top == "hw" && path == module+shared
			if path == "C" || isBanned && !isShared {
				t.Errorf("%s imports %s", dir, path)
			}
		}
	})
	if len(seen) != len(banned)+1 {
		t.Errorf("Go code lies in %v", seen)
	}
}
