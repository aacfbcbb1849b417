package engine

import (
	"errors"
	"os"
	"testing"
)

func TestALockHasOneHolder(t *testing.T) {
	folder := t.TempDir()
	open := func() *os.File {
		f, err := os.Open(folder)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { f.Close() })
		return f
	}
	first, second := open(), open()
	if err := Lock(first, WaitIfLocked); err != nil {
		t.Fatal(err)
	}
	if err := Lock(second, FailIfLocked); !errors.Is(err, ErrLocked) {
		t.Errorf("while it was held: %v", err)
	}
	first.Close()
	if err := Lock(second, FailIfLocked); err != nil {
		t.Errorf("once it was free: %v", err)
	}
}
