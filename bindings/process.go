package bindings

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
	"golang.org/x/sys/unix"
)

func processModule() *engine.Module {
	return &engine.Module{
		Name: "process", Summary: "Runs commands, with no shell in between, so that a node's name can never become a command.",
		Funcs: []engine.Func{{
			Name: "run", Summary: "Runs a command on ibtally's own streams, and passes signals on to it.",
			Params: params{p("command", "string[]", "the program and its arguments"), p("options?", "table", "", p("capture?", "boolean", "give its standard output instead of showing it"))},
			Results: params{p("status", "integer", "as in the shell: 128 plus a signal's number, 127 if it is not found, 126 if it cannot be run"),
				p("output?", "string", "what was captured")},
			Trusted: true, Example: `print(process.run({ "uname", "-n" }, { capture = true }))`, Run: runCommand,
		}, {
			Name: "exit", Summary: "Ends the script with exactly this status. Unlike `os.exit(0)`, it overrides what findings and unchecked records call for.",
			Params: params{p("status", "integer", "0 to 255")}, Trusted: true, Example: `process.exit(process.run { "true" })`,
			Run: func(c call) results {
				if c.Number(1) < 0 || c.Number(1) > 255 {
					c.Raise("the status must be from 0 to 255")
				}
				c.Exit(int(c.Number(1)))
				return nil
			},
		}},
	}
}

// inForeground reports whether the terminal sends Ctrl-C to the command as well, so that passing it on would double it.
func inForeground() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	group, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && int32(group) == int32(unix.Getpgrp())
}

func runCommand(c call) results {
	words, streams := engine.Strings(c.Arg(1)), c.Settings()
	if len(words) == 0 {
		c.Raise("the command is empty")
	}
	c.Progress("")
	c.Pause(false)
	var captured bytes.Buffer
	command := exec.CommandContext(c.Context(), words[0], words[1:]...)
	command.Stdin, command.Stdout, command.Stderr, command.WaitDelay = streams.Stdin, streams.Stdout, streams.Stderr, time.Second
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	capture := c.Options(2).Flag("capture")
	if capture {
		command.Stdout = &captured
	} else if streams.Format != "text" && streams.Output == "" && !streams.ReportToStderr {
		command.Stdout = streams.Stderr
	}
	if err := command.Start(); err != nil {
		c.Warn("cannot run " + words[0] + ": " + errors.Unwrap(err).Error())
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
			return ret(num(127))
		}
		return ret(num(126))
	}
	if !capture {
		defer engine.Intercept(c.Context(), func(s syscall.Signal) bool {
			if typed := s == syscall.SIGINT || s == syscall.SIGQUIT; !typed || !inForeground() {
				_ = command.Process.Signal(s) // it may have ended already
			}
			return true
		}, syscall.SIGUSR1, syscall.SIGUSR2)()
	}
	_ = command.Wait() // the state below says all
	c.Check(c.Context().Err())
	status := command.ProcessState.ExitCode()
	if state := command.ProcessState.Sys().(syscall.WaitStatus); state.Signaled() {
		status = 128 + int(state.Signal())
	}
	if capture {
		return ret(num(status), lua.LString(captured.String()))
	}
	return ret(num(status))
}
