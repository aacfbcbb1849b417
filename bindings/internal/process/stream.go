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

var streamAllFunc = engine.Func{
	Name:    "stream_all",
	Summary: "Runs several commands side by side, each as `stream` does.",
	Params: bind.Params{
		engine.P("commands", "string[][]", ""),
		engine.P("take", "function", "gets the line, true if it is from standard error, and the command's place in the list; "+
			"it returns true for progress"),
		engine.P("options?", "table", "", engine.P("timeout?", "number|string", "end a command after this long without progress of its own")),
	},
	Results: bind.Params{engine.P("statuses", "integer[]", "in the order of the commands")},
	Trusted: true,
	Example: `process.stream_all({ { "uname", "-a" }, { "uname", "-m" } }, print)`,
	Run:     streamAll,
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
	statuses := runStreams(c, []lua.LValue{c.Arg(1)}, func(_ int, next line) bool {
		return tell(c, bind.String(next.text), lua.LBool(next.isError))
	})
	return engine.Return(bind.Number(statuses[0]))
}

func streamAll(c engine.Call) bind.Results {
	statuses := runStreams(c, engine.Items(c.Arg(1)), func(index int, next line) bool {
		return tell(c, bind.String(next.text), lua.LBool(next.isError), bind.Number(index+1))
	})
	list := c.L.NewTable()
	for _, status := range statuses {
		list.Append(bind.Number(status))
	}
	return engine.Return(list)
}

// tell gives a line to the script, which says whether it is progress.
func tell(c engine.Call, arguments ...lua.LValue) bool {
	c.L.Push(c.Arg(2))
	for _, argument := range arguments {
		c.L.Push(argument)
	}
	c.L.Call(len(arguments), 1)
	defer c.L.Pop(1)
	return c.L.Get(-1) == lua.LTrue
}

// delivery is a line on its way to the script.
type delivery struct {
	line
	index int         // of its command
	timer *time.Timer // ends that command
}

// runStreams runs commands side by side, and gives their statuses. It calls take on the script's own goroutine.
func runStreams(c engine.Call, commands []lua.LValue, take func(index int, next line) (isProgress bool)) []int {
	const never = 1000 * time.Hour
	timeout := cmp.Or(bind.Duration(c, c.Options(3).Get("timeout")), never)
	statuses := make([]int, len(commands))
	deliveries := make(chan delivery, 16)
	all, stopAll := context.WithCancel(c.Context())
	var running sync.WaitGroup
	// However the script ends, the commands must have ended first.
	defer running.Wait()
	defer stopAll()

	for index, value := range commands {
		words := engine.Strings(value)
		if len(words) == 0 {
			c.Raise("the command is empty")
		}
		if answer := standIn(c, words); answer != nil {
			statuses[index] = streamStandIn(answer, func(next line) { take(index, next) })
			continue
		}
		ctx, stop := context.WithCancel(all)
		command, lines, err := startPiped(ctx, words)
		if err != nil {
			stop()
			c.Warn("cannot run " + words[0] + ": " + cmp.Or(errors.Unwrap(err), err).Error())
			statuses[index] = startStatus(err)
			continue
		}
		running.Go(func() {
			timer := time.AfterFunc(timeout, stop)
			defer timer.Stop()
			for next := range lines {
				if ctx.Err() != nil {
					continue // what it says as it is ended is no answer
				}
				select {
				case deliveries <- delivery{next, index, timer}:
				case <-ctx.Done():
				}
			}
			statuses[index] = exitStatus(command.ProcessState)
			if ctx.Err() != nil {
				statuses[index] = statusTimedOut
			}
		})
	}

	go func() {
		running.Wait()
		close(deliveries)
	}()
	for next := range deliveries {
		c.Check(c.Context().Err())
		// A timer that has been stopped, or has fired, stays so.
		if take(next.index, next.line) && next.timer.Stop() {
			next.timer.Reset(timeout)
		}
	}
	c.Check(c.Context().Err())
	return statuses
}
