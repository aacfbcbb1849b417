package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestHostcheckNeverOpensAnExcludedDevice(t *testing.T) {
	t.Parallel()
	sys := t.TempDir()
	watcher, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(watcher)
	for _, device := range []string{"good", "noisy"} {
		port := filepath.Join(sys, "class/infiniband", device, "ports/1")
		err = errors.Join(err, os.MkdirAll(port, 0o755), os.WriteFile(port+"/state", []byte("4: ACTIVE\n"), 0o600))
	}
	for _, dir := range []string{"", "ports", "ports/1"} {
		_, failed := unix.InotifyAddWatch(watcher, filepath.Join(sys, "class/infiniband/noisy", dir), unix.IN_OPEN)
		err = errors.Join(err, failed)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, excluded := range []string{"noisy", "other"} {
		got := ibtally(t, "--sysfs", sys, "hostcheck", "--links-only", "--exclude", excluded)
		if n, _ := unix.Read(watcher, make([]byte, 4096)); got.status != 0 || (n > 0) != (excluded == "other") {
			t.Errorf("without %s: %d bytes of open events, %+v", excluded, n, got)
		}
	}
}
