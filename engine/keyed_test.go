package engine

import (
	"runtime"
	"testing"
	"weak"

	lua "github.com/yuin/gopher-lua"
)

type sighting struct {
	Keyed
	thing uint64
	state string
}

func (*sighting) TypeName() string { return "Sighting" }
func (s *sighting) String() string { return s.state }
func (s *sighting) LuaKey() Key    { return Key{s.thing} }

func TestKeyedValuesAreOneKeyAndKeepTheirOwnObjects(t *testing.T) {
	before, after := newKeyedValue(&sighting{thing: 1, state: "up"}), newKeyedValue(&sighting{thing: 1, state: "down"})
	other := newKeyedValue(&sighting{thing: 2, state: "up"})
	table := new(lua.LTable)
	table.RawSet(before, after)
	runtime.GC()

	if before != after || before == other || table.RawGet(other) != lua.LNil {
		t.Fatal("values are not compared by their keys")
	}
	key, _ := table.Next(lua.LNil)
	if first, second := objectIn(key).String(), objectIn(table.RawGet(after)).String(); first != "up" || second != "down" {
		t.Errorf("the states are %s and %s, want up and down", first, second)
	}
}

func TestAKeyedObjectLivesAsLongAsItsValue(t *testing.T) {
	object := &sighting{thing: 1}
	watched, value := weak.Make(object), newKeyedValue(object)
	twin := newKeyedValue(&sighting{thing: 1})
	runtime.GC()
	if watched.Value() == nil {
		t.Error("it has gone while its value is held")
	}
	runtime.KeepAlive(value)
	runtime.GC()
	if watched.Value() != nil {
		t.Error("an equal value keeps it alive")
	}
	runtime.KeepAlive(twin)
}
