package engine

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/ibtally/ibtally/engine/charset"
)

// FileFormat is what the first JSON object of one of ibtally's own files gives as its "format".
// Such a file holds what cannot be had again, so only another of its format may replace it.
type FileFormat string

// The formats. NoFormat is that of every other file.
const (
	NoFormat       FileFormat = ""
	AcksFormat     FileFormat = "ibtally-acks"
	JournalFormat  FileFormat = "ibtally-journal"
	SnapshotFormat FileFormat = "ibtally-snapshot"
	StateFormat    FileFormat = "ibtally-state"
)

var formatNouns = map[FileFormat]string{
	AcksFormat:     "a file of acknowledgements",
	JournalFormat:  "a journal",
	SnapshotFormat: "a snapshot",
	StateFormat:    "a state file",
}

// MaxStateSize bounds a state file, which is all one JSON object.
const MaxStateSize = 256 << 20

// RefuseOtherFormat gives an error if a file is in any of ibtally's formats but the wanted one.
func RefuseOtherFormat(path string, wanted FileFormat) error {
	found := FormatOfFile(path)
	switch {
	case found == NoFormat || found == wanted:
		return nil
	case wanted == NoFormat:
		return fmt.Errorf("the output would replace %s, which is %s: name another file, or remove that one", path, formatNouns[found])
	}
	return fmt.Errorf("%s is %s, and not %s: name another file", path, formatNouns[found], formatNouns[wanted])
}

// FormatOfFile tells which of ibtally's formats a file is in, by how it starts. A file that is cut short keeps its format.
func FormatOfFile(path string) FileFormat {
	if isStream(path) {
		return NoFormat
	}
	f, err := os.Open(path)
	if err != nil {
		return NoFormat
	}
	defer f.Close()
	if unpacked, err := gzip.NewReader(io.NewSectionReader(f, 0, MaxStateSize)); err == nil {
		return formatOf(unpacked)
	}
	return formatOf(f)
}

func formatOf(content io.Reader) FileFormat {
	text := bufio.NewReader(charset.NewReader(io.LimitReader(content, MaxStateSize)))
	skipComments(text)
	if format := leadingFormat(text); format != NoFormat {
		return format
	}
	var first struct {
		Format               FileFormat
		Type, Address, Until string
	}
	_ = json.NewDecoder(text).Decode(&first) // what does not fit stays empty

	// The acknowledgements that a site writes need no header. A record that lists one has a type.
	if first.Address != "" && first.Until != "" && first.Type == "" {
		return AcksFormat
	}
	if _, isOurs := formatNouns[first.Format]; isOurs {
		return first.Format
	}
	return NoFormat
}

// leadingFormat knows a file that starts as ibtally writes it, however large or damaged the rest is.
func leadingFormat(text *bufio.Reader) FileFormat {
	for format := range formatNouns {
		wanted := fmt.Sprintf(`{"format":%q`, format)
		if start, _ := text.Peek(len(wanted)); string(start) == wanted {
			return format
		}
	}
	return NoFormat
}

// skipComments passes over white space and the lines that start with #.
func skipComments(text *bufio.Reader) {
	for {
		next, err := text.Peek(1)
		switch {
		case err != nil:
			return
		case next[0] == '#':
			_, _ = text.ReadString('\n') // the next Peek meets the end again
		case strings.TrimSpace(string(next)) == "":
			_, _ = text.Discard(1) // it has been peeked at
		default:
			return
		}
	}
}
