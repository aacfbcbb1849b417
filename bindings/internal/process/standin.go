package process

import (
	"fmt"
	"io"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
)

// What follows runs in place of a command that a test stands in for.

func standIn(c engine.Call, words []string) engine.Answer {
	return c.StandIn(engine.Errand{Command: words})
}

func runStandIn(c engine.Call, answer engine.Answer, options engine.Table) bind.Results {
	status, output := answer(options.Text("input"))
	if options.Flag("capture") {
		return engine.Return(bind.Number(status), bind.String(output))
	}
	_, err := io.WriteString(commandOutput(c), output)
	c.Check(err)
	return engine.Return(bind.Number(status))
}

func streamStandIn(answer engine.Answer, take func(line)) (status int) {
	status, output := answer("")
	for text := range strings.Lines(output) {
		take(line{text: strings.TrimRight(text, "\r\n")})
	}
	return status
}

// batchStandIn ends before the script goes on, so that a test never has to wait. It asks anew for each run but the first.
func batchStandIn(c engine.Call, answer engine.Answer, words []string) func(text string) (failure string) {
	return func(text string) string {
		if answer == nil {
			answer = standIn(c, words)
		}
		status, _ := answer(text)
		answer = nil
		if status != 0 {
			return fmt.Sprint("exit status ", status)
		}
		return ""
	}
}
