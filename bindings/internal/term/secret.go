package term

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"golang.org/x/sys/unix"
)

// longestSecret is in bytes.
const longestSecret = 1024

func askSecret(c engine.Call) bind.Results {
	streams := c.Settings()
	in, _ := streams.Stdin.(*os.File)
	if engine.IsTerminal(in) {
		// Enter is not echoed either, so the prompt's line has to be ended for it.
		endLine := func() { fmt.Fprintln(streams.Stderr) }
		restore := clearModes(c, in, unix.ECHO, endLine)
		defer restore()
		fmt.Fprint(streams.Stderr, record.Printable(c.Text(1), false))
	}
	line := readLine(c, streams.Stdin)
	return engine.Return(bind.String(strings.TrimSpace(line)))
}

// readLine reads a byte at a time, so that what follows the line is left for the script.
func readLine(c engine.Call, in io.Reader) string {
	file, isFile := in.(*os.File)
	var line []byte
	next := make([]byte, 1)
	for len(line) < longestSecret {
		if isFile {
			awaitInput(c, file)
		}
		n, _ := in.Read(next) // a failure ends the line, as the end of the input does
		if n == 0 || next[0] == '\n' {
			break
		}
		line = append(line, next[0])
	}
	return string(line)
}
