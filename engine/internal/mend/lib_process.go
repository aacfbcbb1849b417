package mend

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	lua "github.com/yuin/gopher-lua"
)

func contextOf(L *lua.LState) context.Context {
	if ctx := L.Context(); ctx != nil {
		return ctx
	}
	return context.Background()
}

func (in *interpreter) flush() error {
	if in.Flush == nil {
		return nil
	}
	return in.Flush()
}

// shellCommand prepares argument 1 to run until it ends or ctx is done.
func (in *interpreter) shellCommand(ctx context.Context, L *lua.LState) *exec.Cmd {
	command := exec.CommandContext(ctx, "/bin/sh", "-c", checkString(L, 1))
	raiseIfFailed(L, in.flush())
	command.Stdout, command.Stderr = in.ChildStdout, os.Stderr
	// Anything but a file would need a goroutine racing with the script for it.
	if file, ok := in.Stdin.(*os.File); ok {
		command.Stdin = file
	}
	if file, ok := in.Stderr.(*os.File); ok {
		command.Stderr = file
	}
	command.Cancel = func() error { return killTree(command.Process.Pid) }
	command.WaitDelay = time.Second // a background grandchild may hold a pipe open
	return command
}

// killTree kills a child and, on Linux, its descendants. A process group would
// be simpler, but would cut the child off from the terminal.
func killTree(pid int) error {
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		return err
	}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			if childID, err := strconv.Atoi(child); err == nil {
				_ = killTree(childID) // it may have ended already
			}
		}
	}
	return syscall.Kill(pid, syscall.SIGKILL)
}

// execute returns the raw wait status, as Lua 5.1 does: 256 times the exit status.
func (in *interpreter) execute(L *lua.LState) int {
	if L.Get(1) == lua.LNil {
		return pushNumber(L, 1)
	}
	if answer := in.standIn(L); answer != nil {
		return in.executeStandIn(L, answer)
	}
	command := in.shellCommand(contextOf(L), L)
	_ = command.Run() // the status says how it went
	checkStopped(L)
	if command.ProcessState == nil {
		return pushNumber(L, -1)
	}
	return push(L, lua.LNumber(command.ProcessState.Sys().(syscall.WaitStatus)))
}

func (f *files) popen(L *lua.LState) int {
	mode, started := optionalString(L, 2, "r"), false
	if mode != "r" && mode != "w" {
		return pushOutcome(L, syscall.EINVAL, checkString(L, 1))
	}
	if answer := f.standIn(L); answer != nil {
		return push(L, f.handle(f.pipeToStandIn(mode, answer)))
	}
	lifetime, cancel := context.WithCancel(contextOf(L))
	defer func() {
		if !started {
			cancel()
		}
	}()
	command := f.shellCommand(lifetime, L)
	ours, theirs, err := os.Pipe()
	if err != nil {
		return pushOutcome(L, err, "")
	}
	if mode == "r" {
		command.Stdout = theirs
	} else {
		ours, theirs = theirs, ours
		command.Stdin = theirs
	}
	defer theirs.Close()
	if err := command.Start(); err != nil {
		ours.Close()
		return pushOutcome(L, err, checkString(L, 1))
	}
	started = true
	// Waiting at once reaps a child whose handle the script never closes.
	ended := make(chan struct{})
	go func() {
		_ = command.Wait() // Lua 5.1 does not report the status
		cancel()
		close(ended)
	}()
	pipe := &file{source: ours, writer: ours, mayBlock: true}
	pipe.abandon = func() { cancel(); <-ended }
	pipe.release = func(ctx context.Context) error {
		err := ours.Close()
		select {
		case <-ended:
		case <-ctx.Done():
			pipe.abandon()
		}
		return err
	}
	return push(L, f.handle(pipe))
}

// stoppableReader reads in the background, so that a stopped script need not
// wait for input. What arrives late goes to the next Read.
type stoppableReader struct {
	source  io.Reader
	done    <-chan struct{}
	pending chan readResult
	arrived readResult
}

type readResult struct {
	data []byte
	err  error
}

func (r *stoppableReader) Read(buffer []byte) (int, error) {
	if len(r.arrived.data) == 0 && r.arrived.err == nil {
		if r.pending == nil {
			r.pending = make(chan readResult, 1)
			go func(data []byte, result chan<- readResult) {
				n, err := r.source.Read(data)
				result <- readResult{data[:n], err}
			}(make([]byte, len(buffer)), r.pending)
		}
		select {
		case r.arrived = <-r.pending:
			r.pending = nil
		case <-r.done:
			return 0, context.Canceled
		}
	}
	n := copy(buffer, r.arrived.data)
	if r.arrived.data = r.arrived.data[n:]; n > 0 {
		return n, nil
	}
	err := r.arrived.err
	r.arrived.err = nil
	return 0, err
}
