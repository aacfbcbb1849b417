package main

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const batchSize = 64

type packet [packetSize]byte

// mover passes many datagrams in one system call, so that the relay adds little to the latency that it models.
type mover struct {
	vectors  [batchSize]unix.Iovec
	messages [batchSize]struct {
		unix.Msghdr
		length uint32
	}
	spare []*packet
}

func (m *mover) transfer(call uintptr, fd int, packets []*packet) (int, syscall.Errno) {
	for i, p := range packets {
		m.vectors[i].Base, m.messages[i].Iov = &p[0], &m.vectors[i]
		m.vectors[i].SetLen(packetSize)
		m.messages[i].SetIovlen(1)
	}
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&m.messages)), uintptr(len(packets)), unix.MSG_DONTWAIT, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}

// receive hands over one batch of the packets that wait at a socket.
func (m *mover) receive(fd int, each func(*packet)) {
	for len(m.spare) < batchSize {
		m.spare = append(m.spare, new(packet))
	}
	var batch [batchSize]*packet
	keep := len(m.spare) - copy(batch[:], m.spare[len(m.spare)-batchSize:])
	n, _ := m.transfer(unix.SYS_RECVMMSG, fd, batch[:])
	m.spare = append(m.spare[:keep], batch[n:]...)
	for i, p := range batch[:n] {
		if m.messages[i].length == packetSize {
			each(p)
		}
	}
}

// send gives back the packets that the socket has no room for. Those for a peer that has gone are dropped.
func (m *mover) send(fd int, packets []*packet) []*packet {
	for len(packets) > 0 {
		n, errno := m.transfer(unix.SYS_SENDMMSG, fd, packets[:min(len(packets), batchSize)])
		if errno == unix.EAGAIN {
			break
		} else if errno != 0 {
			n = len(packets)
		}
		m.spare, packets = append(m.spare, packets[:n]...), packets[n:]
	}
	return packets
}
