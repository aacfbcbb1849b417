package engine

import (
	"os"

	"golang.org/x/sys/unix"
)

// LockMode says what Lock does if someone else holds the lock.
type LockMode int

// Lock waits for its turn, or fails with ErrLocked.
const (
	WaitIfLocked LockMode = 0
	FailIfLocked LockMode = unix.LOCK_NB
)

// ErrLocked means that someone else holds a lock.
const ErrLocked = unix.EWOULDBLOCK

// Lock locks a file or folder until it is closed, or until the process ends in any way.
// It takes an open file and not a path, because on SMB a lock bars writing through any other descriptor.
func Lock(f *os.File, mode LockMode) error {
	return unix.Flock(int(f.Fd()), unix.LOCK_EX|int(mode))
}
