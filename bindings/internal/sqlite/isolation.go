package sqlite

import (
	"github.com/ibtally/ibtally/engine"
	"github.com/ncruces/go-sqlite3"
)

// isolatedAttach keeps a test's ATTACH and VACUUM INTO to the files that it may change. SQLite gives a file's name only
// if the statement spells it out.
func isolatedAttach(c engine.Call) func(sqlite3.AuthorizerActionCode, string, string, string, string) sqlite3.AuthorizerReturnCode {
	return func(action sqlite3.AuthorizerActionCode, file, _, _, _ string) sqlite3.AuthorizerReturnCode {
		if action == sqlite3.AUTH_ATTACH && file != inMemory && c.MayUse(file, engine.Changing) != nil {
			return sqlite3.AUTH_DENY
		}
		return sqlite3.AUTH_OK
	}
}
