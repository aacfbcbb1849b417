package engine

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// stableMark, as a line of a LuaLS comment in a bundled library, promises that function or class to site scripts.
// Help and the reference are written from those comments.
const stableMark = "---Stable."

var (
	// commentBlock matches a LuaLS comment, with the function below it if there is one.
	commentBlock = regexp.MustCompile(`(?m)((?:^---.*\n)+)(?:function (\w+)[.:](\w+))?`)
	// annotation matches a tag, two words, and the rest.
	annotation = regexp.MustCompile(`^---@(\w+) ([^\s:]+):? ?(\w+<.*?>|fun\(.*?\)|\{.*?\}(?:\[\])?|\S*) ?(.*)`)
)

// libraries describes the stable part of the bundled libraries, each as a module under the name that require takes.
func (e *Engine) libraries() (libraries []*Module) {
	if e.Bundled == nil {
		return nil
	}
	_ = fs.WalkDir(e.Bundled, "lib", func(file string, _ fs.DirEntry, err error) error { // there may be none
		if source, _ := fs.ReadFile(e.Bundled, file); strings.Contains(string(source), stableMark) {
			name := strings.TrimSuffix(strings.TrimPrefix(file, "lib/"), path.Ext(file))
			libraries = append(libraries, readLibrary(bundledPrefix+strings.ReplaceAll(name, "/", "."), string(source)))
		}
		return err
	})
	return libraries
}

func readLibrary(name, source string) *Module {
	firstLine, _, _ := strings.Cut(source, "\n")
	library := &Module{Name: name, Summary: strings.TrimPrefix(firstLine, "-- ")}
	types := map[string]*Type{}
	for _, block := range commentBlock.FindAllStringSubmatch(source, -1) {
		comment, owner := block[1], block[2]
		if !strings.Contains(comment, stableMark) {
			continue
		}
		function, class := readComment(comment)
		function.Name = block[3]
		switch {
		case class.Name != "":
			// A field with no explanation is not promised.
			class.Fields = slices.DeleteFunc(class.Fields, func(f Field) bool { return f.Summary == "" })
			types[class.Name] = class
			library.Types = append(library.Types, class)
		case types[owner] != nil:
			types[owner].Methods = append(types[owner].Methods, function)
		default:
			library.Funcs = append(library.Funcs, function)
		}
	}
	return library
}

// readComment reads a comment both as a function's and as a class's.
func readComment(comment string) (function Func, class *Type) {
	class = &Type{}
	var sentences []string
	for line := range strings.Lines(comment) {
		line = strings.TrimSpace(line)
		tag := annotation.FindStringSubmatch(line)
		switch {
		case line == stableMark:
		case tag == nil:
			sentences = append(sentences, strings.TrimPrefix(line, "---"))
		case tag[1] == "class":
			class.Name = tag[2]
		case tag[1] == "field":
			class.Fields = append(class.Fields, Field{Name: tag[2], Type: tag[3], Summary: tag[4]})
		case tag[1] == "param":
			function.Params = append(function.Params, P(tag[2], tag[3], tag[4]))
		case tag[1] == "return":
			function.Results = append(function.Results, P(tag[3], tag[2], tag[4]))
		}
	}
	function.Summary = strings.Join(sentences, " ")
	class.Summary = function.Summary
	return function, class
}

// isShown is false for a library that promises only types. No script requires it, so its name is free to change.
func (m *Module) isShown() bool { return !strings.HasPrefix(m.Name, bundledPrefix) || m.Funcs != nil }

// prefix is what stands before the names of a module's functions: of a library, the usual name of its local.
func (m *Module) prefix() string { return m.Name[strings.LastIndexByte(m.Name, '.')+1:] + "." }
