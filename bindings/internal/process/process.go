// Package process declares the Lua module that runs commands and sets the exit status.
package process

import (
	"os"
	"os/user"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
)

// Module declares process.
func Module() *engine.Module {
	return &engine.Module{
		Name:    "process",
		Summary: "Runs commands, with no shell in between, so that a node's name can never become a command.",
		Funcs: append([]engine.Func{{
			Name:    "run",
			Summary: "Runs a command on ibtally's own streams, and passes signals on to it.",
			Params: bind.Params{
				engine.P("command", "string[]", "the program and its arguments"),
				engine.P("options?", "table", "",
					engine.P("capture?", "boolean", "give its standard output instead of showing it"),
					engine.P("input?", "string", "its standard input"),
					engine.P("env?", "table", "variables to add to its environment, by name"),
					engine.P("timeout?", "number|string", "end it, and all that it has started, after this long")),
			},
			Results: bind.Params{
				engine.P("status", "integer",
					"as in the shell: 128 plus a signal's number, 127 if it is not found, 126 if it cannot be run, 124 after the timeout"),
				engine.P("output?", "string", "what was captured"),
			},
			Trusted: true,
			Example: `print(process.run({ "uname", "-n" }, { capture = true }))`,
			Run:     run,
		}, {
			Name:    "exit",
			Summary: "Ends the script with exactly this status. Unlike `os.exit(0)`, it can give 0 although there are findings or unchecked records.",
			Params:  bind.Params{engine.P("status", "integer", "0 to 255")},
			Trusted: true,
			Example: `process.exit(process.run { "true" })`,
			Run:     exit,
		}, {
			Name:    "self",
			Summary: "Says which process this is, so that a script can behave as the tool whose name it was run under.",
			Results: bind.Params{
				engine.P("name", "string", "ibtally, or the name of a link such as ibnetdiscover"),
				engine.P("id", "integer", "the process ID"),
				engine.P("user?", "string", "the name of its account"),
			},
			Example: `print(process.self())`,
			Run:     self,
		}}, append(batches{}.funcs(), streamFunc, streamAllFunc)...),
	}
}

func self(c engine.Call) bind.Results {
	var name string
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	return engine.Return(bind.String(c.Settings().Program), bind.Number(os.Getpid()), bind.Optional(name))
}

func exit(c engine.Call) bind.Results {
	status := c.Number(1)
	if status < 0 || status > 255 {
		c.Raise("the status must be from 0 to 255")
	}
	c.Exit(int(status))
	return nil
}
