package session

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/sitefile"
)

// mostWarnings keeps a wrong file from filling the screen.
const mostWarnings = 10

// nameMap is a node name map that has been read.
type nameMap struct {
	path  string
	names map[uint64]string
}

// Names gives the node name map, or nil. It reads each file once, and stops the script if the file is wrong.
func (s *Session) Names(c engine.Call) map[uint64]string {
	path := s.source.Access().NodeNameMap
	if path == "" {
		path = sitefile.SystemPath("rdma/ib-node-name-map")
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || c.IsIsolated() {
			return nil
		}
	}
	if path != s.names.path {
		s.names = nameMap{path, readNames(c, path)}
	}
	return s.names.names
}

func readNames(c engine.Call, path string) map[uint64]string {
	c.Reads(path)
	data, err := sitefile.Read(path)
	c.Reject(err)
	names, warnings, err := sitefile.ParseNameMap(path, data)
	c.Reject(err)

	for _, warning := range warnings[:min(len(warnings), mostWarnings)] {
		c.Warn(warning.Error())
	}
	if more := len(warnings) - mostWarnings; more > 0 {
		c.Warn(fmt.Sprintf("%s: %d more lines skipped", path, more))
	}
	return names
}
