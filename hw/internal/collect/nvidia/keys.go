package nvidia

import (
	"time"

	"github.com/ibtally/ibtally/hw/sitefile"
	"golang.org/x/sys/unix"
)

// managersKeys is where OpenSM keeps the VS keys that it has set.
const managersKeys = "/var/cache/opensm/guid2vskey"

// ReadKeys reads the VS keys from a file, or for "" on hardware from OpenSM's. It does so again only now and then, since
// a subnet manager may change its keys when it restarts.
func (r *Reader) ReadKeys(file string, onHardware bool, now time.Time) (err error) {
	if now.Sub(r.keysRead) < time.Minute {
		return nil
	}
	if file == "" && onHardware && unix.Access(managersKeys, unix.R_OK) == nil {
		file = managersKeys
	}
	if file == "" {
		return nil
	}
	if r.keys, err = sitefile.ReadKeys(file); err == nil {
		r.keysRead = now
	}
	return err
}
