package main

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestAStalledPipeDoesNotHoldTheProcess(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"--fabric PIPE health", "PIPE", "check PIPE", "--fabric demo diff PIPE"} {
		for _, c := range []struct {
			signal syscall.Signal
			option string
			status int
		}{{syscall.SIGINT, "", 130}, {syscall.SIGTERM, "", 143}, {0, " --max-time 300ms", 2}} {
			t.Run(line+c.option, func(t *testing.T) {
				t.Parallel()
				pipe := t.TempDir() + "/pipe"
				if err := syscall.Mkfifo(pipe, 0o600); err != nil {
					t.Fatal(err)
				}
				command := exec.Command(binary(), strings.Fields(strings.Replace(line, "PIPE", pipe, 1)+c.option)...)
				if err := command.Start(); err != nil {
					t.Fatal(err)
				}
				if c.signal != 0 {
					// This returns once ibtally has opened the other end.
					writer, err := os.OpenFile(pipe, os.O_WRONLY, 0)
					if err != nil {
						t.Fatal(err)
					}
					defer writer.Close()
					_ = command.Process.Signal(c.signal)
				}
				_ = command.Wait()
				if status := command.ProcessState.ExitCode(); status != c.status {
					t.Errorf("status %d, want %d", status, c.status)
				}
			})
		}
	}
}
