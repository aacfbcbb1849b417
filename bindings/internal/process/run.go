package process

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
	"golang.org/x/sys/unix"
)

// The statuses that a shell gives.
const (
	statusTimedOut  = 124
	statusCannotRun = 126
	statusNotFound  = 127
	statusSignalled = 128 // plus the signal's number
)

func run(c engine.Call) bind.Results {
	words := engine.Strings(c.Arg(1))
	if len(words) == 0 {
		c.Raise("the command is empty")
	}
	options := c.Options(2)
	capture := options.Flag("capture")

	// What the script has written so far comes before what the command writes.
	c.Progress("")
	c.Pause(false)
	if answer := standIn(c, words); answer != nil {
		return runStandIn(c, answer, options)
	}

	ctx, timeout := c.Context(), bind.Duration(c, options.Get("timeout"))
	if timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	command := newCommand(ctx, c, words)
	if timeout > 0 {
		inOwnGroup(command)
	}
	if options.Has("input") {
		command.Stdin = strings.NewReader(options.Text("input"))
	}
	if variables, given := options.Get("env").(*lua.LTable); given {
		command.Env = command.Environ()
		variables.ForEach(func(name, value lua.LValue) {
			command.Env = append(command.Env, c.ToString(name)+"="+c.ToString(value))
		})
	}
	var captured bytes.Buffer
	if capture {
		command.Stdout = &captured
	}
	// Signals are taken over first, since the command may send one as soon as it starts.
	started := make(chan struct{})
	if !capture && timeout == 0 {
		stopForwarding := forwardSignals(c, command, started)
		defer stopForwarding()
	}
	err := command.Start()
	close(started)
	if err != nil {
		cause := cmp.Or(errors.Unwrap(err), err) // the wrapper only repeats the program's name
		c.Warn("cannot run " + words[0] + ": " + cause.Error())
		return engine.Return(bind.Number(startStatus(err)))
	}
	_ = command.Wait() // ProcessState says all
	c.Check(c.Context().Err())

	status := bind.Number(exitStatus(command.ProcessState))
	if ctx.Err() != nil && !command.ProcessState.Success() {
		status = bind.Number(statusTimedOut)
	}
	if capture {
		return engine.Return(status, bind.String(captured.String()))
	}
	return engine.Return(status)
}

// newCommand prepares a command that uses the script's streams, and is asked to end when the script has to.
func newCommand(ctx context.Context, c engine.Call, words []string) *exec.Cmd {
	settings := c.Settings()
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = time.Second
	command.Stdin = settings.Stdin
	command.Stdout = commandOutput(c)
	command.Stderr = settings.Stderr
	return command
}

// commandOutput keeps a command's text from spoiling output that a program is going to parse.
func commandOutput(c engine.Call) io.Writer {
	settings := c.Settings()
	stdoutIsParsed := settings.Format != "text" && settings.Output == "" && !settings.ReportToStderr
	if stdoutIsParsed {
		return settings.Stderr
	}
	return settings.Stdout
}

// inOwnGroup puts a command into a process group of its own, so that its children end with it.
func inOwnGroup(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.Stdin = nil // it could not read the terminal from there
}

// startStatus gives the status of a command that could not be started.
func startStatus(err error) int {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
		return statusNotFound
	}
	return statusCannotRun
}

func exitStatus(state *os.ProcessState) int {
	wait := state.Sys().(syscall.WaitStatus)
	if wait.Signaled() {
		return statusSignalled + int(wait.Signal())
	}
	return state.ExitCode()
}

// forwardSignals sends ibtally's signals to the command instead, until stop is called.
func forwardSignals(c engine.Call, command *exec.Cmd, started <-chan struct{}) (stop func()) {
	forward := func(signal syscall.Signal) bool {
		<-started
		if command.Process == nil {
			return false
		}
		if !sentByTerminal(signal) {
			_ = command.Process.Signal(signal) // it may have ended already
		}
		return true
	}
	return engine.Intercept(c.Context(), forward, syscall.SIGUSR1, syscall.SIGUSR2)
}

// sentByTerminal reports whether the command got the signal as well, so that passing it on would double it.
func sentByTerminal(signal syscall.Signal) bool {
	typed := signal == syscall.SIGINT || signal == syscall.SIGQUIT
	return typed && inForeground()
}

func inForeground() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	group, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && int32(group) == int32(unix.Getpgrp())
}
