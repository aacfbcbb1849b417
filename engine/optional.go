package engine

import (
	"bytes"
	"fmt"
	"io"

	"github.com/ibtally/ibtally/engine/record"
)

// optionalOutput never fails. What cannot be put in its file goes to standard error, with the reason.
type optionalOutput struct {
	path           string
	stream, stderr io.Writer // stream is used if there is no path
	program        string

	waiting  bytes.Buffer // for the file
	file     *atomicFile
	diverted bool
}

func (o *optionalOutput) Write(data []byte) (int, error) {
	switch {
	case o.path == "":
		_, err := o.stream.Write(data)
		o.diverted = o.diverted || err != nil
	case o.diverted:
		_, _ = o.stderr.Write(data) // there is nowhere left to report it
	default:
		o.waiting.Write(data)
	}
	return len(data), nil
}

func (o *optionalOutput) publish() {
	if o.path == "" || o.diverted {
		return
	}
	if err := o.writeFile(); err != nil {
		o.diverted = true
		fmt.Fprintf(o.stderr, "%s: %s\n%s", o.program, record.Printable(err.Error(), false), &o.waiting)
	}
	o.waiting.Reset()
}

func (o *optionalOutput) writeFile() error {
	if o.file == nil {
		file, err := createAtomic(o.path)
		if err != nil {
			return err
		}
		o.file = file
	}
	if _, err := o.file.Write(o.waiting.Bytes()); err != nil {
		return writeError(o.path, err)
	}
	return o.file.Publish()
}

func (o *optionalOutput) close() {
	if o.file != nil {
		_ = o.file.Close() // what was published has been synced
	}
}
