// Package sitefile reads the text files that sites keep, in whatever form an editor or a terminal log saved them.
package sitefile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"regexp"
	"strings"
	"unicode"

	"github.com/ibtally/ibtally/engine/charset"
)

// Limits, far above real use: a full subnet's topology is about 50 MiB.
const (
	maxFileSize   = 256 << 20
	MaxLineLength = 64 << 10
)

// Error is a mistake in a file. Line is 0 if it concerns the whole file.
type Error struct {
	File    string
	Line    int
	Message string
	Cause   error // for a caller that must tell one mistake from the others
}

func (e *Error) Unwrap() error { return e.Cause }

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// Errorf makes an *Error.
func Errorf(file string, line int, format string, args ...any) error {
	return &Error{File: file, Line: line, Message: fmt.Sprintf(format, args...)}
}

// Unpack gives the content of gzipped data, or as much of its start as is asked for. Other data is given as it is.
func Unpack(file string, data []byte, most int) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data[:min(len(data), most)], nil
	}
	zip, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(zip, int64(min(most, maxFileSize+1))))
	}
	if err != nil {
		return nil, Errorf(file, 0, "the compressed file is damaged (%v): copy it again, or use another one", err)
	}
	if len(data) > maxFileSize {
		return nil, unpacksTooFar(file, maxFileSize)
	}
	return data, nil
}

func unpacksTooFar(file string, limit int) error {
	return Errorf(file, 0, "it unpacks to more than the limit of %d MiB: unpack it yourself, and give only the part that is needed", limit>>20)
}

// Read gives a file's bytes, which may come from a pipe.
func Read(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, readError(path, err)
	}
	defer f.Close()
	var data bytes.Buffer
	tooLarge := Errorf(path, 0, "larger than the limit of %d MiB: is it the right file?", maxFileSize>>20)
	if info, err := f.Stat(); err == nil && info.Size() > maxFileSize {
		return nil, tooLarge
	} else if err == nil {
		data.Grow(int(info.Size()) + bytes.MinRead)
	}
	if n, err := data.ReadFrom(io.LimitReader(f, maxFileSize+1)); err != nil {
		return nil, readError(path, err)
	} else if n > maxFileSize {
		return nil, tooLarge
	}
	return data.Bytes(), nil
}

func readError(path string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return Errorf(path, 0, "cannot be read (%v): check the path and its permissions", err)
}

var (
	terminalCodes = regexp.MustCompile("\x1b(\\[[0-9;?]*[A-Za-z]|\\][^\a\n]*\a)")
	lineEnds      = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\x1a", "")
	// typography undoes what word processors and web pages do to spaces and quotes.
	typography = strings.NewReplacer("\ufeff", "", "\u200b", "", "\u00a0", " ", "\u201c", `"`, "\u201d", `"`)
)

// Text turns a file's bytes into UTF-8 with plain line ends and no terminal codes. What the lines say stays as it is.
func Text(data []byte) string {
	text := string(charset.ToUTF8(data))
	if strings.Contains(text, "\x1b") {
		text = terminalCodes.ReplaceAllString(text, "")
	}
	if strings.ContainsAny(text, "\r\x1a") {
		text = lineEnds.Replace(text)
	}
	return text
}

// Decode is Text with plain spaces and quotes. It refuses what is not text.
func Decode(file string, data []byte) (string, error) {
	text := strings.TrimRight(Text(data), "\x00")
	if strings.Contains(text, "\x00") {
		return "", Errorf(file, 0, "not a text file: is it the right one? Save it as plain text, in UTF-8")
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		text = typography.Replace(text)
	}
	for number, line := range Lines(text) {
		if len(line) > MaxLineLength {
			return "", Errorf(file, number, "the line is longer than the limit of %d KiB: is it the right file?", MaxLineLength>>10)
		}
	}
	return text, nil
}

// Lines gives each line that is not empty, trimmed, with its number.
func Lines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(text) {
			number++
			if line = strings.TrimSpace(line); line != "" && !yield(number, line) {
				return
			}
		}
	}
}
