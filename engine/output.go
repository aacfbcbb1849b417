package engine

import (
	"bufio"
	"errors"
	"os"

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

// output is the one buffered writer of a run.
type output struct {
	format, path     string
	buffer           *bufio.Writer
	file             *atomicFile
	optional         *optionalOutput // stands in for file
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
	if out.metrics != nil {
		out.metrics.Common = o.Labels
	}
	if err := RefuseToReplace(o.Output, o.Inputs...); err != nil {
		return nil, err
	}
	out.terminal = o.Output == "" && IsTerminal(to)
	if o.OutputOptional {
		out.optional = &optionalOutput{path: o.Output, stream: to, stderr: o.Stderr, program: o.Program}
		to = out.optional
	} else if o.Output != "" {
		var err error
		if out.file, err = createAtomic(o.Output); err != nil {
			return nil, err
		}
		to = out.file
	}
	out.buffer = bufio.NewWriterSize(to, 64<<10)
	out.colour = out.terminal && out.format == "text" && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return out, nil
}

// isDiverted reports whether an optional output has failed.
func (o *output) isDiverted() bool { return o.optional != nil && o.optional.diverted }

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
		if o.file != nil {
			return WriteAtomic(o.path, o.metrics.Write)
		}
		err = o.metrics.Write(o.buffer)
		o.metrics.Reset()
	}
	if err == nil {
		err = o.buffer.Flush()
	}
	if err == nil && o.file != nil {
		err = o.file.Publish()
	}
	if err == nil && o.optional != nil {
		o.optional.publish()
	}
	return o.failure(err)
}

func (o *output) close() error {
	if o.optional != nil {
		o.optional.close()
	}
	if o.file == nil {
		return nil
	}
	return o.file.Close()
}

// Discard leaves the output's file as it was, and sends further output where it would go without one.
// It reports whether there was a file.
func (c Call) Discard() bool {
	if c.options.Output == "" {
		return false
	}
	c.Check(c.out.close())
	c.options.Output, c.options.OutputOptional = "", false
	out, err := newOutput(c.options)
	c.Check(err)
	c.out = out
	return true
}
