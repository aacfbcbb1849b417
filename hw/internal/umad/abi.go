package umad

import (
	"encoding/binary"
	"runtime"
	"strings"
	"time"
	"unsafe"

	"github.com/ibtally/ibtally/hw/mad"
	"golang.org/x/sys/unix"
)

const (
	headerSize   = 64
	saHeaderSize = 56
)

// registration is the kernel's ib_user_mad_reg_req. An empty method mask asks for replies only, which coexists with a subnet manager.
type registration struct {
	id           uint32
	methods      [16]byte
	qp           uint8
	class        uint8
	classVersion uint8
	oui          [3]byte
	rmppVersion  uint8
}

// ioctlNumbers encodes ENABLE_PKEY and REGISTER_AGENT. POWER and MIPS have three direction bits, and one of them means "none".
func ioctlNumbers(arch string) (enablePKey, registerAgent uintptr) {
	enablePKey = 0x1b03
	if strings.HasPrefix(arch, "ppc") || strings.HasPrefix(arch, "mips") {
		enablePKey |= 1 << 29
	}
	return enablePKey, 3<<30 | unsafe.Sizeof(registration{})<<16 | 0x1b01
}

var ioctlEnablePKey, ioctlRegisterAgent = ioctlNumbers(runtime.GOARCH)

func ioctl(fd int, request uintptr, argument *registration) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(argument))); errno != 0 {
		return errno
	}
	return nil
}

// encode writes the kernel's header and the MAD. The kernel makes one attempt; the client retries.
func encode(b *[headerSize + mad.Size]byte, agent uint32, p *mad.Packet) {
	clear(b[:headerSize])
	binary.NativeEndian.PutUint32(b[0:], agent)
	binary.NativeEndian.PutUint32(b[8:], uint32(max(p.Timeout/time.Millisecond, 1)))
	binary.BigEndian.PutUint32(b[20:], p.Address.QP)
	binary.BigEndian.PutUint32(b[24:], p.Address.QKey)
	binary.BigEndian.PutUint16(b[28:], p.Address.LID)
	b[30] = p.Address.SL
	if p.Address.GID != [16]byte{} {
		b[32], b[34] = 1, 64 // a GRH, with this hop limit, from GID index 0
		copy(b[36:], p.Address.GID[:])
	}
	binary.NativeEndian.PutUint16(b[56:], p.Address.PKeyIndex)
	copy(b[headerSize:], p.Message[:])
}

func decode(b []byte, p *mad.Packet) {
	*p = mad.Packet{Address: mad.Address{QP: binary.BigEndian.Uint32(b[20:]), LID: binary.BigEndian.Uint16(b[28:]), SL: b[30]}}
	body := b[headerSize:]
	p.Length = copy(p.Message[:], body)
	if binary.NativeEndian.Uint32(b[4:]) != 0 {
		p.Err = mad.ErrLost
	} else if p.Message.Class() == mad.ClassSA && len(body) >= saHeaderSize {
		p.Table = append([]byte{}, body[saHeaderSize:]...)
	}
}
