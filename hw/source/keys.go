package source

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/sitefile"
	"golang.org/x/sys/unix"
)

// managersMKeys is where OpenSM keeps the M_Keys that it has set.
const managersMKeys = "/var/cache/opensm/guid2mkey"

// keyFile names the file of the ports' M_Keys. The manager's may be stale, so a key that the user has given comes first.
func (l *Live) keyFile() string {
	if l.access.MKeys == "" && l.config.Kind == Hardware && l.access.MAD.MKey == 0 && unix.Access(managersMKeys, unix.R_OK) == nil {
		return managersMKeys
	}
	return l.access.MKeys
}

// refreshKeys gives the client the ports' M_Keys, and does so again once the manager has written the file anew.
func (l *Live) refreshKeys() error {
	file := l.keyFile()
	info, err := os.Stat(file)
	if file == "" || err == nil && info.ModTime().Equal(l.keysWritten) {
		return nil
	}
	keys, err := readPortKeys(file)
	if err == nil && info != nil {
		l.keysWritten = info.ModTime()
		l.client.UseKeys(keys)
	}
	return err
}

// readPortKeys reads guid2mkey, and the manager's files beside it that say whom a route or a LID leads to.
func readPortKeys(file string) (*mad.PortKeys, error) {
	byGUID, err := sitefile.ReadKeys(file)
	if err != nil {
		return nil, err
	}
	if distinct := slices.Compact(slices.Collect(maps.Values(byGUID))); len(distinct) <= 1 {
		return &mad.PortKeys{Common: cmp.Or(distinct...)}, nil
	}

	keys := &mad.PortKeys{ByGUID: byGUID}
	keys.Neighbours, err = sitefile.ReadNeighbours(filepath.Join(filepath.Dir(file), "neighbors"))
	if err == nil {
		keys.Owners, err = sitefile.ReadLIDs(filepath.Join(filepath.Dir(file), "guid2lid"))
	}
	if err != nil {
		return nil, fmt.Errorf("%s gives the ports keys of their own, so the manager's neighbors and guid2lid must be beside it: %w", file, err)
	}
	return keys, nil
}
