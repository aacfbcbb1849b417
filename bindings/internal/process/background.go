package process

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

// batches are the commands that run beside the script, by name. They outlive a round of `serve`.
type batches map[string]*batch

// batch is one command, run for each of some inputs. Its results may be read once ended is closed.
type batch struct {
	ended   chan struct{}
	done    int
	failure string
}

type input struct{ id, text string }

func (all batches) funcs() []engine.Func {
	name := engine.P("name", "string", "of the batch")
	const example = `process.background("pager", { "cat" }, { { id = "1", input = "hello\n" } })` + "\n" + `print(process.collect("pager", 5))`
	return []engine.Func{{
		Name:    "background",
		Summary: "Runs a command once for each of some inputs, in order and until one fails, while the script goes on.",
		Params: bind.Params{name, engine.P("command", "string[]", ""),
			engine.P("inputs", "table[]", "each has an `id`, and the `input` for the command's standard input"),
			engine.P("options?", "table", "",
				engine.P("timeout?", "number|string", "for each run; 1m by default"),
				engine.P("progress?", "string", "a file that gets the `id` as soon as a run has succeeded"),
				engine.P("printed?", "string", "a file that gets the end of what a failed run printed; only its owner can read it"))},
		Trusted: true,
		Example: example,
		Run:     all.start,
	}, {
		Name:    "collect",
		Summary: "Says how a batch has ended. Its name is then free again.",
		Params:  bind.Params{name, engine.P("wait?", "number|string", "for this long at most, by the real clock")},
		Results: bind.Params{
			engine.P("done", "integer|nil", "how many runs succeeded; nil while it goes on, and 0 if there is no such batch"),
			engine.P("failure?", "string", "why the next did not"),
		},
		Trusted: true,
		Example: example,
		Run:     all.collect,
	}}
}

func (all batches) start(c engine.Call) bind.Results {
	name, words, options := c.Text(1), engine.Strings(c.Arg(2)), c.Options(4)
	if all[name] != nil || len(words) == 0 {
		c.Raise("the command is empty, or the batch %q has not been collected", name)
	}
	var inputs []input
	for _, item := range engine.Items(c.Arg(3)) {
		fields := engine.Table{LTable: item.(*lua.LTable)}
		inputs = append(inputs, input{c.ToString(fields.Get("id")), fields.Text("input")})
	}
	timeout, progress, printed := time.Minute, options.Text("progress"), options.Text("printed")
	c.Uses(progress, engine.Changing)
	c.Uses(printed, engine.Changing)
	if options.Has("timeout") {
		timeout = bind.Duration(c, options.Get("timeout"))
	}

	b := &batch{ended: make(chan struct{})}
	var answer engine.Answer
	if inputs != nil {
		answer = standIn(c, words)
	}
	all[name] = b
	if answer != nil {
		b.runAll(inputs, progress, batchStandIn(c, answer, words))
	} else {
		go b.runAll(inputs, progress, func(text string) string { return runQuietly(words, text, timeout, printed) })
	}
	return nil
}

func (b *batch) runAll(inputs []input, progress string, run func(text string) (failure string)) {
	defer close(b.ended)
	for _, one := range inputs {
		if b.failure = run(one.text); b.failure != "" {
			return
		}
		b.done++
		if progress != "" {
			// Without this note, a restart repeats the run, which is the lesser harm.
			_ = engine.WriteAtomic(progress, func(w io.Writer) error {
				_, err := fmt.Fprintln(w, one.id)
				return err
			})
		}
	}
}

// tail keeps the end of what a command prints, which is where its error is.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	const kept = 4 << 10
	*t = append(*t, data...)
	*t = (*t)[max(len(*t)-kept, 0):]
	return len(data), nil
}

// runQuietly gives "", or why the command failed. What it printed may hold a secret, so that goes only to a file.
func runQuietly(words []string, text string, timeout time.Duration, printedFile string) (failure string) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	var printed tail
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	inOwnGroup(command)
	command.Stdin, command.Stdout, command.Stderr, command.WaitDelay = strings.NewReader(text), &printed, &printed, time.Second
	err := command.Run()
	if command.ProcessState != nil && command.ProcessState.Success() {
		return ""
	}
	failure = err.Error()
	if ctx.Err() != nil {
		failure = fmt.Sprint("it had not ended after ", timeout)
	}
	if len(printed) > 0 && printedFile != "" && os.WriteFile(printedFile, printed, 0o600) == nil {
		failure += ", and what it printed is in " + printedFile
	}
	return failure
}

func (all batches) collect(c engine.Call) bind.Results {
	b := all[c.Text(1)]
	if b == nil {
		return engine.Return(bind.Number(0))
	}
	select {
	case <-b.ended:
	case <-time.After(bind.Duration(c, c.Arg(2))):
	case <-c.Context().Done():
	}
	select {
	case <-b.ended:
		delete(all, c.Text(1))
		return engine.Return(bind.Number(b.done), bind.Optional(b.failure))
	default:
		return engine.Return(lua.LNil)
	}
}
