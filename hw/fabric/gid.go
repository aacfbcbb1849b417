package fabric

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strings"
)

// localBit is what IPoIB sets in a port's GUID, to make the lower half of its link-local address.
const localBit = 0x02 << 56

// parseGID reads a GID or an IPoIB link-local address, also as NCCL writes one: fe80::bace:f603:a0:b02%ib0<33397>.
// It gives the lower half.
func parseGID(text string) (lower uint64, isGID bool, err error) {
	bare, _, _ := strings.Cut(text, "<")
	address, _ := netip.ParseAddr(bare) // what is none may be a name
	switch {
	case !address.IsValid() && strings.HasPrefix(strings.ToLower(text), "fe80:"):
		return 0, true, fmt.Errorf("%q is not a GID: write it whole, as in fe80::b8ce:f603:a0:b02", text)
	case !address.IsValid(), address.Is4() && bare == text:
		return 0, false, nil
	case address.Is4(), address.Is4In6():
		return 0, true, fmt.Errorf("%q is an IPv4 address, which the fabric does not know: give that host's name or its GID", text)
	}
	bytes := address.As16()
	return binary.BigEndian.Uint64(bytes[8:]), true, nil
}
