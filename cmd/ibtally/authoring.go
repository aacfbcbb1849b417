package main

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/bindings"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
)

const testSuffix = "_test.lua"

var (
	//go:embed templates/script.lua
	scriptTemplate string
	//go:embed templates/script_test.lua
	testTemplate string

	scriptName = regexp.MustCompile(`^\w[\w-]*$`)
	usesSim    = regexp.MustCompile(`(?m)^\s*sim\.\w+`)

	checksFolder = regexp.MustCompile(`/checks(/host)?$`)
	setsKinds    = regexp.MustCompile(`\bkinds\s*=`)
	definesRun   = regexp.MustCompile(`\brun\s*=`)
)

func (a *app) newScript(args settings) int {
	path := strings.TrimSuffix(args.text("name"), ".lua")
	name := filepath.Base(path)
	if !scriptName.MatchString(name) || strings.HasSuffix(name, "_test") || slices.Contains(commandNames(), name) {
		return a.fail(fmt.Errorf("%q cannot name a script: use letters, digits, - and _, and neither a command's name nor the ending _test", name))
	}
	files := [][2]string{{path + ".lua", scriptTemplate}, {path + testSuffix, strings.ReplaceAll(testTemplate, "NAME", name)}}
	for _, file := range files {
		if _, err := os.Lstat(file[0]); err == nil {
			return a.fail(fmt.Errorf("%s exists already: choose another name", file[0]))
		}
	}
	for _, file := range files {
		if err := os.WriteFile(file[0], []byte(file[1]), 0o644); err != nil {
			return a.fail(fmt.Errorf("cannot write %s (%w): check the folder and its permissions", file[0], errors.Unwrap(err)))
		}
	}
	return a.print(fmt.Sprintf("Wrote %s and %s. Next:\n  ibtally --fabric demo %s\n  ibtally test %[2]s\n", files[0][0], files[1][0], asPath(files[0][0])))
}

func asPath(file string) string {
	if strings.Contains(file, "/") {
		return file
	}
	return "./" + file
}

// purposeOf tells tests, scenarios and checks from other Lua.
func purposeOf(file string, s *engine.Script) engine.CheckOptions {
	path, _ := filepath.Abs(file) // without a working directory, its text alone decides
	switch {
	case strings.HasSuffix(file, testSuffix):
		return engine.CheckOptions{Role: bindings.RoleTest}
	case usesSim.Match(s.Source):
		return engine.CheckOptions{Role: bindings.RoleScenario}
	case checksFolder.MatchString(filepath.Dir(path)), setsKinds.Match(s.Source) && definesRun.Match(s.Source):
		return engine.CheckOptions{Returns: "Check"}
	}
	return engine.CheckOptions{}
}

func (a *app) check(args settings) int {
	var report strings.Builder
	status, check := engine.StatusClean, a.engine.Checker()
	for _, file := range args.all("file") {
		if _, err := os.Stat(file); err == nil {
			file = asPath(file)
		}
		s, err := a.find(file)
		var problems []error
		if err == nil {
			problems, err = check(s, purposeOf(file, s))
		}
		if err = errors.Join(append(problems, err)...); err != nil {
			status = engine.StatusWrong
			fmt.Fprintln(&report, record.Printable(err.Error(), false))
		} else {
			fmt.Fprintf(&report, "%s: no problems found\n", s.File)
		}
	}
	return cmp.Or(a.print(report.String()), status)
}

func findTests(paths []string) (files []string, err error) {
	for _, path := range paths {
		err := filepath.WalkDir(path, func(file string, entry fs.DirEntry, err error) error {
			if err != nil {
				return fmt.Errorf("%s cannot be read (%w): check the path", file, errors.Unwrap(err))
			} else if entry.IsDir() && file != path && strings.HasPrefix(entry.Name(), ".") {
				return filepath.SkipDir
			}
			beside := strings.TrimSuffix(file, ".lua") + testSuffix
			if strings.HasSuffix(file, testSuffix) {
				files = append(files, file)
			} else if _, err := os.Stat(beside); err == nil && file == path {
				files = append(files, beside)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no *%s file in %s: `ibtally new NAME` writes one", testSuffix, strings.Join(paths, ", "))
	}
	return slices.Compact(files), nil
}

func (a *app) test(args settings) int {
	paths := args.all("path")
	if paths == nil {
		paths = []string{"."}
	}
	options, config, err := a.options()
	files, findError := findTests(paths)
	if err = cmp.Or(err, findError); err == nil && options.Output != "" {
		err = errors.New("test writes to standard output: redirect that instead of using --output")
	}
	if err != nil {
		return a.fail(err)
	}
	passed, failed, status := 0, 0, engine.StatusClean
	options.Role, options.Observe = bindings.RoleTest, func(r *record.Record) {
		if r.Type == "test" {
			passed++
		}
	}
	for _, file := range files {
		s, err := a.find(asPath(file))
		if err != nil {
			status = a.fail(err)
			continue
		}
		options.Clock = a.session.StartTests(file, config)
		options.Isolation = a.session.TestIsolation(args.has("--isolated"))
		before := passed
		result := a.engine.Run(a.ctx, s, nil, options)
		if failed += result.Findings; result.Status > 128 {
			return result.Status
		} else if result.Err == nil && passed == before && result.Findings == 0 {
			result.Status = a.fail(fmt.Errorf("%s has no test.case, so it tests nothing", file))
		}
		if result.Status != engine.StatusClean && status != engine.StatusWrong {
			status = result.Status
		}
	}
	if cmp.Or(options.Format, "text") == "text" {
		fmt.Fprintf(a.stdout, "%d passed, %d failed\n", passed, failed)
	}
	return status
}
