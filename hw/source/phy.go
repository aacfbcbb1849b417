package source

import (
	"context"
	"time"

	"github.com/ibtally/ibtally/hw/pma"
	"github.com/ibtally/ibtally/hw/sitefile"
	"golang.org/x/sys/unix"
)

// managersKeys is where OpenSM keeps the VS keys that it has set.
const managersKeys = "/var/cache/opensm/guid2vskey"

// addPHY fills in those of a sweep's sets that come from NVIDIA's registers.
func (l *Live) addPHY(ctx context.Context, sweep *pma.Sweep, options pma.SweepOptions) error {
	if options.Sets == nil || len(options.Sets.RowSets()) == 0 || !l.Traits().Live {
		return nil
	}
	if err := l.readKeys(); err != nil {
		return err
	}
	return l.phy.Fill(ctx, l.client, l.reader.Levels, sweep, options)
}

// readKeys reads the file again now and then, since a subnet manager may change its keys when it restarts.
func (l *Live) readKeys() (err error) {
	now := l.config.Clock.Now()
	if now.Sub(l.keysRead) < time.Minute {
		return nil
	}
	file := l.access.VSKeys
	if file == "" && l.config.Kind == Hardware && unix.Access(managersKeys, unix.R_OK) == nil {
		file = managersKeys
	}
	if file == "" {
		return nil
	}
	if l.phy.Keys, err = sitefile.ReadKeys(file); err == nil {
		l.keysRead = now
	}
	return err
}
