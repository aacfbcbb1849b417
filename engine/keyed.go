package engine

import (
	"fmt"
	"reflect"
	"unsafe"

	lua "github.com/yuin/gopher-lua"
)

// Key says which thing an Object shows.
type Key [2]uint64

// Keyed, embedded in an Object, makes it equal to every other that has its Key, also as the key of a table. Each still
// has its own fields, so two can show one thing at two times. An engine can have one such Type.
type Keyed struct{ value lua.LValue }

func (k *Keyed) keyed() *Keyed { return k }

type keyedObject interface {
	Object
	keyed() *Keyed
	LuaKey() Key
}

// keyedValue is what Lua holds of such an object. gopher-lua compares and hashes values as Go does, and Go passes over
// a blank field. So the object rides in one, where it stays alive for just as long as a script holds it.
type keyedValue struct {
	key Key
	_   Object
}

// keyedContents is the same memory, with a name for that field.
type keyedContents struct {
	key    Key
	object Object
}

func (keyedValue) Type() lua.LValueType { return lua.LTUserData }
func (v keyedValue) String() string     { return fmt.Sprintf("userdata: %x", v.key) }

// newKeyedValue goes through reflect, which copies every byte. An assignment need not copy a blank field.
func newKeyedValue(object keyedObject) lua.LValue {
	contents := &keyedContents{object.LuaKey(), object}
	return reflect.NewAt(reflect.TypeFor[keyedValue](), unsafe.Pointer(contents)).Elem().Interface().(lua.LValue)
}

// objectIn gives the Go value behind userdata, or nil.
func objectIn(v lua.LValue) Object {
	switch data := v.(type) {
	case *lua.LUserData:
		object, _ := data.Value.(Object)
		return object
	case keyedValue:
		// The second word of an interface points to its value.
		words := (*[2]unsafe.Pointer)(unsafe.Pointer(&v))
		return (*keyedContents)(words[1]).object
	}
	return nil
}

func (it *Interpreter) wrapKeyed(object keyedObject) lua.LValue {
	holder := object.keyed()
	if holder.value == nil {
		holder.value = newKeyedValue(object)
		// This is the metatable of all userdata that are not gopher-lua's own.
		it.state.SetMetatable(holder.value, it.metatableOf(object))
	}
	return holder.value
}
