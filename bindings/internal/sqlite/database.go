package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/engine"
	"github.com/ncruces/go-sqlite3"
	lua "github.com/yuin/gopher-lua"
	"golang.org/x/sys/unix"
)

const (
	inMemory  = ":memory:"
	usualWait = 5 * time.Second
	// maxMemory bounds what SQLite holds for one database. It is reserved, and taken only as needed.
	maxMemory = 1 << 30
)

// The rollback journal stays, since a reader of a write-ahead log must make files beside it.
// EXTRA also syncs the journal's removal, which is the commit. Sorting in memory lets a query work on a full disk.
// The last statement reads the schema, so that a file which is no database fails at once.
const setUp = `PRAGMA synchronous = EXTRA; PRAGMA temp_store = MEMORY; SELECT count(*) FROM sqlite_schema`

type database struct {
	file string

	// inUse is held while SQLite runs. A script that is stuck in a write is cleaned up from another goroutine.
	inUse      sync.Mutex
	conn       *sqlite3.Conn // nil once it is closed
	statements map[string]*sqlite3.Stmt

	inTransaction bool
	aborted       *engine.Error // the failure that has ended the transaction
}

func (*database) TypeName() string { return "Database" }

func (d *database) String() string { return "the database " + d.file }

func open(c engine.Call, s *session.Session) bind.Results {
	d, options := &database{file: c.Text(1)}, c.Options(2)
	if d.file == "" {
		c.Raise("name a file, or %s", inMemory)
	}
	wait := usualWait
	if options.Has("wait") {
		wait = bind.Duration(c, options.Get("wait"))
	}
	if d.file != inMemory {
		c.Uses(d.file, engine.FileUse(!options.Flag("read_only")))
		c.Loads(d.file)
	}

	if err := d.connect(c.Context(), options.Flag("read_only"), wait); err != nil {
		d.close()
		c.Check(context.Cause(c.Context()))
		return c.Fail(d.failure(err))
	}
	if s.Testing() && d.file != inMemory {
		d.conn.CommitHook(func() bool { return !s.DiskIsFull() })
		c.Check(d.conn.Exec("PRAGMA synchronous = OFF")) // a test's files need not outlast a loss of power
	}
	if s.Testing() {
		c.Check(d.conn.SetAuthorizer(isolatedAttach(c)))
	}
	c.OnClose(d.close)
	return engine.Return(c.Wrap(d))
}

func (d *database) connect(ctx context.Context, readOnly bool, wait time.Duration) error {
	address, err := prepareFile(d.file, readOnly)
	if err != nil {
		return err
	}
	d.conn, err = sqlite3.OpenContext(sqlite3.WithMaxMemory(ctx, maxMemory), address)
	if err != nil {
		return err
	}
	d.conn.SetInterrupt(ctx)
	if err := d.conn.BusyTimeout(wait); err != nil {
		return err
	}
	err = d.conn.Exec(fmt.Sprintf("PRAGMA query_only = %t; %s", readOnly, setUp))
	if errors.Is(err, sqlite3.ERROR) {
		return fmt.Errorf("%w: %w", sqlite3.NOTADB, err) // the SQL is right, so the file's header is not
	}
	return err
}

// prepareFile makes a writer's folder, and gives the address at which SQLite is to open the file.
func prepareFile(file string, readOnly bool) (address string, err error) {
	if file == inMemory {
		return file, nil
	}
	path, err := filepath.Abs(file)
	if err != nil {
		return "", err
	}
	mode := "rwc"
	if readOnly {
		mode, err = readersMode(path)
	} else {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	uri := url.URL{Scheme: "file", Path: path, RawQuery: "mode=" + mode}
	return uri.String(), err
}

// readersMode takes write access where it can be had: that lets a reader undo what a killed writer has left half done.
func readersMode(path string) (string, error) {
	if _, err := os.Stat(path); err != nil {
		return "", err
	}
	if unix.Access(path, unix.W_OK) == nil {
		return "rw", nil
	}
	return "ro", nil
}

// close leaves a database that is stuck in a system call as it is.
func (d *database) close() {
	if !d.inUse.TryLock() {
		return
	}
	defer d.inUse.Unlock()
	if d.conn != nil {
		d.forgetStatements()
		_ = d.conn.Close() // what was committed is on the disk
		d.conn = nil
	}
}

// mistake is an error of the script, and not of the storage.
type mistake struct{ error }

func mistakef(format string, args ...any) error { return mistake{fmt.Errorf(format, args...)} }

func isMistake(err error) bool {
	if _, own := errors.AsType[mistake](err); own {
		return true
	}
	if errors.Is(err, sqlite3.CONSTRAINT_COMMITHOOK) {
		return false
	}
	return isAny(err, sqlite3.ERROR, sqlite3.CONSTRAINT, sqlite3.MISMATCH, sqlite3.RANGE, sqlite3.MISUSE)
}

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}

