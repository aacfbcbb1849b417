package ibsim

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const batchSize = 64

// mmsghdr is the kernel's struct of that name.
type mmsghdr struct {
	header unix.Msghdr
	length uint32
}

// batch moves many datagrams in one system call.
type batch struct {
	datagrams   [batchSize]datagram
	vectors     [batchSize]unix.Iovec
	headers     [batchSize]mmsghdr
	next, count int
}

func newBatch() *batch {
	b := new(batch)
	for i := range b.headers {
		b.vectors[i].Base = &b.datagrams[i][0]
		b.vectors[i].SetLen(dataSize)
		b.headers[i].header.Iov = &b.vectors[i]
		b.headers[i].header.SetIovlen(1)
	}
	return b
}

// transfer sends or receives datagrams from..to without blocking, and gives how many it moved.
func (b *batch) transfer(call uintptr, fd, from, to int) (int, error) {
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&b.headers[from])), uintptr(to-from), unix.MSG_DONTWAIT, 0, 0)
	return moved(n, errno)
}

// await fills the batch with what has arrived, and blocks for the first datagram until the socket's timeout.
func (b *batch) await(fd int) (int, error) {
	n, _, errno := unix.Syscall6(unix.SYS_RECVMMSG, uintptr(fd), uintptr(unsafe.Pointer(&b.headers)), batchSize, unix.MSG_WAITFORONE, 0, 0)
	return moved(n, errno)
}

func moved(n uintptr, errno unix.Errno) (int, error) {
	switch errno {
	case 0:
		return int(n), nil
	case unix.EAGAIN, unix.EINTR:
		return 0, nil
	}
	return 0, errno
}
