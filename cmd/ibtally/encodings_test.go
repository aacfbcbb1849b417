package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// inEachEncoding runs a test in a new folder, with a function that saves a file there as an editor on Windows would.
func inEachEncoding(t *testing.T, test func(t *testing.T, dir string, save func(name, text string))) {
	t.Parallel()
	for name, form := range map[string]encoding.Encoding{
		"UTF-8, marked":      unicode.UTF8BOM,
		"UTF-16":             unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16, big-endian": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			test(t, dir, func(name, text string) {
				encoded, err := form.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
				if err != nil {
					t.Fatal(err)
				}
				write(t, dir+"/"+name, encoded)
			})
		})
	}
}

func runOnDemo(t *testing.T, dir string, args ...string) outcome {
	t.Helper()
	return finish(t, onDemo(dir, binary(), args...))
}

func TestAcknowledgementsInAnyEncodingAreReadAndRewrittenWhole(t *testing.T) {
	const sites = "# Zoë's list\n" + `{"address": "leaf01/3", "until": "2999-01-01T00:00:00Z", "note": "“ordered”"}` + "\n"
	inEachEncoding(t, func(t *testing.T, dir string, save func(name, text string)) {
		save("acks", sites)
		expect(t, runOnDemo(t, dir, "-e", `print(acks.list()[1].note)`), 0, "“ordered”")

		expect(t, runOnDemo(t, dir, "-e", `acks.add { address = "gpu002", ["until"] = "2999-01-01T00:00:00Z" }`), 0)
		want := sites + `{"address":"gpu002","until":"2999-01-01T00:00:00Z"}` + "\n"
		if got := read(t, dir+"/acks"); got != want {
			t.Errorf("the file holds %q, want %q", got, want)
		}
	})
}

func TestStoredFilesInAnyEncodingAreRead(t *testing.T) {
	inEachEncoding(t, func(t *testing.T, dir string, save func(name, text string)) {
		save("state", `{"format":"ibtally-state","version":1,"data":{"by":"Zoë"}}`+"\n")
		expect(t, runOnDemo(t, dir, "-e", `print(state.load("state").by)`), 0, "Zoë")

		save("journal", `{"format":"ibtally-journal","version":1}`+"\n"+`{"by":"Zoë"}`+"\n")
		expect(t, runOnDemo(t, dir, "-e", `print(journal.read("journal")[1].by)`), 0, "Zoë")

		save("json", `{"by":"Zoë"}`)
		expect(t, runOnDemo(t, dir, "-e", `print(json.decode(io.open("json"):read("*a")).by)`), 0, "Zoë")

		expect(t, runOnDemo(t, dir, "-e", `history.save("packed", pma.sweep { fabric.locate("gpu001") }, { swept_only = true })`), 0)
		save("unpacked", unpack(t, read(t, dir+"/packed")))
		expect(t, runOnDemo(t, dir, "--fabric", "unpacked", "perfquery", "gpu001"), 0, "PortRcvErrors")
	})
}

func TestLuaInAnyEncodingIsReadAlike(t *testing.T) {
	inEachEncoding(t, func(t *testing.T, dir string, save func(name, text string)) {
		save("library.lua", "return 'Zoë'\n")
		save("script.lua", "#!/usr/bin/env ibtally\nprint(require 'library', dofile 'library.lua')\n")
		expect(t, runOnDemo(t, dir, "./script.lua"), 0, "Zoë\tZoë")

		save("idle.lua", "local function main() end\n")
		expect(t, runOnDemo(t, dir, "./idle.lua"), 2, "main is local")
	})
}

func TestUTF16WithNoMarkIsNeverMisread(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	save := func(name, text string) { write(t, dir+"/"+name, strings.Join(strings.Split(text, ""), "\x00")+"\x00") }

	save("health.conf", "congestion.severity = major\n")
	expect(t, runOnDemo(t, dir, "health", "--threshold-file", "health.conf"), 2, "in UTF-8")
	save("script.lua", "print(1)\n")
	expect(t, runOnDemo(t, dir, "./script.lua"), 2, "script.lua")
	save("acks", `{"address": "leaf01/3", "until": "2999-01-01T00:00:00Z"}`)
	expect(t, runOnDemo(t, dir, "ack", "--list"), 0, "acks:1: skipped")
}

func unpack(t *testing.T, packed string) string {
	zip, err := gzip.NewReader(strings.NewReader(packed))
	var text bytes.Buffer
	if err == nil {
		_, err = io.Copy(&text, zip)
	}
	if err != nil {
		t.Fatal(err)
	}
	return text.String()
}