func (d *database) failure(err error) *engine.Error {
	if errors.Is(err, sqlite3.CONSTRAINT_COMMITHOOK) {
		err = sqlite3.FULL // only a test's full disk refuses a commit
	}
	kind := "failed"
	switch {
	case isAny(err, sqlite3.CORRUPT, sqlite3.NOTADB):
		kind = "damaged"
	case isAny(err, sqlite3.FULL, unix.ENOSPC, unix.EDQUOT):
		kind = "full"
	case isAny(err, sqlite3.BUSY, sqlite3.LOCKED):
		kind = "busy"
	case errors.Is(err, fs.ErrNotExist):
		kind = "not-found"
	}
	return &engine.Error{Kind: kind, Message: fmt.Sprintf("%s: %v", d.file, err)}
}

// use does some work on the connection, which ctx interrupts.
func (d *database) use(ctx context.Context, work func() error) error {
	d.inUse.Lock()
	defer d.inUse.Unlock()
	if d.conn == nil {
		return mistakef("%v is closed", d)
	}
	d.conn.SetInterrupt(ctx)
	return work()
}

// attempt gives the failure of the storage, if there is one. It raises for a mistake, and inside a transaction for either.
func (d *database) attempt(c engine.Call, work func() error) *engine.Error {
	// SQLite may have rolled back by itself, so a script that catches the failure must not write on.
	if d.aborted != nil {
		c.L.Error(c.Wrap(d.aborted), 0)
	}
	err := d.use(c.Context(), work)
	if err == nil {
		return nil
	}
	c.Check(context.Cause(c.Context()))
	if isMistake(err) {
		c.Check(err)
	}
	failure := d.failure(err)
	if d.inTransaction {
		d.aborted = failure
		c.L.Error(c.Wrap(failure), 0)
	}
	return failure
}

// answer gives a method's results: what the work gives, or nil and the failure.
func (d *database) answer(c engine.Call, work func() (lua.LValue, error)) bind.Results {
	var result lua.LValue
	failure := d.attempt(c, func() (err error) {
		result, err = work()
		return err
	})
	if failure != nil {
		return c.Fail(failure)
	}
	return engine.Return(result)
}

func (d *database) transaction(c engine.Call) bind.Results {
	if d.inTransaction {
		c.Raise("one transaction cannot be inside another")
	}
	if failure := d.attempt(c, d.begin); failure != nil {
		return c.Fail(failure)
	}
	d.inTransaction = true
	defer d.leaveTransaction()

	_, err := c.Protect(c.Arg(2))
	if d.aborted != nil {
		return c.Fail(d.aborted)
	}
	c.RaiseAgain(err)

	d.inTransaction = false
	return d.answer(c, func() (lua.LValue, error) { return lua.LTrue, d.commit() })
}

func (d *database) leaveTransaction() {
	d.inTransaction, d.aborted = false, nil
	_ = d.use(context.Background(), d.rollBack) // if that fails, the journal undoes it at the next use
}

func (d *database) begin() error { return d.conn.Exec("BEGIN IMMEDIATE") }

func (d *database) commit() error { return d.conn.Exec("COMMIT") }

// rollBack ends the transaction if one is still open, even when the script has been told to stop.
func (d *database) rollBack() error {
	if d.conn.GetAutocommit() {
		return nil
	}
	d.conn.SetInterrupt(context.Background())
	return d.conn.Exec("ROLLBACK")
}

// atomically does some work in the transaction that is open, or else in one of its own.
func (d *database) atomically(work func() error) error {
	if !d.conn.GetAutocommit() {
		return work()
	}
	if err := d.begin(); err != nil {
		return err
	}
	err := work()
	if err == nil {
		err = d.commit()
	}
	_ = d.rollBack() // the first error says more
	return err
}
