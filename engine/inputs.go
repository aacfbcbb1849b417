package engine

import (
	"fmt"
	"os"
	"slices"
)

// Reads notes that the run reads a file, and stops it if its output would replace that file.
func (c Call) Reads(path string) {
	if !slices.Contains(c.inputs, path) {
		c.inputs = append(c.inputs, path)
	}
	c.Reject(refuseToReplace(c.options.Output, path))
}

// Replaces stops the run if a file that is to hold its output is one that it reads.
func (c Call) Replaces(path string) {
	for _, input := range c.inputs {
		c.Reject(refuseToReplace(path, input))
	}
}

// isSameFile is false for a device or a pipe, which writing does not replace.
func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && first.Mode().IsRegular() && os.SameFile(first, second)
}

func refuseToReplace(output, input string) error {
	if !isSameFile(output, input) {
		return nil
	}
	return fmt.Errorf("the output would replace %s, which this command reads: name another file", input)
}

// noteInputs notes the files that a run is known to read before it starts.
func (c Call) noteInputs(s *Script, args *Arguments) {
	if s.fromFile {
		c.Reads(s.File)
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
