//go:build peers

package main

import (
	"os"
	"os/exec"
	"testing"
)

func TestPeerPenlight(t *testing.T) {
	t.Parallel()
	const code = `require "pl"
		print(List { 3, 1, 2 }:sorted():join("-"), stringx.title("two words"), pretty.write({ a = { 1 } }, ""))
		print(tablex.size(Set { "a", "b", "a" }), utils.dir_separator, utils.string_lambda("|x| x + 1")(2))`
	want := finish(t, exec.Command(debianProgram(t, "lua5.1", "lua5.1"), "-e", code))
	if want.status != 0 {
		t.Fatalf("install Debian's lua-penlight: %s", want.stderr)
	}
	command := exec.Command(binary(), "-e", code)
	command.Env = append(os.Environ(), "IBTALLY_PATH=/usr/share/lua/5.1")
	if got := finish(t, command); got.stdout != want.stdout || got.status != 0 {
		t.Errorf("got %+v, and PUC Lua gives %q", got, want.stdout)
	}
}
