package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var passedLine = regexp.MustCompile(`.*no problems found\n`)

func expectNoProblems(t *testing.T, files []string, atLeast int) {
	t.Helper()
	if len(files) < atLeast {
		t.Fatalf("found only %d files", len(files))
	}
	if got := ibtally(t, append([]string{"check"}, files...)...); got.status != 0 {
		t.Error(passedLine.ReplaceAllString(got.stdout+got.stderr, ""))
	}
}

// The bundled tests are left out, since they misspell on purpose.
func TestShippedLuaPassesCheck(t *testing.T) {
	t.Parallel()
	var files []string
	for _, folder := range []string{root + "/scripts", root + "/docs/examples", secondRelease + "/examples"} {
		err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".lua") && !strings.Contains(path, "/scripts/tests/") {
				files = append(files, path)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	expectNoProblems(t, files, 150)
}

func TestLuaInTheManualPassesCheck(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var files []string
	save := func(source string, number int, code string) {
		ending := ".lua"
		if strings.Contains(code, "test.case") {
			ending = testSuffix
		}
		file := fmt.Sprintf("%s/%s-%d%s", dir, source, number, ending)
		write(t, file, code)
		files = append(files, file)
	}
	for _, page := range shippedLua("/README.md", "/docs/*.md") {
		for i, block := range codeBlock.FindAllStringSubmatch(read(t, page), -1) {
			if language, code := block[1], block[3]; language == "lua" {
				save(filepath.Base(page), i+1, code)
			}
		}
	}
	for i, code := range declaredExamples(t) {
		save("declared", i+1, code)
	}
	expectNoProblems(t, files, 200)
}
