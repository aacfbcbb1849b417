// Package snapshot stores a fabric with one reading of its counters, and keeps a history of such files.
package snapshot

import (
	"bytes"
	"time"

	"github.com/ibtally/ibtally/engine/charset"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
)

const (
	formatName = "ibtally-snapshot"
	version    = 2
)

// Snapshot is a fabric and one sweep of it.
type Snapshot struct {
	Time   time.Time
	Source string
	Fabric *fabric.Fabric
	Sweep  *reading.Sweep
	// Tables holds forwarding tables to write. Those that are read are in the nodes.
	Tables  *Tables
	Version int // of the file that it was read from
	// Simulated means that the counters came from a simulator, at first or second hand.
	Simulated bool
}

// Tables has a forwarding table for some switches.
type Tables map[*fabric.Node][]byte

func (t *Tables) of(n *fabric.Node) []byte {
	if t == nil {
		return nil
	}
	return (*t)[n]
}

var gzipMagic = []byte{0x1f, 0x8b}

// Is reports whether data looks like a snapshot. It takes all compressed data for one.
func Is(data []byte) bool {
	start := charset.ToUTF8(data[:min(len(data), 400)])
	return bytes.HasPrefix(data, gzipMagic) || bytes.Contains(start, []byte(`"`+formatName+`"`))
}

// Failure is why a port, or one set of it, was not read when the snapshot was taken.
type Failure struct {
	Sort    string `json:"kind"`
	Message string `json:"message"`
}

func (f *Failure) Error() string { return f.Message }

// Kind gives the sort of the original failure.
func (f *Failure) Kind() string { return f.Sort }
