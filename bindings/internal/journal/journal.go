// Package journal declares the Lua module for logs of JSON lines that outlive a crash.
package journal

import (
	gojson "encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/json"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/sitefile"
	lua "github.com/yuin/gopher-lua"
)

const (
	formatName = engine.JournalFormat
	version    = 1
	// olderEnding names the part of a journal that was full.
	olderEnding = ".1"
	usualLimit  = 8 << 20
)

// Module declares journal.
func Module() *engine.Module {
	file := engine.P("file", "string", "")
	const example = `journal.append("notes.jsonl", { { what = "reseated", cable = "leaf01/3" } })`
	return &engine.Module{
		Name:    "journal",
		Summary: "Keeps a bounded log of JSON lines, which `jq` reads too. Its first line gives the format's version.",
		Funcs: []engine.Func{{
			Name:    "append",
			Summary: "Adds entries, and waits until they are on the disk. A full file becomes FILE.1, in place of the one before.",
			Params: bind.Params{file, engine.P("entries", "table[]", ""),
				engine.P("options?", "table", "", engine.P("limit?", "integer", "the size in bytes at which it is full; 8 MiB by default"))},
			Results: bind.Params{engine.P("added", "boolean|nil", ""), bind.Failure},
			Trusted: true,
			Example: example,
			Run:     appendEntries,
		}, {
			Name:    "read",
			Summary: "Reads every entry, oldest first. A damaged line is skipped, and reported as `unchecked`.",
			Params:  bind.Params{file},
			Results: bind.Params{engine.P("entries", "table[]", "none if there is no such file")},
			Trusted: true,
			Example: example + "\nprint(journal.read(\"notes.jsonl\")[1].what)",
			Run:     read,
		}},
	}
}

func appendEntries(c engine.Call) bind.Results {
	var lines []byte
	for _, entry := range engine.Items(c.Arg(2)) {
		lines = append(record.AppendJSON(lines, c.Value(entry)), '\n')
	}
	c.Saves(c.Text(1))
	c.Reject(engine.RefuseOtherFormat(c.Text(1), formatName))
	if err := add(c.Text(1), lines, int64(c.Options(3).Number("limit", usualLimit))); err != nil {
		return c.Fail(&engine.Error{Kind: "failed", Message: "the log was not written: " + err.Error()})
	}
	return engine.Return(lua.LTrue)
}

func add(file string, lines []byte, limit int64) error {
	if info, err := os.Stat(file); err == nil && info.Size() >= limit {
		if err := rotate(file); err != nil {
			return err
		}
	}
	f, err := os.OpenFile(file, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}

	last := []byte{0}
	if info.Size() == 0 {
		lines = append(fmt.Appendf(nil, `{"format":%q,"version":%d}`+"\n", formatName, version), lines...)
	} else if _, err := f.ReadAt(last, info.Size()-1); err != nil || last[0] != '\n' {
		lines = append([]byte{'\n'}, lines...) // a crash has left half a line
	}
	if _, err = f.Write(lines); err == nil {
		err = f.Sync()
	}
	if err != nil {
		_ = f.Truncate(info.Size()) // if that fails too, the half line is skipped when it is read
	}
	return err
}

// rotate sets a full journal aside, and starts an empty one with the same owner.
func rotate(file string) error {
	return engine.Store(file, formatName, func(io.Writer) error {
		return os.Rename(engine.Destination(file), olderPart(file))
	})
}

// olderPart lies beside the journal itself, if that is named through a link.
func olderPart(file string) string { return engine.Destination(file) + olderEnding }

// Line is one entry of a file of JSON lines.
type Line struct {
	Number int
	Text   []byte
}

// Read gives a file's text, however it was saved. A file that does not exist has none.
func Read(file string) (string, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return sitefile.Text(data), err
}

// Lines splits a file's text, whose lines are JSON objects, apart from comments and one that gives the format's version.
func Lines(file, content string, format engine.FileFormat, newest int) (lines []Line, damaged []int, err error) {
	number := 0
	for line := range strings.Lines(content) {
		number++
		text := []byte(strings.TrimSpace(line))
		var header struct {
			Format  any
			Version any
		}
		switch err := gojson.Unmarshal(text, &header); {
		case len(text) == 0 || text[0] == '#':
		case err != nil || text[0] != '{':
			damaged = append(damaged, number)
		case header.Format != string(format):
			lines = append(lines, Line{number, text})
		default:
			if found, _ := header.Version.(float64); found > float64(newest) {
				const tooNew = "the file has format version %v, and this ibtally reads up to %d: upgrade ibtally"
				return nil, nil, sitefile.Errorf(file, number, tooNew, found, newest)
			}
		}
	}
	return lines, damaged, nil
}

func read(c engine.Call) bind.Results {
	c.Uses(c.Text(1), engine.Reading)
	entries := c.L.NewTable()
	for _, file := range []string{olderPart(c.Text(1)), c.Text(1)} {
		content, err := Read(file)
		c.Reject(err)
		lines, damaged, err := Lines(file, content, formatName, version)
		c.Reject(err)
		for _, line := range lines {
			entry, err := json.Decode(c, line.Text)
			c.Check(err)
			entries.Append(entry)
		}
		if len(damaged) > 0 {
			numbers := strings.Fields(strings.Trim(fmt.Sprint(damaged), "[]"))
			c.Report(&engine.Error{Kind: "damaged-line", Message: fmt.Sprintf("%s: skipped the damaged line %s", file, bind.Some(numbers))})
		}
	}
	return engine.Return(entries)
}
