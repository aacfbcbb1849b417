package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// terminal is ibtally on a real pseudo-terminal.
type terminal struct {
	t             *testing.T
	command       *exec.Cmd
	master, slave *os.File
	modes         unix.Termios
	output        chan string
	unread        string
}

func startTerminal(t *testing.T, stateDir string, args ...string) *terminal {
	master, slave, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	s := &terminal{t: t, master: master, slave: slave, command: exec.Command(binary(), args...), output: make(chan string, 1024)}
	s.resize(80, 24)
	s.modes = s.currentModes()
	s.command.Env = append(os.Environ(), "TERM=xterm", "IBTALLY_FABRIC=demo", "XDG_STATE_HOME="+stateDir)
	s.command.Stdin, s.command.Stdout, s.command.Stderr = slave, slave, slave
	s.command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := s.command.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		for buffer := make([]byte, 1<<16); ; {
			n, err := master.Read(buffer)
			if s.output <- string(buffer[:max(n, 0)]); err != nil {
				return
			}
		}
	}()
	t.Cleanup(func() { _ = s.command.Process.Kill(); slave.Close(); master.Close() })
	return s
}

func (s *terminal) resize(columns, rows uint16) {
	if err := pty.Setsize(s.master, &pty.Winsize{Cols: columns, Rows: rows}); err != nil {
		s.t.Fatal(err)
	}
}

func (s *terminal) currentModes() unix.Termios {
	modes, err := unix.IoctlGetTermios(int(s.slave.Fd()), unix.TCGETS)
	if err != nil {
		s.t.Fatal(err)
	}
	return *modes
}

// exchange types some keys, and waits for each text in turn. It gives what came before the last.
func (s *terminal) exchange(keys string, texts ...string) (before string) {
	s.t.Helper()
	_, _ = s.master.WriteString(keys)
	for _, text := range texts {
		for !strings.Contains(s.unread, text) {
			select {
			case more := <-s.output:
				s.unread += more
			case <-time.After(30 * time.Second):
				s.t.Fatalf("no %q after %q in %q", text, keys, s.unread)
			}
		}
		before, s.unread, _ = strings.Cut(s.unread, text)
	}
	return before
}

func (s *terminal) ends(status int) {
	s.t.Helper()
	if _ = s.command.Wait(); s.command.ProcessState.ExitCode() != status || s.currentModes() != s.modes {
		s.t.Errorf("%v, want status %d; terminal modes %+v, and at first %+v", s.command.ProcessState, status, s.currentModes(), s.modes)
	}
}

const freshPrompt = "\x1b[Kibtally> "

func TestREPLOnATerminal(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	s := startTerminal(t, state)
	s.exchange("", freshPrompt)
	s.exchange("local s = pm\t.rea\t('spine02/3')\r", "\n", freshPrompt)
	s.exchange("s:stat\t(\"SymbolErrorC\t\")\r", "\nok\r\n", freshPrompt)
	s.exchange("s.PortUnicastX\t > 0\r", "\ntrue\r\n", freshPrompt)
	s.exchange("fabric.discover():find('edg\t').node.type\r", "switch\r\n", freshPrompt)
	s.exchange("for i = 1, 2 do -- twice\r", "... ")
	s.exchange("\tio.write(i * 21, ' ')\r", "\n", "... ")
	s.exchange("end\r", "21 42 ", freshPrompt)
	s.exchange("n = 0 print('run' .. 'ning') while true do n = n + 1 end\r", "running")
	s.exchange("\x03", "interrupted", freshPrompt)
	s.exchange("half a line", "line") // liner draws its prompt before it takes over Ctrl-C, and echoes after
	s.exchange("\x03", "\n", freshPrompt)
	s.exchange("type(n) .. s.kind\r", "numbertotal", freshPrompt)
	s.exchange("help(pma.sweep)\r", "Reads many ports at once", freshPrompt)
	s.exchange("print('a\\27[2Jb')\r", "\na [2Jb", freshPrompt)
	s.exchange("fabric.configure { m_key = '0x5ec' }\r", "\n", freshPrompt)
	s.exchange("\x04")
	s.ends(0)

	// The entry of three lines comes back whole, and the key not at all.
	s = startTerminal(t, state)
	s.exchange("", freshPrompt)
	s.exchange(strings.Repeat("\x1b[A", 5)+"\r", "21 42 ", freshPrompt)
	s.exchange("os.exit(5)\r")
	s.ends(5)
	if history, _ := os.ReadFile(filepath.Join(state, "ibtally/history")); strings.Contains(string(history), "5ec") {
		t.Errorf("the history holds a key:\n%s", history)
	}

	s = startTerminal(t, state)
	s.exchange("", freshPrompt)
	_ = s.command.Process.Signal(syscall.SIGTERM)
	s.ends(143)
}

