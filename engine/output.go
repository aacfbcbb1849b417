package engine

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
	"github.com/ibtally/ibtally/engine/record"
	"golang.org/x/term"
)

// Formats lists the output formats.
var Formats = []string{"text", "json", "csv", "prometheus"}

// errClosedPipe ends a run quietly.
var errClosedPipe = errors.New("the reader of the output has gone")

// IsTerminal reports whether a stream is a terminal.
func IsTerminal[Stream any](stream Stream) bool {
	f, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// atomicFile is a file that replaces its destination whole, or not at all.
type atomicFile struct {
	*os.File
	path    string
	pending *renameio.PendingFile // nil once published, and for a device or pipe
}

// createAtomic starts a file. A device or a pipe cannot be replaced, and is written directly.
func createAtomic(path string) (*atomicFile, error) {
	f := &atomicFile{path: path}
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() || filepath.Dir(path) == "/dev" || filepath.Dir(path) == "/dev/fd" {
		f.File, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	} else {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			f.path = target
		}
		f.pending, err = renameio.NewPendingFile(f.path, renameio.WithTempDir(filepath.Dir(f.path)),
			renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
		if err == nil {
			f.File = f.pending.File
		}
	}
	return f, writeError(path, err)
}

func writeError(path string, err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return errClosedPipe
	} else if cause, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("cannot write %s (%w): check the folder, its permissions and its free space", path, cause)
	}
	return err
}

// Publish puts the file in place. Later writes add to it.
func (f *atomicFile) Publish() error {
	if f.pending == nil {
		return nil
	}
	err := f.Sync()
	if err == nil {
		err = os.Rename(f.Name(), f.path)
	}
	if err == nil {
		f.pending = nil
	}
	return writeError(f.path, err)
}

// Close discards the file unless it was published.
func (f *atomicFile) Close() error {
	if f.pending != nil {
		return f.pending.Cleanup()
	}
	return writeError(f.path, f.File.Close())
}

// WriteAtomic replaces a file with what write produces.
func WriteAtomic(path string, write func(io.Writer) error) error {
	f, err := createAtomic(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 64<<10)
	if err = write(w); err == nil {
		err = w.Flush()
	}
	if err == nil {
		err = f.Publish()
	}
	return errors.Join(writeError(path, err), f.Close())
}

// output is the one buffered writer of a run.
type output struct {
	format, path     string
	buffer           *bufio.Writer
	file             *atomicFile
	terminal, colour bool
	csv              record.CSV
	metrics          *record.Metrics // nil unless series are wanted
	borrowed         bool            // the metrics are the caller's to write
}

func newOutput(o Options) (*output, error) {
	out := &output{format: o.Format, path: o.Output, metrics: o.Metrics, borrowed: o.Metrics != nil}
	to := o.Stdout
	if o.ReportToStderr {
		to = o.Stderr
	}
	if out.borrowed {
		out.format = "prometheus"
	} else if out.format == "prometheus" {
		out.metrics = new(record.Metrics)
	}
	if o.Output != "" {
		var err error
		if out.file, err = createAtomic(o.Output); err != nil {
			return nil, err
		}
		to = out.file
	}
	out.buffer, out.terminal = bufio.NewWriterSize(to, 64<<10), IsTerminal(to)
	out.colour = out.terminal && out.format == "text" && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return out, nil
}

func (o *output) failure(err error) error {
	if o.path == "" {
		return writeError("the output", err)
	}
	return writeError(o.path, err)
}

func (o *output) writeString(text string) error {
	_, err := o.buffer.WriteString(text)
	if err == nil && o.terminal {
		err = o.buffer.Flush()
	}
	return o.failure(err)
}

func (o *output) writeRecord(r *record.Record) error {
	if o.format == "csv" {
		o.csv.Add(r)
		return nil
	}
	_, err := o.buffer.Write(record.AppendLine(o.buffer.AvailableBuffer(), r))
	return o.failure(err)
}

// publish makes everything so far reach its reader. Last says that nothing follows.
func (o *output) publish(last bool) error {
	err := o.csv.Flush(o.buffer, last)
	if o.metrics != nil && !o.borrowed {
		if o.path != "" {
			return WriteAtomic(o.path, o.metrics.Write)
		}
		err, *o.metrics = o.metrics.Write(o.buffer), record.Metrics{}
	}
	if err == nil {
		err = o.buffer.Flush()
	}
	if err == nil && o.file != nil {
		err = o.file.Publish()
	}
	return o.failure(err)
}

func (o *output) close() error {
	if o.file == nil {
		return nil
	}
	return o.file.Close()
}
