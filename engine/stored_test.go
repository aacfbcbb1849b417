package engine

import (
	"strings"
	"testing"
)

func TestFormatsAreToldApart(t *testing.T) {
	const ack = `"address": "leaf01/3", "until": "2030-01-01T00:00:00Z"`
	for content, want := range map[string]FileFormat{
		`{"format":"ibtally-state","version":1,"data":{}}`:         StateFormat,
		"{\n  \"data\": {},\n  \"format\": \"ibtally-state\"\n}\n": StateFormat,
		`{"format":"ibtally-state","version":1,"da`:                StateFormat,
		`{"format":"ibtally-journal","version":9}` + "\n{}\n":      JournalFormat,
		`{"type":"header","format":"ibtally-snapshot"}`:            SnapshotFormat,
		"\ufeff# Ours\r\n\r\n  {" + ack + "}\r\n":                  AcksFormat,
		`{"type": "ack", ` + ack + "}":                             NoFormat,
		`{"data":{"format":"ibtally-state"}}`:                      NoFormat,
		`{"format":"another"}`:                                     NoFormat,
		"# HELP ibtally_up\nibtally_up 1\n":                        NoFormat,
		"# only a comment":                                         NoFormat,
		"":                                                         NoFormat,
	} {
		if got := formatOf(strings.NewReader(content)); got != want {
			t.Errorf("%q: got %q, want %q", content, got, want)
		}
	}
}
