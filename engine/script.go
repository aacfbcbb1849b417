package engine

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/ibtally/ibtally/engine/charset"
	"github.com/ibtally/ibtally/engine/internal/mend"
	"github.com/yuin/gopher-lua/ast"
)

const (
	maxSourceSize = 16 << 20
	// bundledPrefix starts the names of bundled libraries, which no site library can shadow.
	bundledPrefix = "ibtally."
)

// Engine is a set of modules and of places to find scripts.
type Engine struct {
	Modules []*Module
	// Bundled holds NAME.lua for each bundled script, and their libraries under lib/. It may be nil.
	Bundled fs.FS
	// SearchPath lists the folders of site scripts and libraries. Relative ones are ignored.
	SearchPath []string
	// Topics holds NAME.txt for each further topic of help. It may be nil.
	Topics fs.FS
}

// Script is a parsed script.
type Script struct {
	Name     string
	File     string // as shown in messages
	Source   []byte
	Header   Header
	chunk    []ast.Stmt // used up by the first run
	fromFile bool       // File is a path, and not only a name
	folder   string     // where its file really is, if it was given by path
}

// Load parses source text and reads its header, without running anything.
func (e *Engine) Load(file string, source []byte) (*Script, error) {
	source = charset.ToUTF8(source)
	s := &Script{Name: strings.TrimSuffix(filepath.Base(file), ".lua"), File: file, Source: source}
	var err error
	if s.chunk, err = mend.Parse(source, file); err == nil {
		s.Header, err = e.readHeader(file, s.chunk, true)
	}
	if syntax, ok := errors.AsType[*mend.SyntaxError](err); ok && syntax.File == file {
		return nil, fmt.Errorf("%w%s", err, quoteLine(source, syntax.Line))
	}
	return s, err
}

func (e *Engine) loadFile(path string, source []byte) (*Script, error) {
	s, err := e.Load(path, source)
	if err == nil {
		s.fromFile = true
	}
	return s, err
}

func readSource(file string) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read (%w): check the path", file, errors.Unwrap(err))
	}
	defer f.Close()
	source, err := io.ReadAll(io.LimitReader(f, maxSourceSize+1))
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read (%w): check the path", file, errors.Unwrap(err))
	} else if len(source) > maxSourceSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB for Lua source: is it the right file?", file, maxSourceSize>>20)
	}
	return source, nil
}

// IsPath reports whether a script is named by its path rather than by name.
func IsPath(name string) bool { return strings.Contains(name, "/") || strings.HasSuffix(name, ".lua") }

// Find loads a script by path, or by name from the search path and then the bundled ones.
func (e *Engine) Find(name string) (*Script, error) {
	if IsPath(name) {
		source, err := readSource(name)
		if err != nil {
			return nil, err
		}
		folder := realFolder(name)
		s, err := e.beside(folder).loadFile(name, source)
		if err == nil {
			s.folder = folder
		}
		return s, err
	}
	if source, file, err := e.search(name + ".lua"); err == nil {
		return e.loadFile(file, source)
	} else if file != "" {
		return nil, err
	}
	if s, err := e.FindBundled(name); !errors.Is(err, fs.ErrNotExist) {
		return s, err
	}
	for _, file := range []string{name + ".lua", name} {
		if info, err := os.Stat(file); err == nil && !info.IsDir() {
			return nil, fmt.Errorf("no script is named %q; one in the working directory needs a path, as in ./%s", name, file)
		}
	}
	var known []string
	for _, entry := range e.List() {
		known = append(known, entry.Name)
	}
	hint := Suggest(name, known)
	if hint == "" {
		hint = ": `ibtally list` shows them all"
	}
	return nil, fmt.Errorf("no script is named %q%s", name, hint)
}

// FindBundled loads a bundled script, whatever the search path holds.
func (e *Engine) FindBundled(name string) (*Script, error) {
	if e.Bundled == nil || !fs.ValidPath(name) {
		return nil, fs.ErrNotExist
	}
	source, err := fs.ReadFile(e.Bundled, name+".lua")
	if err != nil {
		return nil, err
	}
	return e.Load(name+".lua", source)
}

func (e *Engine) folders() []string {
	return slices.DeleteFunc(slices.Clone(e.SearchPath), func(dir string) bool { return !filepath.IsAbs(dir) })
}

// realFolder gives the folder of a file, past any links, or "".
func realFolder(file string) string {
	absolute, err := filepath.Abs(file)
	if err == nil {
		absolute, err = filepath.EvalSymlinks(absolute)
	}
	if err != nil {
		return ""
	}
	return filepath.Dir(absolute)
}

// beside gives an engine that also finds the libraries in a script's folder. It looks there last, so that a file which
// happens to lie there never hides an installed library.
func (e *Engine) beside(folder string) *Engine {
	wider := *e
	wider.SearchPath = append(slices.Clone(e.SearchPath), folder)
	return &wider
}

// packagePath lists where require looks, as Lua's package.path does.
func (e *Engine) packagePath() string {
	var templates []string
	for _, dir := range e.folders() {
		templates = append(templates, filepath.Join(dir, "?.lua"), filepath.Join(dir, "?/init.lua"))
	}
	return strings.Join(templates, ";")
}

