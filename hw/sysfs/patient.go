package sysfs

import (
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"
)

type patient struct {
	fs.FS
	limit time.Duration
	stuck sync.Map // the devices that have a read outstanding
}

// Patient bounds each read of a file, which blocks for minutes when an adapter's firmware hangs. Until such a read
// returns, the device's other files fail at once.
func Patient(files fs.FS, limit time.Duration) Tree { return Tree{&patient{FS: files, limit: limit}} }

// ReadLink and Lstat do not reach the firmware.
func (p *patient) ReadLink(name string) (string, error)   { return fs.ReadLink(p.FS, name) }
func (p *patient) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(p.FS, name) }

func (p *patient) ReadFile(name string) ([]byte, error) {
	device, _, _ := strings.Cut(name, "/ports/")
	late := &fs.PathError{Op: "read", Path: name, Err: os.ErrDeadlineExceeded}
	if _, stuck := p.stuck.Load(device); stuck {
		return nil, late
	}
	var data []byte
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		data, err = fs.ReadFile(p.FS, name)
	}()
	select {
	case <-done:
		return data, err
	case <-time.After(p.limit):
		p.stuck.Store(device, true)
		go func() {
			<-done
			p.stuck.Delete(device)
		}()
		return nil, late
	}
}
