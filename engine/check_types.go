package engine

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

// shape is what the checker knows of a value: the declaration that it came from. The zero shape says nothing.
type shape = Param

// keysMark, in the comment of an alias, says that its names are chosen by the file that is checked: they are the keys
// of the table that the file has under some key. Other files may add to them.
var keysMark = regexp.MustCompile("(?m)^---Named by the keys of `(\\w+)`")

var (
	aliasLine     = regexp.MustCompile(`(?m)^---@alias (\w+) (.*)`)
	classLine     = regexp.MustCompile(`(?m)^\s*---@(?:class|alias) (\w+)`)
	namedTypes    = regexp.MustCompile(`^[\w|"\[\]?-]+$`)
	mapType       = regexp.MustCompile(`^table<string, (\w+)>$`)
	functionType  = regexp.MustCompile(`^fun\((.*?)\)`)
	parameterType = regexp.MustCompile(`^(\w+)\??: (\S+)$`)
)

// knownTypes holds what the modules declare, and what the annotations of the bundled libraries add.
type knownTypes struct {
	objects   map[string]*Type // reading a field that one lacks raises
	classes   map[string]*Type // of plain tables, which may have further fields
	aliases   map[string]shape
	keysOf    map[string]string // by alias; see keysMark
	libraries []*Module
}

func (e *Engine) knownTypes() *knownTypes {
	k := &knownTypes{objects: map[string]*Type{}, classes: map[string]*Type{}, aliases: map[string]shape{}, keysOf: map[string]string{}}
	for _, m := range e.Modules {
		for _, t := range m.Types {
			k.objects[t.Name] = t
		}
	}
	for _, enum := range e.enums() {
		k.aliases[enum.Name] = shape{Type: "string", Enum: enum}
	}
	if e.Bundled == nil {
		return k
	}
	k.libraries = e.libraries()
	_ = fs.WalkDir(e.Bundled, "lib", func(file string, _ fs.DirEntry, err error) error { // there may be none
		source, _ := fs.ReadFile(e.Bundled, file) // a folder has none
		k.addAnnotations(string(source))
		return err
	})
	return k
}

func (k *knownTypes) addAnnotations(source string) {
	for _, block := range commentBlock.FindAllStringSubmatch(source, -1) {
		comment, owner := block[1], block[2]
		function, class := readComment(comment)
		function.Name = block[3]
		switch alias := aliasLine.FindStringSubmatch(comment); {
		case alias != nil:
			k.aliases[alias[1]] = aliasShape(alias[1], alias[2])
			if mark := keysMark.FindStringSubmatch(comment); mark != nil {
				k.keysOf[alias[1]] = mark[1]
			}
		case k.classes[class.Name] != nil: // another file adds fields to it
			k.classes[class.Name].Fields = append(k.classes[class.Name].Fields, class.Fields...)
		case class.Name != "":
			k.classes[class.Name] = class
		case k.classes[owner] != nil:
			if isMethod := strings.HasSuffix(block[0], ":"+function.Name); !isMethod {
				function.Params = nil // they may or may not start with the object
			}
			k.classes[owner].Methods = append(k.classes[owner].Methods, function)
		}
	}
}

// aliasShape reads such as `"a"|"b"` or `Port|Node the rest is a comment`.
func aliasShape(name, definition string) shape {
	luaType, _, _ := strings.Cut(definition, " ")
	enum := &Enum{Name: name}
	for alternative := range strings.SplitSeq(luaType, "|") {
		if !strings.HasPrefix(alternative, `"`) {
			return shape{Type: luaType}
		}
		enum.Values = append(enum.Values, strings.Trim(alternative, `"`))
	}
	return shape{Type: "string", Enum: enum}
}

// alternatives splits a shape into those that it may be, apart from nil, and replaces each alias by its meaning.
func (k *knownTypes) alternatives(s shape) (all []shape) {
	if !namedTypes.MatchString(s.Type) {
		return []shape{s}
	}
	for name := range strings.SplitSeq(s.Type, "|") {
		s.Type = strings.TrimSuffix(name, "?")
		if alias, isAlias := k.aliases[s.Type]; isAlias && k.keysOf[s.Type] == "" {
			all = append(all, k.alternatives(alias)...)
		} else if s.Type != "nil" {
			all = append(all, s)
		}
	}
	return all
}

// single gives the one thing that a shape may be, apart from nil.
func (k *knownTypes) single(s shape) shape {
	if all := k.alternatives(s); len(all) == 1 {
		return all[0]
	}
	return shape{}
}

// item gives the shape of a list's items.
func (k *knownTypes) item(list shape) shape {
	var items []string
	for _, alternative := range k.alternatives(list) {
		item, isList := strings.CutSuffix(alternative.Type, "[]")
		if !isList {
			return shape{}
		}
		items = append(items, item)
	}
	return shape{Type: strings.Join(items, "|"), Enum: list.Enum}
}

// enum gives the values that a shape can have if it is a string, or nil if it can have any.
func (k *knownTypes) enum(s shape) (enum *Enum) {
	for _, alternative := range k.alternatives(s) {
		switch {
		case alternative.Enum != nil && (enum == nil || enum == alternative.Enum):
			enum = alternative.Enum
		case k.objects[alternative.Type] == nil:
			return nil
		}
	}
	return enum
}

func (k *knownTypes) typeOf(s shape) *Type {
	name := k.single(s).Type
	if object := k.objects[name]; object != nil {
		return object
	}
	return k.classes[name]
}

// fields lists the fields that are declared for a shape.
func (k *knownTypes) fields(s shape) []Param {
	fields := slices.Concat(s.Fields, s.Usual)
	if t := k.typeOf(s); t != nil {
		for _, f := range t.Fields {
			fields = append(fields, f.param())
		}
	}
	return fields
}

func (k *knownTypes) field(s shape, name string) (field shape, isDeclared bool) {
	for _, f := range k.fields(s) {
		if f.key() == name {
			return f, true
		}
	}
	if values := mapType.FindStringSubmatch(s.Type); values != nil {
		return shape{Type: values[1]}, true
	}
	return shape{}, false
}

// parametersOf reads a type such as `fun(case: Case, n: integer)`.
func parametersOf(luaType string) (params []Param) {
	list := functionType.FindStringSubmatch(luaType)
	if list == nil {
		return nil
	}
	for text := range strings.SplitSeq(list[1], ", ") {
		param := parameterType.FindStringSubmatch(text)
		if param == nil {
			break
		}
		params = append(params, P(param[1], param[2], ""))
	}
	return params
}

func findFunc(funcs []Func, name string) *Func {
	if i := slices.IndexFunc(funcs, func(f Func) bool { return f.Name == name }); i >= 0 {
		return &funcs[i]
	}
	return nil
}
