package term

import (
	"os"
	"time"

	"github.com/ibtally/ibtally/engine"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// dimensions are the size of a terminal.
type dimensions struct{ columns, rows int }

// measure takes a terminal that does not know its size to be 80 by 24.
func measure(terminal *os.File) dimensions {
	columns, rows, _ := term.GetSize(int(terminal.Fd()))
	if columns <= 0 {
		columns = 80
	}
	if rows <= 0 {
		rows = 24
	}
	return dimensions{columns, rows}
}

// clearModes switches terminal modes off until restore is called, or the script ends. Ctrl-C keeps working.
// Once the modes are back, it calls restored.
func clearModes(c engine.Call, in *os.File, modes uint32, restored func()) (restore func()) {
	fd := int(in.Fd())
	before, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	c.Check(err)

	changed := *before
	changed.Lflag &^= modes
	changed.Cc[unix.VSUSP] = 0 // a suspended script would leave the shell in this mode
	if modes&unix.ICANON != 0 {
		// A read ends as soon as there is one byte.
		changed.Cc[unix.VMIN] = 1
		changed.Cc[unix.VTIME] = 0
	}
	c.Check(unix.IoctlSetTermios(fd, unix.TCSETS, &changed))

	done := false
	restore = func() {
		if done {
			return
		}
		_ = unix.IoctlSetTermios(fd, unix.TCSETS, before) // the terminal may be gone
		done = true
		restored()
	}
	c.OnClose(restore)
	return restore
}

// longestPoll keeps each wait short, so that a stop request or a resize is noticed soon.
const longestPoll = 50 * time.Millisecond

// pollInput waits a moment, and reports whether there is input. It stops the script if that has been asked for.
func pollInput(c engine.Call, in *os.File, wait time.Duration) bool {
	c.Check(c.Context().Err())
	wait = min(max(wait, 0), longestPoll)
	watched := []unix.PollFd{{Fd: int32(in.Fd()), Events: unix.POLLIN}}
	ready, _ := unix.Poll(watched, int(wait.Milliseconds())) // the caller tries again after an interruption
	return ready > 0
}

// awaitInput waits until there is input, or the script has to stop.
func awaitInput(c engine.Call, in *os.File) {
	for {
		if pollInput(c, in, longestPoll) {
			return
		}
	}
}
