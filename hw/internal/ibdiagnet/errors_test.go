package ibdiagnet

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/reading"
)

const clusterError = "CLUSTER,0x0,0x0,0,SOME_EVENT,\"one, two\"\n"

func errorsSection(name, rows string) string {
	return fmt.Sprintf("START_ERRORS_%[1]s\nScope,NodeGUID,PortGUID,PortNumber,EventName,Summary\n%sEND_ERRORS_%[1]s\n", name, rows)
}

func errorRows(d *Dump) (rows []reading.Row) {
	for _, row := range d.After.Rows {
		if row.Set == reading.DumpErrors.Name {
			rows = append(rows, row)
		}
	}
	return rows
}

func TestErrorsBeyondTheLimitsAreCounted(t *testing.T) {
	flood := errorsSection("FLOOD", strings.Repeat(clusterError, maxErrorsOfSection+5))
	for name, c := range map[string]struct {
		sections       string
		taken, omitted int
	}{
		"a flood, and then another": {flood + errorsSection("OTHER", clusterError), maxErrorsOfSection + 1, 5},
		"many floods":               {strings.Repeat(flood, 11), maxErrors, 11*(maxErrorsOfSection+5) - maxErrors},
		"a damaged row":             {errorsSection("CUT", clusterError+"PORT,1\n"+clusterError), 1, 2},
	} {
		rows := errorRows(parse(t, fixture(t)+c.sections))
		last := &rows[len(rows)-1].Sample
		if omitted := int(last.Float(last.Layout.Index("omitted"))); len(rows)-1 != c.taken || omitted != c.omitted {
			t.Errorf("%s: %d are taken and %d omitted", name, len(rows)-1, omitted)
		}
	}
}

func TestAnErrorOfTheClusterHasNoPlaceAndNeedsNoPair(t *testing.T) {
	earlier := parse(t, fixture(t)+errorsSection("SM", clusterError+clusterError))
	later := parse(t, fixture(t)+errorsSection("SM", clusterError))
	sample := &errorRows(later)[0].Sample
	for _, field := range []string{"node_guid", "port"} {
		if state := sample.State(sample.Layout.Index(field)); state != counter.Absent {
			t.Errorf("%s is %v", field, state)
		}
	}

	for i := range later.After.Entries {
		later.After.Entries[i].Sample.Time = later.Time.Add(time.Hour)
	}
	deltas, err := later.After.Since(earlier.After)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range deltas.Rows {
		if row.Err != nil {
			t.Errorf("row %s: %v", row.Part, row.Err)
		}
	}
}
