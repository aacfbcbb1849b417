package mend

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
	"github.com/yuin/gopher-lua/parse"
)

const maxSourceBytes = 64 << 20

// SyntaxError is why a chunk could not be loaded.
type SyntaxError struct {
	File    string
	Line    int
	Message string
	// Incomplete is set when more input could complete the chunk.
	Incomplete bool
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// Load parses and compiles source. Its errors are *SyntaxError.
func Load(L *lua.LState, source []byte, name string) (*lua.LFunction, error) {
	chunk, err := Parse(source, name)
	if err != nil {
		return nil, err
	}
	return Compile(L, chunk, name)
}

// Parse returns the syntax tree of source as it was written, shallow enough to
// walk recursively. Its errors are *SyntaxError.
func Parse(source []byte, name string) (chunk []ast.Stmt, err error) {
	defer catchRefusal(name, &err)
	if len(source) > maxSourceBytes {
		refuse(1, "source is too large (the limit is %d MiB)", maxSourceBytes>>20)
	}
	source = Decode(source)
	parsed, err := parse.Parse(bytes.NewReader(mendTokens(source)), name)
	if err != nil {
		return nil, explainParseError(err, source, name)
	}
	checkTree(parsed)
	return parsed, nil
}

// Compile rewrites chunk in place and compiles it. Its errors are *SyntaxError.
func Compile(L *lua.LState, chunk []ast.Stmt, name string) (*lua.LFunction, error) {
	proto, err := compile(chunk, name)
	if err != nil {
		return nil, err
	}
	return instantiate(L, proto, name)
}

// compile gives code that belongs to no interpreter yet.
func compile(chunk []ast.Stmt, name string) (proto *lua.FunctionProto, err error) {
	defer catchRefusal(name, &err)
	proto, err = lua.Compile(new(rewriter).block(chunk), name)
	if err != nil {
		return nil, explainCompileError(err, name)
	}
	hintTables(proto)
	trimProto(proto)
	return proto, nil
}

// instantiate binds code to one interpreter, and changes it for that.
func instantiate(L *lua.LState, proto *lua.FunctionProto, name string) (fn *lua.LFunction, err error) {
	defer catchRefusal(name, &err)
	interpreterOf(L).finishProto(proto)
	return L.NewFunctionFromProto(proto), nil
}

// refuse abandons the Parse or Compile in progress.
func refuse(line int, format string, args ...any) {
	panic(&SyntaxError{Line: max(line, 1), Message: fmt.Sprintf(format, args...)})
}

func catchRefusal(name string, err *error) {
	switch cause := recover().(type) {
	case nil:
	case *SyntaxError:
		cause.File = name
		*err = cause
	default:
		*err = &SyntaxError{File: name, Line: 1, Message: fmt.Sprint("internal error: ", cause)}
	}
}

func explainParseError(err error, source []byte, name string) *SyntaxError {
	explained := &SyntaxError{File: name, Line: 1, Message: err.Error()}
	var cause *parse.Error
	if !errors.As(err, &cause) {
		return explained
	}
	message := strings.Replace(cause.Message, "parse error", "syntax error", 1)
	if cause.Pos.Line == parse.EOF {
		explained.Line = lineAt(source, len(bytes.TrimRight(source, spaces)))
		explained.Message = message + " at the end of the input (something is unfinished, or an 'end' is missing)"
		explained.Incomplete = true
		return explained
	}
	explained.Line = max(cause.Pos.Line, 1)
	explained.Message = fmt.Sprintf("%s near '%.40s'", message, restoreName(cause.Token))
	return explained
}

func explainCompileError(err error, name string) *SyntaxError {
	explained := &SyntaxError{File: name, Line: 1, Message: err.Error()}
	var cause *lua.CompileError
	if errors.As(err, &cause) {
		explained.Line, explained.Message = max(cause.Line, 1), cause.Message
		if strings.HasPrefix(cause.Message, "register overflow") {
			explained.Message = "function has too many local variables, or an expression that is too complex"
		}
	}
	return explained
}
