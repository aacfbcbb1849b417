package engine

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
)

// unfinishedMark goes into the name of a file that is being written, so that one left behind is surely ours.
const unfinishedMark = ".ibtally-unfinished"

var unfinishedName = regexp.MustCompile(`^\..*` + regexp.QuoteMeta(unfinishedMark) + `\d+$`)

// atomicFile is a file that replaces its destination whole, or not at all.
type atomicFile struct {
	*os.File
	path    string
	pending *renameio.PendingFile // nil once published, and for a device or pipe
}

// createAtomic starts a file. A device or a pipe cannot be replaced, and is written directly.
func createAtomic(path string) (*atomicFile, error) {
	info, err := os.Stat(path)
	exists := err == nil
	if folder := filepath.Dir(path); exists && !info.Mode().IsRegular() || folder == "/dev" || folder == "/dev/fd" {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		return &atomicFile{File: file, path: path}, writeError(path, err)
	}

	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	permissions := renameio.WithPermissions(0o666)
	if exists {
		permissions = renameio.WithStaticPermissions(info.Mode().Perm())
	}
	folder := filepath.Dir(target)
	removeAbandoned(folder)
	pending, err := renameio.NewPendingFile(target+unfinishedMark, renameio.WithTempDir(folder), permissions)
	if err != nil {
		return nil, writeError(path, err)
	}
	// The lock shows that the writer is alive. Where there are no locks, nobody removes the file either.
	_ = Lock(pending.File, FailIfLocked)
	return &atomicFile{File: pending.File, path: target, pending: pending}, nil
}

// removeAbandoned deletes the unfinished files of writers that were killed. It is only tidiness, so it reports nothing.
func removeAbandoned(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.Type().IsRegular() && unfinishedName.MatchString(entry.Name()) {
			removeIfAbandoned(filepath.Join(folder, entry.Name()))
		}
	}
}

func removeIfAbandoned(path string) {
	f, err := os.OpenFile(path, os.O_RDWR|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return
	}
	// A writer takes its lock just after it has made the file.
	justMade := info.Size() == 0 && time.Since(info.ModTime()).Abs() < time.Second
	if !justMade && Lock(f, FailIfLocked) == nil {
		_ = os.Remove(path)
	}
}

func writeError(path string, err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return errClosedPipe
	}
	if cause, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("cannot write %s (%w): check the folder, its permissions and its free space", path, cause)
	}
	return err
}

// Publish puts the file in place. Later writes add to it.
func (f *atomicFile) Publish() error {
	if f.pending == nil {
		return nil
	}
	err := f.Sync()
	if err == nil {
		err = os.Rename(f.Name(), f.path)
	}
	if err == nil {
		f.pending = nil
	}
	return writeError(f.path, err)
}

// Close discards the file unless it was published.
func (f *atomicFile) Close() error {
	if f.pending != nil {
		return f.pending.Cleanup()
	}
	return writeError(f.path, f.File.Close())
}

// WriteAtomic replaces a file with what write produces.
func WriteAtomic(path string, write func(io.Writer) error) error {
	f, err := createAtomic(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 64<<10)
	if err = write(w); err == nil {
		err = w.Flush()
	}
	if err == nil {
		err = f.Publish()
	}
	return errors.Join(writeError(path, err), f.Close())
}
