package mend

import (
	"slices"
	"sync"

	lua "github.com/yuin/gopher-lua"
)

type compiledLibrary struct {
	source string
	proto  *lua.FunctionProto
}

// libraries holds a compiledLibrary for each name. Compiling them is half the cost of a short script, and a process
// that serves or tests starts many interpreters.
var libraries sync.Map

// loadLibrary is Load for source that other interpreters are likely to load too.
func loadLibrary(L *lua.LState, source []byte, name string) (*lua.LFunction, error) {
	found, _ := libraries.Load(name)
	library, isKnown := found.(compiledLibrary)
	if !isKnown || library.source != string(source) {
		chunk, err := Parse(source, name)
		if err != nil {
			return nil, err
		}
		library.source = string(source)
		if library.proto, err = compile(chunk, name); err != nil {
			return nil, err
		}
		libraries.Store(name, library)
	}
	return instantiate(L, copyProto(library.proto), name)
}

// copyProto copies what instantiate changes, and shares the rest.
func copyProto(proto *lua.FunctionProto) *lua.FunctionProto {
	own := *proto
	own.Constants = slices.Clone(proto.Constants)
	own.FunctionPrototypes = make([]*lua.FunctionProto, len(proto.FunctionPrototypes))
	for i, inner := range proto.FunctionPrototypes {
		own.FunctionPrototypes[i] = copyProto(inner)
	}
	return &own
}
