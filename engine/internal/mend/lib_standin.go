package mend

import (
	"context"
	"io"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// Answer stands in for a shell command.
type Answer func(input string) (status int, output string)

// standIn gives what answers in place of the command in argument 1, or nil.
func (in *interpreter) standIn(L *lua.LState) Answer {
	if in.StandIn == nil {
		return nil
	}
	return in.StandIn(L, checkString(L, 1))
}

func (in *interpreter) executeStandIn(L *lua.LState, answer Answer) int {
	const statusShift = 8
	raiseIfFailed(L, in.flush())
	status, output := answer("")
	_, err := io.WriteString(in.ChildStdout, output)
	raiseIfFailed(L, err)
	return push(L, lua.LNumber(status<<statusShift))
}

// pipeToStandIn is io.popen's file. What is written to it reaches the stand-in when it is closed.
func (in *interpreter) pipeToStandIn(mode string, answer Answer) *file {
	if mode == "r" {
		_, output := answer("")
		return &file{source: strings.NewReader(output), release: func(context.Context) error { return nil }}
	}
	var input strings.Builder
	return &file{writer: &input, release: func(context.Context) error {
		_, output := answer(input.String())
		_, err := io.WriteString(in.ChildStdout, output)
		return err
	}}
}
