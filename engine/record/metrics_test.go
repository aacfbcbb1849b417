package record

import (
	"strings"
	"testing"
	"time"
)

func setSeries(t *testing.T, m *Metrics, name string, value float64, labels ...Field) {
	t.Helper()
	set, err := m.Labels(labels)
	if err == nil {
		err = m.Set(name, "", set, value)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// exposition leaves out the descriptions.
func exposition(t *testing.T, sets ...*Metrics) (text string) {
	t.Helper()
	var whole strings.Builder
	if err := WriteMetrics(&whole, sets...); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(whole.String()) {
		if !strings.HasPrefix(line, "# HELP ") {
			text += line
		}
	}
	return text
}

func TestMetricsKeepLabelsAsText(t *testing.T) {
	var m Metrics
	setSeries(t, &m, "a", 1<<60, Text("z", "\"x\"\\\n\xff\x1b"), Text("empty", ""), Integer("port", 3))
	if got, want := exposition(t, &m), "# TYPE a gauge\na{port=\"3\",z=\"\\\"x\\\"\\\\\\n\uFFFD \"} 1152921504606846976\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLabelsOfEveryLengthAreWhole(t *testing.T) {
	for length := 1; length < 600; length++ {
		var m Metrics
		value := strings.Repeat("x", length)
		setSeries(t, &m, "a", 1, Text("k", value))
		if got := exposition(t, &m); got != "# TYPE a gauge\na{k=\""+value+"\"} 1\n" {
			t.Fatalf("length %d gives %q", length, got)
		}
	}
}

func TestMetricsRefuseWhatWouldSpoilAScrape(t *testing.T) {
	var m Metrics
	setSeries(t, &m, "a", 1, Text("k", "1"))
	setSeries(t, &m, "a", 1, Text("k", "2"))
	for _, c := range []struct{ name, label, want string }{
		{"a", "k", `a{k="1"} is emitted twice`}, {"9a", "k", `"9a" cannot`}, {"a b", "k", `"a b" cannot`}, {"", "k", `"" cannot`},
		{"a", "__name__", `"__name__" cannot`}, {"a", "k-1", `"k-1" cannot`}, {"a", "1", `"1" cannot`},
	} {
		set, err := m.Labels([]Field{Text(c.label, "1")})
		if err == nil {
			err = m.Set(c.name, "", set, 2)
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s{%s}: got %v, want %s", c.name, c.label, err, c.want)
		}
	}
	if got, want := exposition(t, &m), "# TYPE a gauge\na{k=\"1\"} 1\na{k=\"2\"} 1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMetricsOfSeveralScriptsShareFamilies(t *testing.T) {
	var first, second Metrics
	setSeries(t, &first, "n_total", 1, Text("k", "1"))
	setSeries(t, &first, "z", 5)
	setSeries(t, &second, "n_total", 2, Text("k", "2"))
	first.Stamp(time.UnixMilli(1234))
	if series, found := first.Clash(&second); found {
		t.Errorf("%s is no clash", series)
	}
	if got, want := exposition(t, &first, &second), "# TYPE n_total counter\nn_total{k=\"1\"} 1 1234\nn_total{k=\"2\"} 2\n# TYPE z gauge\nz 5\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	setSeries(t, &second, "n_total", 3, Text("k", "1"))
	if series, _ := first.Clash(&second); series != `n_total{k="1"}` {
		t.Errorf("the clash is %q", series)
	}
}

func TestRecordsBecomeSeries(t *testing.T) {
	stuck := Integer("B", 255)
	stuck.Doubt = true
	var m Metrics
	for _, r := range []Record{
		{Finding, []Field{Text("kind", "hot"), Text("message", "71 degrees"), Integer("port", 3), Float("value", 71)}},
		{Unchecked, []Field{Text("kind", "timeout"), Text("message", "one\ntwo")}},
		{Unchecked, []Field{Text("kind", "timeout"), Text("message", "three")}},
		{"cold-rack", []Field{Text("name", "A1")}},
		{"read", []Field{{"sample", Value{Kind: Counters, Items: []Field{Integer("A", 7), stuck}}}}},
		{Summary, []Field{Integer("status", 1)}},
	} {
		if err := m.Add("s", &r); err != nil {
			t.Fatal(err)
		}
	}
	want := `# not checked: one\ntwo
# not checked: three
# TYPE ibtally_cold_rack_info gauge
ibtally_cold_rack_info{name="A1",script="s"} 1
# TYPE ibtally_finding gauge
ibtally_finding{kind="hot",port="3",script="s"} 1
# TYPE ibtally_finding_value gauge
ibtally_finding_value{kind="hot",port="3",script="s"} 71
# TYPE ibtally_read_sample gauge
ibtally_read_sample{counter="A",script="s"} 7
# TYPE ibtally_read_sample_unknown gauge
ibtally_read_sample_unknown{counter="B",script="s"} 1
# TYPE ibtally_run_status gauge
ibtally_run_status{script="s"} 1
# TYPE ibtally_unchecked gauge
ibtally_unchecked{kind="timeout",script="s"} 2
`
	if got := exposition(t, &m); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
