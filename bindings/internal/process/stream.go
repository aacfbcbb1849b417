package process

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

const (
	longestLine = 1 << 20
	// graceToEnd lets a command such as srun end its remote work before it is killed.
	graceToEnd = 5 * time.Second
)

var streamFunc = engine.Func{
	Name: "stream",
	Summary: "Runs a command, and gives each line that it prints to a function. A line is cut at 1 MiB. " +
		"The command and all that it has started end with the script.",
	Params: bind.Params{
		engine.P("command", "string[]", ""),
		engine.P("take", "function", "gets the line, and true if it is from standard error; it returns true for progress"),
		engine.P("options?", "table", "", engine.P("timeout?", "number|string", "end the command after this long without progress")),
	},
	Results: bind.Params{engine.P("status", "integer", "as from `run`")},
	Trusted: true,
	Example: `process.stream({ "uname", "-a" }, print)`,
	Run:     stream,
}

type line struct {
	text    string
	isError bool
}

// sendLines reads up to the end of a stream.
func sendLines(from io.Reader, isError bool, to chan<- line) {
	reader := bufio.NewReaderSize(from, longestLine)
	for wasCut := false; ; {
		text, isCut, err := reader.ReadLine()
		if err != nil {
			return
		}
		if !wasCut {
			to <- line{string(text), isError}
		}
		wasCut = isCut
	}
}

// startPiped starts a command in a process group of its own. The channel is closed when it has ended.
func startPiped(ctx context.Context, words []string) (*exec.Cmd, <-chan line, error) {
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	command.WaitDelay = graceToEnd
	output, outputEnd := io.Pipe()
	diagnostics, diagnosticsEnd := io.Pipe()
	command.Stdout, command.Stderr = outputEnd, diagnosticsEnd
	if err := command.Start(); err != nil {
		return nil, nil, err
	}

	lines := make(chan line, 16)
	var readers sync.WaitGroup
	readers.Go(func() { sendLines(output, false, lines) })
	readers.Go(func() { sendLines(diagnostics, true, lines) })
	go func() {
		_ = command.Wait() // ProcessState says all
		// clush, for one, leaves the children of a shell that it has timed out. The group may well be empty.
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		outputEnd.Close()
		diagnosticsEnd.Close()
		readers.Wait()
		close(lines)
	}()
	return command, lines, nil
}

func stream(c engine.Call) bind.Results {
	words, take := engine.Strings(c.Arg(1)), c.Arg(2)
	if len(words) == 0 {
		c.Raise("the command is empty")
	}
	if answer := standIn(c, words); answer != nil {
		return streamStandIn(c, answer, take)
	}
	const never = 1000 * time.Hour
	timeout := cmp.Or(bind.Duration(c, c.Options(3).Get("timeout")), never)
	ctx, stop := context.WithCancel(c.Context())
	defer stop()
	command, lines, err := startPiped(ctx, words)
	if err != nil {
		c.Warn("cannot run " + words[0] + ": " + cmp.Or(errors.Unwrap(err), err).Error())
		return engine.Return(bind.Number(startStatus(err)))
	}
	// However the script ends, the command must have ended first.
	defer func() {
		stop()
		for range lines {
			continue
		}
	}()

	timer := time.AfterFunc(timeout, stop)
	defer timer.Stop()
	for next := range lines {
		c.Check(c.Context().Err())
		if ctx.Err() == nil && tell(c, take, next) {
			timer.Reset(timeout)
		}
	}
	c.Check(c.Context().Err())
	if ctx.Err() != nil {
		return engine.Return(bind.Number(statusTimedOut))
	}
	return engine.Return(bind.Number(exitStatus(command.ProcessState)))
}

// tell gives a line to the script, which says whether it is progress.
func tell(c engine.Call, take lua.LValue, next line) bool {
	c.L.Push(take)
	c.L.Push(bind.String(next.text))
	c.L.Push(lua.LBool(next.isError))
	c.L.Call(2, 1)
	defer c.L.Pop(1)
	return c.L.Get(-1) == lua.LTrue
}
