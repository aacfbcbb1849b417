package bind

import (
	"encoding/hex"
	"math"
	"net/netip"
	"strings"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/mad"
	lua "github.com/yuin/gopher-lua"
)

// Encode writes a table of values, by the names of an attribute's fields, into data. It also lists those fields.
func Encode(c engine.Call, a *attr.Attribute, values *lua.LTable) (data []byte, fields []*attr.Field) {
	data = make([]byte, mad.Size)
	for key, value := values.Next(lua.LNil); key != lua.LNil; key, value = values.Next(key) {
		f := a.Field(key.String())
		if f == nil {
			c.Raise("%s has no field %q%s", a.Name, key.String(), engine.Suggest(key.String(), fieldNames(a)))
		}
		if f.Describe().Text {
			copy(f.Bytes(data), bytesOf(c, f, value.String()))
		} else {
			f.Put(data, bitsOf(c, f, value))
		}
		fields = append(fields, f)
	}
	return data, fields
}

func fieldNames(a *attr.Attribute) (names []string) {
	for _, f := range a.Fields {
		names = append(names, f.Name)
	}
	return names
}

// bitsOf reads a field's raw value, before any scale.
func bitsOf(c engine.Call, f *attr.Field, value lua.LValue) uint64 {
	if n, isNumber := value.(lua.LNumber); isNumber && f.Signed && n < 0 && float64(n) >= -math.Ldexp(1, f.Bits-1) {
		return uint64(int64(n))
	}
	bits := Exact(c, f.Name, value)
	if bits > f.Max() {
		c.Raise("%s has %d bits, so it is at most %d", f.Name, f.Bits, f.Max())
	}
	return bits
}

// bytesOf reads text, bytes in hexadecimal, or a GID.
func bytesOf(c engine.Call, f *attr.Field, text string) []byte {
	size := f.Bits / 8
	if f.Text {
		if len(text) > size {
			c.Raise("%s holds at most %d bytes of text", f.Name, size)
		}
		return []byte(text)
	}
	raw, err := hex.DecodeString(strings.TrimPrefix(text, "0x"))
	if gid, notGID := netip.ParseAddr(text); notGID == nil {
		raw, err = gid.AsSlice(), nil
	}
	if err != nil || len(raw) != size {
		c.Raise("%s needs %d bytes, as 0x and two hexadecimal digits for each, not %q", f.Name, size, text)
	}
	return raw
}
