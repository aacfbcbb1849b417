package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
)

// The types of ibsim's control messages.
const (
	controlError      = 0
	controlConnect    = 1
	controlDisconnect = 2
	controlGetPort    = 3
	controlSetIsSM    = 9
)

const controlMagic = 0xdeadbeef

// control is a control message, in host byte order.
type control struct {
	Magic, Slot, Type, Length uint32
	Data                      [64]byte
}

// hello is the data of a request to connect.
type hello struct {
	Key, QP, IsSM uint32
	Node          [32]byte
}

// simulator is one client's place on ibsim. Unlike hw/ibsim's client, it passes frames whole and can be a subnet manager.
type simulator struct {
	control, data *net.UnixConn
	slot          uint32
	isManager     bool
}

// address is an abstract socket's; ibsim counts the final NUL as part of it.
func address(format string, args ...any) *net.UnixAddr {
	return &net.UnixAddr{Net: "unixgram", Name: "@" + fmt.Sprintf(format, args...) + "\x00"}
}

// attach connects to the simulator of some name, at a node or else at its first.
func attach(name, node string) (s *simulator, err error) {
	s = new(simulator)
	request := hello{Key: uint32(os.Getpid())}
	copy(request.Node[:], node)

	s.control, err = net.DialUnix("unixgram", address("%s:ctl%d", name, request.Key), address("%s:ctl", name))
	if err != nil {
		return nil, err
	}
	// ibsim exits if this socket is missing when it is asked to connect.
	s.data, err = net.ListenUnixgram("unixgram", address("%s:in%d", name, request.Key))
	if err != nil {
		return nil, err
	}
	reply, err := s.ask(controlConnect, request)
	if err != nil {
		return nil, err
	}
	s.slot = binary.NativeEndian.Uint32(reply)
	return s, connect(s.data, address("%s:out%d", name, s.slot))
}

// connect gives a bound socket its peer, which package net does only while it makes one.
func connect(socket *net.UnixConn, peer *net.UnixAddr) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	var refusal error
	err = raw.Control(func(fd uintptr) { refusal = syscall.Connect(int(fd), &syscall.SockaddrUnix{Name: peer.Name}) })
	return errors.Join(err, refusal)
}

func (s *simulator) tell(kind uint32, data any) error {
	request := control{Magic: controlMagic, Slot: s.slot, Type: kind}
	length, err := binary.Encode(request.Data[:], binary.NativeEndian, data)
	if err != nil {
		return err
	}
	request.Length = uint32(length)
	return binary.Write(s.control, binary.NativeEndian, request)
}

// ask gives the data of the reply to a control message.
func (s *simulator) ask(kind uint32, data any) ([]byte, error) {
	if err := s.tell(kind, data); err != nil {
		return nil, err
	}
	var reply control
	if err := binary.Read(s.control, binary.NativeEndian, &reply); err != nil {
		return nil, err
	}
	if reply.Type == controlError {
		return nil, fmt.Errorf("the simulator refuses a control message of type %d", kind)
	}
	return reply.Data[:], nil
}

// detach gives the slot back, which ibsim would otherwise keep.
func (s *simulator) detach() {
	_ = s.tell(controlDisconnect, struct{}{}) // the simulator may have ended first
}

// ownLID asks each time, since a subnet manager may change it.
func (s *simulator) ownLID() (uint16, error) {
	reply, err := s.ask(controlGetPort, struct{}{})
	if err != nil {
		return 0, err
	}
	return binary.NativeEndian.Uint16(reply), nil
}

// setManager says whether the requests for a subnet manager at this node are to come here.
func (s *simulator) setManager(isManager bool) error {
	var flag uint32
	if isManager {
		flag = 1
	}
	s.isManager = isManager
	_, err := s.ask(controlSetIsSM, flag)
	return err
}

func (s *simulator) send(f *frame) error {
	_, err := s.data.Write(f[:])
	return err
}

func (s *simulator) receive(f *frame) error {
	_, err := s.data.Read(f[:])
	return err
}
