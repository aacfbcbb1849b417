package sqlite

import (
	"cmp"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

func (d *database) fillBlob(c engine.Call) bind.Results {
	table, column, rowid, bytes := c.Text(2), c.Text(3), c.L.CheckInt64(4), c.Text(5)
	return d.answer(c, func() (lua.LValue, error) {
		blob, err := d.conn.OpenBlob("main", table, column, rowid, true)
		if err != nil {
			return nil, err
		}
		if size := blob.Size(); size != int64(len(bytes)) {
			return nil, cmp.Or(blob.Close(), mistakef("the BLOB has room for %d bytes, and got %d", size, len(bytes)))
		}
		_, err = blob.ReadFrom(strings.NewReader(bytes)) // in pieces
		return lua.LTrue, cmp.Or(err, blob.Close())
	})
}