func TestREPLFitsATerminal(t *testing.T) {
	t.Parallel()
	s := startTerminal(t, t.TempDir())
	s.exchange("", freshPrompt)
	expectScreen(t, s.exchange("?\r", "\n", freshPrompt), "Modules:", "Topics:", "headers")

	table := s.exchange("phy.sweep(fabric.discover():links { name = 'gpu00*' }, { se\t = { 'mod\t' } })\r", "ports read\r\n", freshPrompt)
	if !strings.Contains(table, "module_medium") || !strings.Contains(table, "No room for: ") || !strings.Contains(table, "tx_bias_high") {
		t.Errorf("some column is neither shown nor named:\n%s", table)
	}
	if rowsOf(table) > strings.Count(table, "\n")+1 {
		t.Errorf("some line is too wide:\n%s", table)
	}
	s.exchange("\x04")
	s.ends(0)
}

func TestTopOnATerminal(t *testing.T) {
	t.Parallel()
	s := startTerminal(t, t.TempDir(), "top", "--every", "100ms")
	s.exchange("", "260 ports, by use", "TREND", "█")
	s.exchange("w", "by waits")
	s.exchange("/gpu07\r", "20 ports, by waits")
	s.resize(100, 8)
	s.exchange("", "PORT"+strings.Repeat(" ", 24)+"TO")
	if screen := s.exchange("", "\x1b[H"); strings.Count(screen, "\n") != 5 {
		t.Errorf("8 rows leave room for 5 ports:\n%s", screen)
	}
	s.exchange("q", "\x1b[?1049l")
	s.ends(3) // the demo's older switch has stuck waits

	s = startTerminal(t, t.TempDir(), "top")
	s.exchange("", "TREND")
	s.exchange("\x03", "\x1b[?1049l")
	s.ends(130)
}

// rowsOf counts the rows that output takes on a terminal of 80 columns.
func rowsOf(screen string) (rows int) {
	codes := regexp.MustCompile(`.*\r\x1b\[K|\x1b\[\d+m|\r`)
	for line := range strings.Lines(codes.ReplaceAllString(screen, "")) {
		rows += max((utf8.RuneCountInString(strings.TrimSuffix(line, "\n"))+79)/80, 1)
	}
	return rows
}

func expectScreen(t *testing.T, screen string, texts ...string) {
	t.Helper()
	if rows := rowsOf(screen); rows > 23 {
		t.Errorf("%d rows leave no room for a prompt:\n%s", rows, screen)
	}
	expect(t, outcome{stdout: screen}, 0, texts...)
}

func TestHostcheckTellsAPersonThatItHasOnlyRecorded(t *testing.T) {
	t.Parallel()
	s := startTerminal(t, t.TempDir(), "hostcheck", "--state", filepath.Join(t.TempDir(), "state.json"))
	s.exchange("", "The counters were only recorded")
}

func TestHealthFitsATerminal(t *testing.T) {
	t.Parallel()
	s := startTerminal(t, t.TempDir(), "--virtual-time", "health")
	expectScreen(t, s.exchange("", "clears just the stuck counters"), "\x1b[31mcritical bad-cable", "blind-spot")
	s.ends(1)
}

func TestATerminalGetsTheWorstAndACountOfTheRest(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir+"/many.lua", `
		sim.fat_tree { leaves = 6, hosts = 8 }
		for host = 2, 16 do sim.flap { port = ("gpu%03d"):format(host) } end
		for host = 17, 46 do sim.degrade { port = ("gpu%03d"):format(host), rate = "4xEDR" } end
		sim.set_counters { port = "leaf01/1", counters = { PortXmitWait = "0xffffffffffffffff" } }`)
	s := startTerminal(t, dir, "--fabric", dir+"/many.lua", "--virtual-time", "health")
	screen := s.exchange("", "clears just the stuck counters")
	expectScreen(t, screen, "45 findings", "> Reseat", "link-flap, 30 slow-link. --all", "not checked: leaf01/1")
	s.ends(1)
}