func (e *Engine) search(relative string) (source []byte, file string, err error) {
	for _, dir := range e.folders() {
		file = filepath.Join(dir, relative)
		if info, err := os.Stat(file); err != nil || info.IsDir() {
			continue
		}
		if err := checkTrust(file); err != nil {
			return nil, file, err
		}
		source, err = readSource(file)
		return source, file, err
	}
	return nil, "", fs.ErrNotExist
}

// checkTrust refuses, for root, a file that someone else could have written or put in place.
func checkTrust(file string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	paths := []string{file}
	for i := 0; i < len(paths) && i < 256; i++ {
		for at := paths[i]; ; at = filepath.Dir(at) {
			info, err := os.Lstat(at)
			if err != nil {
				return err
			}
			isLink, sticky := info.Mode()&fs.ModeSymlink != 0, info.IsDir() && info.Mode()&fs.ModeSticky != 0
			if info.Sys().(*syscall.Stat_t).Uid != 0 || info.Mode()&0o022 != 0 && !isLink && !sticky {
				return fmt.Errorf("refusing %s as root, because other users can write %s: run `chown root %[2]s; chmod go-w %[2]s`", file, at)
			}
			if target, _ := os.Readlink(at); isLink {
				if parent, _ := filepath.EvalSymlinks(filepath.Dir(at)); !filepath.IsAbs(target) {
					target = filepath.Join(parent, target)
				}
				paths = append(paths, target)
			}
			if at == filepath.Dir(at) {
				break
			}
		}
	}
	return nil
}

var libraryName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)

func (e *Engine) findLibrary(name string) (source []byte, file string, err error) {
	return e.Resource(name, ".lua")
}

// Resource reads a library, or a file with another extension that lies where a library of that name would.
func (e *Engine) Resource(name, extension string) (source []byte, file string, err error) {
	if !libraryName.MatchString(name + extension) {
		return nil, "", fmt.Errorf("%q is not a library name, such as site.racks for site/racks.lua", name)
	}
	if rest, bundled := strings.CutPrefix(name, bundledPrefix); bundled && e.Bundled != nil {
		file = path.Join("lib", strings.ReplaceAll(rest, ".", "/")+extension)
		source, err = fs.ReadFile(e.Bundled, file)
	} else {
		relative := strings.ReplaceAll(name, ".", "/")
		source, file, err = e.search(relative + extension)
		if file == "" && extension == ".lua" {
			source, file, err = e.search(relative + "/init.lua")
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("no library %q: looked in %s, and never in the working directory; IBTALLY_PATH adds folders", name, strings.Join(append(e.folders(), "the bundled ones"), ", "))
	}
	return source, file, err
}

// Libraries names the libraries in one folder of the search path, as require takes them, in order.
func (e *Engine) Libraries(folder string) (names []string, err error) {
	for _, dir := range e.folders() {
		entries, err := os.ReadDir(filepath.Join(dir, strings.ReplaceAll(folder, ".", "/")))
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return nil, err
		}
		for _, entry := range entries {
			name, isLua := strings.CutSuffix(entry.Name(), ".lua")
			isHidden := strings.HasPrefix(name, ".")
			if isLua && !isHidden && !strings.HasSuffix(name, "_test") {
				names = append(names, folder+"."+name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Entry is one script that can be run by name.
type Entry struct {
	Name, Summary string
	Origin        string   // "bundled", or its path
	Shadows       []string // the origins of the scripts that it hides
	Err           error    // why it cannot be run
}

// List finds every script by name, without running any.
func (e *Engine) List() []Entry {
	var entries []Entry
	add := func(file, origin string) {
		name := strings.TrimSuffix(filepath.Base(file), ".lua")
		if i := slices.IndexFunc(entries, func(entry Entry) bool { return entry.Name == name }); i >= 0 {
			entries[i].Shadows = append(entries[i].Shadows, origin)
		} else if !strings.HasSuffix(name, "_test") {
			entries = append(entries, Entry{Name: name, Origin: origin})
		}
	}
	for _, dir := range e.folders() {
		files, _ := fs.Glob(os.DirFS(dir), "*.lua") // the pattern is valid
		for _, file := range files {
			if info, err := os.Stat(filepath.Join(dir, file)); err == nil && !info.IsDir() && !IsPath(strings.TrimSuffix(file, ".lua")) {
				add(file, filepath.Join(dir, file))
			}
		}
	}
	if e.Bundled != nil {
		files, _ := fs.Glob(e.Bundled, "*.lua")
		for _, file := range files {
			add(file, "bundled")
		}
	}
	for i, entry := range entries {
		if s, err := e.Find(entry.Name); err != nil {
			entries[i].Err = err
		} else {
			entries[i].Summary = s.Header.Summary
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}

func (e *Engine) typeNamed(name string) *Type {
	for _, m := range e.Modules {
		for _, t := range m.Types {
			if t.Name == name {
				return t
			}
		}
	}
	if name == ErrorType.Name {
		return ErrorType
	}
	return nil
}
