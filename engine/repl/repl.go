// Package repl reads Lua a line at a time, from a terminal or a pipe, and hands it to an interpreter.
package repl

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/ibtally/ibtally/engine"
	"github.com/peterh/liner"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// errCancelled is Ctrl-C at the prompt.
var errCancelled = liner.ErrPromptAborted

// lines is a source of input.
type lines interface {
	read(continued bool) (string, error)
	remember(entry string)
}

type pipe struct{ *bufio.Reader }

func (p pipe) read(bool) (string, error) {
	line, err := p.ReadString('\n')
	if line != "" {
		err = nil
	}
	return strings.TrimRight(line, "\r\n"), err
}

func (pipe) remember(string) {}

// Run works until the input ends. From a terminal it gives status 0, and from a pipe the status that a script would.
// HistoryFile may be "".
func Run(ctx context.Context, it *engine.Interpreter, historyFile string) int {
	streams := it.Settings()
	if !engine.IsTerminal(streams.Stdin) || !engine.IsTerminal(streams.Stdout) {
		return loop(ctx, it, pipe{bufio.NewReader(streams.Stdin)}, false)
	}
	fd := int(os.Stdin.Fd())
	cooked, err := term.GetState(fd)
	if err != nil {
		it.Warn("cannot use the terminal: " + err.Error())
		return engine.StatusWrong
	}
	t := &terminal{fd: fd, cooked: cooked, line: liner.NewLiner(), history: history{path: historyFile}}
	t.raw, _ = term.GetState(fd) // it worked a moment ago
	defer t.restore(ctx)
	t.set(cooked)
	t.line.SetCtrlCAborts(true)
	t.line.SetTabCompletionStyle(liner.TabPrints)
	t.line.SetWordCompleter(func(line string, at int) (head string, words []string, tail string) {
		before, after := string([]rune(line)[:at]), string([]rune(line)[at:])
		if strings.TrimSpace(before) == "" {
			return before, []string{"  "}, after // a pasted tab is indentation
		}
		head, words = it.Complete(before)
		return head, words, after
	})
	for _, entry := range t.history.load() {
		t.line.AppendHistory(entry)
	}
	fmt.Fprintln(streams.Stdout, `Lua 5.1. Try health, fabric.discover(), or ? for help. Ctrl-D leaves.`)
	return loop(ctx, it, t, true)
}

type terminal struct {
	fd          int
	cooked, raw *term.State
	line        *liner.State
	history     history
}

func (t *terminal) set(state *term.State) { _ = term.Restore(t.fd, state) } // the terminal may be gone

// restore gives the terminal back. A prompt that a signal cut short may still be starting, and would change the modes
// afterwards; its last change is to turn off ISIG.
func (t *terminal) restore(ctx context.Context) {
	for deadline := time.Now().Add(250 * time.Millisecond); ctx.Err() != nil && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if modes, err := unix.IoctlGetTermios(t.fd, unix.TCGETS); err != nil || modes.Lflag&unix.ISIG == 0 {
			break
		}
	}
	t.set(t.cooked)
}

func (t *terminal) read(continued bool) (string, error) {
	// Liner would draw its prompt over output that lacks a final newline. A line's worth of spaces wraps only then.
	if width, _, err := term.GetSize(t.fd); err == nil && width > 0 && os.Getenv("TERM") != "dumb" {
		fmt.Print(strings.Repeat(" ", width) + "\r\x1b[K")
	}
	t.set(t.raw)
	defer t.set(t.cooked)
	if continued {
		return t.line.Prompt("     ... ")
	}
	return t.line.Prompt("ibtally> ")
}

func (t *terminal) remember(entry string) {
	if line, ok := oneLine(entry); ok {
		t.line.AppendHistory(line)
		t.history.add(line)
	}
}

// readEntry reads lines until they make a whole entry, or the context ends.
func readEntry(ctx context.Context, input lines) (entry string, err error) {
	type outcome struct {
		line string
		err  error
	}
	for continued := false; ; continued = true {
		done := make(chan outcome, 1)
		go func() {
			line, err := input.read(continued)
			done <- outcome{line, err}
		}()
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case got := <-done:
			if continued && errors.Is(got.err, io.EOF) {
				return entry, nil // evaluating it says what is missing
			}
			if entry += got.line + "\n"; got.err != nil || !engine.Incomplete(entry) {
				return entry, got.err
			}
		}
	}
}

func loop(ctx context.Context, it *engine.Interpreter, input lines, interactive bool) (status int) {
	for {
		entry, err := readEntry(ctx, input)
		if signal, ok := errors.AsType[engine.Interrupt](err); ok {
			return 128 + int(signal)
		} else if errors.Is(err, errCancelled) || err == nil && strings.TrimSpace(entry) == "" {
			continue
		} else if word := strings.TrimSpace(entry); err != nil || word == "exit" || word == "quit" {
			if interactive && err != nil {
				fmt.Println()
			}
			return status
		}
		input.remember(entry)
		entry = asLua(it, entry)
		line, stop := context.WithCancelCause(ctx)
		restore := engine.Intercept(ctx, func(s syscall.Signal) bool {
			if interactive && s == syscall.SIGINT {
				stop(errors.New("interrupted"))
			}
			return interactive && s == syscall.SIGINT
		})
		result, exited := it.Eval(line, entry)
		restore()
		stop(nil)
		if exited {
			return result
		} else if !interactive && status != engine.StatusWrong {
			status = result
		}
	}
}
