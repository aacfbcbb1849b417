package engine

import (
	"io"
	"os"
	"path/filepath"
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
