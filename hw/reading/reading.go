// Package reading holds what has been read, whoever read it: sets of fields, sweeps of them, and their differences.
package reading

import (
	"time"

	"github.com/ibtally/ibtally/hw/fabric"
)

// Reading is a topology with its problems, and the sets that were read of its ports at one time.
type Reading struct {
	Time   time.Time
	Fabric *fabric.Fabric
	Sweep  *Sweep // nil if there are no counters
	// Earlier is a first reading that the same file holds, or nil.
	Earlier *Reading
	// Caveat is what a reader of rates must know about this reading's time, or "".
	Caveat string
}
