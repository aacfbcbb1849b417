package sqlite

import (
	"context"
	"errors"

	"github.com/ibtally/ibtally/engine"
	"github.com/ncruces/go-sqlite3"
	lua "github.com/yuin/gopher-lua"
)

// OpenScratch opens a database that is in no file and makes none, and that ctx interrupts.
func OpenScratch(ctx context.Context) (*sqlite3.Conn, error) {
	d := &database{file: inMemory}
	if err := d.connect(ctx, false, usualWait); err != nil {
		d.close()
		return nil, err
	}
	return d.conn, nil
}

// Attach lets a connection read the file of a script's Database, under a name.
func Attach(conn *sqlite3.Conn, object lua.LValue, name string) error {
	d, isDatabase := engine.As[*database](object)
	if !isDatabase || d.file == inMemory {
		return errors.New("only a Database that is in a file can be asked")
	}
	address, err := prepareFile(d.file, true)
	if err != nil {
		return err
	}
	return conn.Exec("ATTACH " + sqlite3.Quote(address) + " AS " + name)
}
