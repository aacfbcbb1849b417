package engine

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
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

// createAtomic starts a file that is in none of ibtally's own formats.
func createAtomic(path string) (*atomicFile, error) { return createInFormat(path, NoFormat) }

func createInFormat(path string, format FileFormat) (*atomicFile, error) {
	if isStream(path) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		return &atomicFile{File: file, path: path}, writeError(path, err)
	}
	// This also fails at a link that the kernel will not follow, such as a stranger's in /tmp.
	old, err := os.Stat(path)
	exists := err == nil
	if !exists && !errors.Is(err, fs.ErrNotExist) {
		return nil, writeError(path, err)
	}
	if err := RefuseOtherFormat(path, format); err != nil {
		return nil, err
	}

	permissions := renameio.WithPermissions(0o666)
	if exists {
		permissions = renameio.WithPermissions(0o600) // until it has its owner
	}
	target := Destination(path)
	folder := filepath.Dir(target)
	removeAbandoned(folder)
	pending, err := renameio.NewPendingFile(target+unfinishedMark, renameio.WithTempDir(folder), permissions)
	if err != nil {
		return nil, writeError(path, err)
	}
	// The lock shows that the writer is alive. Where there are no locks, nobody removes the file either.
	_ = Lock(pending.File, FailIfLocked)
	if exists {
		if err := inherit(pending.File, old); err != nil {
			return nil, errors.Join(writeError(path, err), pending.Cleanup())
		}
	}
	return &atomicFile{File: pending.File, path: target, pending: pending}, nil
}

// isStream reports whether a path is a device, a pipe or the like, which cannot be replaced and is written directly.
func isStream(path string) bool {
	info, err := os.Stat(path)
	folder := filepath.Dir(path)
	return err == nil && !info.Mode().IsRegular() || folder == "/dev" || folder == "/dev/fd"
}

// Destination gives the file that writing to a path reaches. It follows symbolic links, also to a file that does not
// exist yet.
func Destination(path string) string {
	const mostLinks = 40 // as in the kernel
	for range mostLinks {
		folder, name := filepath.Split(path)
		folder, err := filepath.EvalSymlinks(cmp.Or(folder, "."))
		if err != nil || name == "" {
			return path // writing there will fail
		}
		path = filepath.Join(folder, name)
		target, err := os.Readlink(path)
		if err != nil {
			return path
		}
		path = target
		if !filepath.IsAbs(target) {
			path = folder + "/" + target // Join would resolve ".." before the links that lead up to it
		}
	}
	return path
}

// inherit gives a new file the owner, group and permissions of the one that it replaces.
func inherit(f *os.File, old fs.FileInfo) error {
	const unchanged = -1
	now, err := f.Stat()
	if err != nil {
		return err
	}
	ids, mode := old.Sys().(*syscall.Stat_t), old.Mode().Perm()
	// Some file systems refuse any change of group or mode, so none is made without need.
	if now.Sys().(*syscall.Stat_t).Gid != ids.Gid && f.Chown(unchanged, int(ids.Gid)) != nil {
		// The writer is not in that group, and its own group must gain nothing by that.
		const groupBits, otherBits = 0o070, 0o007
		mode = mode&^groupBits | (mode&otherBits)<<3
	}
	if now.Mode().Perm() != mode {
		if err := f.Chmod(mode); err != nil {
			return err
		}
	}
	_ = f.Chown(int(ids.Uid), unchanged) // only root can give a file away
	return nil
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

// WriteAtomic replaces a file with what write produces. It refuses one that is in any of ibtally's own formats.
func WriteAtomic(path string, write func(io.Writer) error) error { return Store(path, NoFormat, write) }

// Store is WriteAtomic for a file in one of ibtally's own formats, which may replace another of that format.
func Store(path string, format FileFormat, write func(io.Writer) error) error {
	f, err := createInFormat(path, format)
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
