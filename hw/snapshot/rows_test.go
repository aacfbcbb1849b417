package snapshot

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

// withRows gives the plain text of a snapshot that has a row of the subnet, and two of its second node.
func withRows(t *testing.T) string {
	packed, _ := fixture(t)
	s, err := Parse("f", packed)
	if err != nil {
		t.Fatal(err)
	}
	fans := reading.NewRowSet(reading.Nodes, "fans", reading.Gauge("speed", "rpm", ""), reading.Counter("stalls", "events", "", ""))
	managers := reading.NewRowSet(reading.Subnet, "managers", reading.Text("master", ""))
	fan, manager, node := fans.NewValues(), managers.NewValues(), reading.Owner{Node: s.Fabric.Nodes[1]}
	fan.Gauge("speed", 6000.5)
	manager.Text("master", "ufm01")
	s.Sweep.AddRow(node, "1", fan, s.Time)
	s.Sweep.LoseRow(node, fans, "2", mad.ErrLost)
	s.Sweep.AddRow(reading.Owner{}, "", manager, s.Time)

	var written bytes.Buffer
	if err := s.Write(&written, false); err != nil {
		t.Fatal(err)
	}
	zip, _ := gzip.NewReader(&written)
	plain, _ := io.ReadAll(zip)
	return string(plain)
}

func TestRowsComeBackAsTheyWent(t *testing.T) {
	s, err := Parse("f", []byte(withRows(t)))
	if err != nil {
		t.Fatal(err)
	}
	var facts []string
	for _, row := range s.Sweep.Rows {
		place := fmt.Sprintf("%d %s/%s", slices.Index(s.Fabric.Nodes, row.Owner.Node), row.Set, row.Part)
		if row.Err != nil {
			facts = append(facts, place+" "+reading.KindOf(row.Err))
			continue
		}
		if !row.Sample.Time.Equal(s.Time) {
			t.Errorf("%s was read at %v", place, row.Sample.Time)
		}
		for i, f := range row.Sample.Layout.Fields {
			facts = append(facts, fmt.Sprintf("%s %s=%s %v", place, f.Name, textOfCell(&row.Sample, i), row.Sample.State(i)))
		}
	}
	want := []string{"-1 managers/ master=ufm01 ok", "1 fans/1 speed=6000.5 ok", "1 fans/1 stalls=0 absent", "1 fans/2 timeout"}
	if !slices.Equal(facts, want) {
		t.Errorf("%q", facts)
	}
}

func TestADamagedRowIsRefused(t *testing.T) {
	text := withRows(t)
	for _, c := range [][2]string{
		{`"part":"2"`, `"part":"1"`},
		{`"part":"2","node":1`, `"part":"2","node":99`},
		{`"part":"2","node":1`, `"part":"2"`},
		{`"speed":"6000.5"`, `"other":"6000.5"`},
		{`"of":"subnet",`, ``},
	} {
		if _, err := Parse("f", []byte(strings.Replace(text, c[0], c[1], 1))); err == nil {
			t.Errorf("accepted with %s for %s", c[1], c[0])
		}
	}
	s, err := Parse("f", []byte(strings.Replace(text, `"of":"subnet"`, `"of":"rack"`, 1)))
	if err != nil || len(s.Sweep.Rows) != 2 {
		t.Errorf("a later release's owner is not passed over: %v", err)
	}
}

func textOfCell(sample *counter.Sample, i int) (text string) {
	if err := json.Unmarshal(appendCell(nil, sample, i), &text); err != nil {
		panic(err)
	}
	return text
}
