package ibdiagnet

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibtally/ibtally/hw/internal/savedas"
	"github.com/ibtally/ibtally/hw/reading"
)

// The fixture is made up, in the format of ibdiagnet 2.10.
func fixture(t testing.TB) string {
	data, err := os.ReadFile("../../../docs/examples/symptoms/ibdiagnet2/ibdiagnet2.db_csv")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func parse(t *testing.T, text string, beside ...Neighbour) *Dump {
	t.Helper()
	d, err := Parse("dump", []byte(text), Surroundings{Files: beside})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// describe writes out all that a dump holds.
func describe(d *Dump) (facts []string) {
	deltas, _ := d.After.Since(d.Before)
	for i, e := range d.After.Entries {
		p := e.Port
		place := fmt.Sprintf("%s/%d", p.Node.Name, p.Number)
		facts = append(facts, fmt.Sprint(place, " ", p.WidthName(), " ", p.SpeedName(), " ", p.CageLabel, " to ", p.Peer))
		if e.Err != nil {
			facts = append(facts, place+" "+reading.KindOf(e.Err))
			continue
		}
		rise := &deltas.Entries[i].Sample
		for j, f := range e.Sample.Layout.Fields {
			facts = append(facts, fmt.Sprintf("%s %s %d %s +%d", place, f.Name, e.Sample.Values[j], e.Sample.State(j), rise.Values[j]))
		}
	}
	return facts
}

func expectFacts(t *testing.T, d *Dump, wanted ...string) {
	t.Helper()
	facts := describe(d)
	for _, want := range wanted {
		if !slices.ContainsFunc(facts, func(fact string) bool { return strings.HasPrefix(fact, want) }) {
			t.Errorf("no %q", want)
		}
	}
}

func TestBothWidthsAndTheRiseAreRead(t *testing.T) {
	d := parse(t, fixture(t))
	expectFacts(t, d,
		"gpu01 mlx5_0/1 SymbolErrorCounter 21000 ok +0",
		"gpu01 mlx5_0/1 PortXmitData 60943749834380 ok +121732660",
		"gpu01 mlx5_1/1 SymbolErrorCounter 65535 saturated +0",
		"gpu01 mlx5_1/1 PortRcvErrors 1200000 ok +0",
		"gpu02 mlx5_0/1 PortRcvErrors 18446744073709551591 impossible +0",
		"gpu03 mlx5_0/1 SymbolErrorCounter 3100 ok +400",
		"gpu03 mlx5_1/1 2X NDR",
		"MF0;spine01:MQM9700/U1/2 4X NDR 1/1/2 to",
	)
	if d.Time.UTC().Format(time.DateTime) != "2026-01-05 09:30:00" || d.Pause != time.Second || !d.PauseAssumed {
		t.Errorf("taken at %v, with a pause of %v", d.Time, d.Pause)
	}
}

// editSection rewrites the cells of each row of a section that has no quoted commas, its heading included.
func editSection(text, name string, edit func(cells []string, isHeading bool) []string) string {
	body := regexp.MustCompile(`(?s)START_` + name + `\n(.*?)\nEND_` + name).FindStringSubmatch(text)[1]
	var rows []string
	for i, line := range strings.Split(body, "\n") {
		rows = append(rows, strings.Join(edit(strings.Split(line, ","), i == 0), ","))
	}
	return strings.Replace(text, body, strings.Join(rows, "\n"), 1)
}

func TestItReadsTheSameHoweverItWasSaved(t *testing.T) {
	text := fixture(t)
	variants := savedas.Variants(text)
	reordered := text
	for _, name := range []string{"NODES", "PORTS", "LINKS", "PM_INFO", "PM_DELTA"} {
		reordered = editSection(reordered, name, func(cells []string, isHeading bool) []string {
			slices.Reverse(cells)
			if isHeading {
				return slices.Insert(cells, 1, "NewInThisVersion")
			}
			return slices.Insert(cells, 1, "7")
		})
	}
	variants["extra and reordered columns"] = []byte(reordered)

	want := describe(parse(t, text))
	for name, data := range variants {
		d, err := Parse("dump", data, Surroundings{})
		if err != nil || !slices.Equal(describe(d), want) || d.Warnings != nil || !Is(data) {
			t.Errorf("%s: it differs, or %v", name, err)
		}
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	text := fixture(t)
	without := func(name string) string {
		return regexp.MustCompile(`(?s)START_`+name+`\n.*?END_`+name+`\n`).ReplaceAllString(text, "")
	}
	cutIn := func(name string, bytes int) string { return text[:strings.Index(text, "START_"+name+"\n")+bytes] }

	for warning, damaged := range map[string]string{
		"no PM_DELTA":               without("PM_DELTA"),
		"no PM_INFO":                without("PM_INFO"),
		"has no date":               without("RUN_INFO"),
		"cut short inside PM_DELTA": cutIn("PM_DELTA", 3000),
		"cut short inside PM_INFO":  cutIn("PM_INFO", 3000),
	} {
		if got := strings.Join(parse(t, damaged).Warnings, "\n"); !strings.Contains(got, warning) {
			t.Errorf("no %q in %q", warning, got)
		}
	}

	withLine := regexp.MustCompile(`^dump:\d+: `)
	for message, damaged := range map[string]string{
		"cut short inside PORTS":  cutIn("PORTS", 3000),
		"without a LINKS section": without("LINKS"),
		"NodeGuid1":               strings.Replace(text, "NodeGuid1,", "Guid,", 1),
		"not a whole number":      strings.Replace(text, "\n0x0002c90300bb0200,1,0x", "\n0x0002c903zz,1,0x", 1),
	} {
		_, err := Parse("dump", []byte(damaged), Surroundings{})
		if err == nil || !withLine.MatchString(err.Error()) || !strings.Contains(err.Error(), message) {
			t.Errorf("want %q with a line, got %v", message, err)
		}
	}
}

func TestACounterThatIsNoNumberHasFailed(t *testing.T) {
	d := parse(t, strings.Replace(fixture(t), ",21000,", ",21x00,", 1))
	expectFacts(t, d, "gpu01 mlx5_0/1 SymbolErrorCounter 0 failed", "gpu01 mlx5_0/1 PortXmitDiscards 900 ok")
}

func TestACutNeverGivesAWrongRise(t *testing.T) {
	text := fixture(t)
	whole := parse(t, text)
	want, _ := whole.After.Since(whole.Before)
	for end := strings.Index(text, "START_PM_DELTA") + 1500; end < strings.Index(text, "END_PM_DELTA"); end += 37 {
		d := parse(t, text[:end])
		if d.Before == nil {
			continue
		}
		got, _ := d.After.Since(d.Before)
		for i, e := range got.Entries {
			// The sections of the physical layer come later, and are lost with the cut.
			counters := want.Entries[i].Sample.Layout.Index("time_since_last_clear")
			if e.Err == nil && !slices.Equal(e.Sample.Values[:counters], want.Entries[i].Sample.Values[:counters]) {
				t.Fatalf("cut at %d: %v has %v", end, e.Port, e.Sample.Values)
			}
		}
	}
}

func TestOnlyThisRunsLogGivesThePause(t *testing.T) {
	log := func(started string) Neighbour {
		return Neighbour{"ibdiagnet2.log", "Running timestamp : " + started + " UTC +0000\nibdiagnet --pm_pause_time 30\n"}
	}
	if d := parse(t, fixture(t), log("2026-01-05 09:30:00")); d.Pause != 30*time.Second || d.PauseAssumed {
		t.Errorf("this run: %v", d.Pause)
	}
	d := parse(t, fixture(t), log("2025-12-01 09:30:00"))
	if !d.PauseAssumed || len(d.Warnings) != 1 || !strings.Contains(d.Warnings[0], "ibdiagnet2.log is from another run") {
		t.Errorf("another run: %v, %q", d.Pause, d.Warnings)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(fixture(f)))
	f.Fuzz(func(_ *testing.T, data []byte) {
		if d, err := Parse("dump", data, Surroundings{}); err == nil && d.Before != nil {
			describe(d)
		}
	})
}
