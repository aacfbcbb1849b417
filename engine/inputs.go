package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// input is a file that a run reads.
type input struct {
	path  string
	isOwn bool // the script has loaded it by itself, and may save it again
}

// Reads notes that the run depends on a file, which nothing may then replace. It stops the run if its output would.
func (c Call) Reads(path string) {
	c.Uses(path, Reading)
	c.noteInput(input{path: path})
}

// Loads is Reads for a file that may be the script's own, which it can save again.
func (c Call) Loads(path string) {
	c.Uses(path, Reading)
	c.noteInput(input{path: path, isOwn: true})
}

func (c Call) noteInput(file input) {
	if !slices.Contains(c.inputs, file) {
		c.inputs = append(c.inputs, file)
	}
	c.Reject(RefuseToReplace(c.options.Output, file.path))
}

// Replaces stops the run if a file that is to hold a report is one that it reads, or where its output goes.
func (c Call) Replaces(path string) {
	c.Saves(path)
	for _, file := range c.inputs {
		if file.isOwn {
			c.Reject(RefuseToReplace(path, file.path))
		}
	}
}

// Saves is Replaces for data, which may take the place of what the script has loaded by itself.
func (c Call) Saves(path string) {
	c.Uses(path, Changing)
	for _, file := range c.inputs {
		if !file.isOwn {
			c.Reject(RefuseToReplace(path, file.path))
		}
	}
	if c.options.Output != "" && isSameDestination(path, c.options.Output) {
		c.Reject(fmt.Errorf("the output already goes to %s: name another file", path))
	}
}

// RefuseToReplace gives an error if writing the output would replace one of the inputs.
func RefuseToReplace(output string, inputs ...string) error {
	for _, input := range inputs {
		if isSameFile(output, input) {
			return fmt.Errorf("the output would replace %s, which this command reads: name another file", input)
		}
	}
	return nil
}

// isSameFile is false for a device or a pipe, which writing does not replace.
func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && first.Mode().IsRegular() && os.SameFile(first, second)
}

// isSameDestination is isSameFile for files that need not exist yet.
func isSameDestination(a, b string) bool {
	first, _ := filepath.Abs(Destination(a)) // without a working directory, writing fails too
	second, _ := filepath.Abs(Destination(b))
	return first == second && !isStream(a)
}

// noteInputs notes the files that a run is known to read before it starts.
func (c Call) noteInputs(s *Script, args *Arguments) {
	if s.fromFile {
		c.noteInput(input{path: s.File})
	}
	for _, path := range c.options.Inputs {
		c.Reads(path)
	}
	for _, use := range slices.Concat(args.Uses, args.Globals) {
		if kind := use.Flag.kind(); kind == "file" || kind == "path" {
			c.Reads(use.Text)
		}
	}
}
