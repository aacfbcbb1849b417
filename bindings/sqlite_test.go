package bindings_test

import (
	"io"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/ibtally/ibtally/bindings"
	"github.com/ibtally/ibtally/engine"
)

func runWithDatabase(t *testing.T, file, code string, limit time.Duration) engine.Result {
	t.Helper()
	session := bindings.NewSession()
	defer session.Close()
	e := &engine.Engine{Modules: session.Modules()}
	script, err := e.Load("test.lua", []byte("local db = assert(sqlite.open("+strconv.Quote(file)+"))\n"+code))
	if err != nil {
		t.Fatal(err)
	}
	return e.Run(t.Context(), script, nil, engine.Options{Stdout: io.Discard, Stderr: io.Discard, MaxTime: limit})
}

func TestMaxTimeInterruptsAStatementAndKeepsNothing(t *testing.T) {
	file := filepath.Join(t.TempDir(), "notes.db")
	stopped := runWithDatabase(t, file, `db:transaction(function()
		db:run("CREATE TABLE notes (what)")
		db:rows("WITH RECURSIVE endless(n) AS (SELECT 1 UNION ALL SELECT n FROM endless) SELECT count(*) FROM endless")
	end)`, 200*time.Millisecond)
	if stopped.Err == nil || stopped.Stuck {
		t.Errorf("the endless statement ended with %+v", stopped)
	}
	// That works only if the lock is free, and the table is gone.
	if next := runWithDatabase(t, file, `assert(db:run("CREATE TABLE notes (what)"))`, 0); next.Status != 0 {
		t.Errorf("the next script ended with %+v", next)
	}
}
