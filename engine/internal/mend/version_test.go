package mend

import (
	"os/exec"
	"strings"
	"testing"
)

// This package rewrites gopher-lua's syntax trees and bytecode, and relies on their details.
func TestGopherLuaIsTheVersionThatIsMended(t *testing.T) {
	const mended = "v1.1.2"
	output, err := exec.Command("go", "list", "-m", "-f", "{{.Version}}{{.Replace}}", "github.com/yuin/gopher-lua").Output()
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.TrimSuffix(strings.TrimSpace(string(output)), "<nil>"); got != mended {
		t.Errorf("gopher-lua is %s, not %s: check each fix against it, run `make test-peers`, and then change this test", got, mended)
	}
}
