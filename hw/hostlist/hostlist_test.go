package hostlist

import (
	"strings"
	"testing"
)

var cases = map[string]string{
	"gpu[08-11],login1": "gpu08 gpu09 gpu10 gpu11 login1", "r[1-2]n[1,3]-ib": "r1n1-ib r1n3-ib r2n1-ib r2n3-ib", "a b\nc,": "a b c", "n[9-10]": "n9 n10",
	"": "empty", "a[1": "brackets", "a]": "brackets", "a[3-1]": "low to high", "a[]": "not a number", "a[1-9999999999]": "limit", "a[1-999][1-999][1-999]": "limit",
}

func TestExpand(t *testing.T) {
	for text, want := range cases {
		hosts, err := Expand(text)
		if got := strings.Join(hosts, " "); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %q, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzExpand(f *testing.F) {
	for text := range cases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if hosts, err := Expand(text); err == nil && (len(hosts) == 0 || len(hosts) > maxHosts || strings.ContainsAny(strings.Join(hosts, ""), "[]")) {
			t.Errorf("%q gives %d hosts", text, len(hosts))
		}
	})
}
