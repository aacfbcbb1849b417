package engine

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestOnlyAbandonedFilesAreCleared(t *testing.T) {
	dir := t.TempDir()
	start := func(name string) *atomicFile {
		f, err := createAtomic(filepath.Join(dir, name))
		if err == nil {
			_, err = f.WriteString("half")
		}
		if err != nil {
			t.Fatal(err)
		}
		return f
	}
	killed, alive := start("killed"), start("alive")
	defer alive.Close()
	killed.File.Close() // as the kernel would
	foreign := filepath.Join(dir, ".killed1234567890123456789")
	if err := os.WriteFile(foreign, []byte("x"), 0o600); err != nil {
		t.Fatal(err)
	}

	if err := WriteAtomic(filepath.Join(dir, "next"), func(io.Writer) error { return nil }); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{killed.Name(): false, alive.Name(): true, foreign: true} {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func writeText(path, text string) error {
	return WriteAtomic(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestAReplacedFileKeepsItsOwnerGroupAndPermissions(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
	path := filepath.Join(t.TempDir(), "file")
	must(t, writeText(path, "old"), os.Chown(path, 1234, 5678), os.Chmod(path, 0o664), writeText(path, "new"))

	info, err := os.Stat(path)
	must(t, err)
	if ids := info.Sys().(*syscall.Stat_t); ids.Uid != 1234 || ids.Gid != 5678 || info.Mode() != 0o664 {
		t.Errorf("it is %d:%d %v", ids.Uid, ids.Gid, info.Mode())
	}
}

func TestLinksAreFollowed(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t,
		os.MkdirAll("real/deep", 0o755),
		os.Symlink("real/deep", "folder"),
		os.Symlink("../file", "real/deep/link"),
		os.Symlink("folder/../deep/link", "link"),
	)
	for _, text := range []string{"while there is no such file", "once there is"} {
		must(t, writeText("link", text))
		if got, err := os.ReadFile("real/file"); string(got) != text {
			t.Errorf("%s: the target holds %q, %v", text, got, err)
		}
	}
}

func TestALinkThatLeadsNowhereIsLeftAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	for link, target := range map[string]string{"loop": "loop", "lost": "no-folder/file"} {
		must(t, os.Symlink(target, link))
		if err := writeText(link, "new"); err == nil {
			t.Errorf("%s was written", link)
		}
		if _, err := os.Readlink(link); err != nil {
			t.Error(err)
		}
	}
}
