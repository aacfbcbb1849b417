package acks

import (
	"fmt"
	"testing"
	"time"

	"github.com/ibtally/ibtally/engine/record"
)

// manyFaults gives slow links with an acknowledgement each. Lines with names and lines that list faults take turns.
func manyFaults(t testing.TB, count int) (acks []*ack, findings []subject) {
	for i := range count {
		host, guid := fmt.Sprintf("gpu%05d", i), fmt.Sprintf("0x%016x", i+1)
		listed := ""
		if i%2 == 1 {
			listed = fmt.Sprintf(`,"faults":[{"kind":"slow-link","node_guid":%q,"port":1}]`, guid)
		}
		a, err := parse(fmt.Appendf(nil, `{"address":%q,"until":"2030-01-01T00:00:00Z"%s}`, host, listed))
		if err != nil {
			t.Fatal(err)
		}
		acks = append(acks, &a)
		findings = append(findings, subjectOf(&record.Record{Fields: []record.Field{
			record.Text("kind", "slow-link"), record.Text("node", host+" mlx5_0"), record.Text("node_guid", guid), record.Integer("port", 1),
		}}))
	}
	return acks, findings
}

func TestAFindingIsComparedOnlyWithItsOwnAcknowledgement(t *testing.T) {
	acks, findings := manyFaults(t, 2000)
	x := newIndex(acks)
	for i, finding := range findings {
		compared := len(listedAt(x.faults, finding.Kind, finding))
		for _, key := range placeKeys(finding) {
			compared += len(x.byPlace[key])
		}
		if compared != 1 || x.covering(finding, time.Unix(0, 0)) != acks[i] {
			t.Fatalf("finding %d is compared with %d acknowledgements, or not covered by its own", i, compared)
		}
	}
}

func TestAnEmptyListOfFaultsCoversNothing(t *testing.T) {
	a, err := parse([]byte(`{"address":"gpu001","until":"2030-01-01T00:00:00Z","faults":[]}`))
	if err != nil {
		t.Fatal(err)
	}
	if newIndex([]*ack{&a}).covering(subjectOf(hostFinding("gpu001")), time.Unix(0, 0)) != nil {
		t.Error("it covers its whole place")
	}
}

// BenchmarkTenfold reports how much longer ten times the faults and acknowledgements take.
func BenchmarkTenfold(b *testing.B) {
	fewAcks, fewFindings := manyFaults(b, 200)
	acks, findings := manyFaults(b, 2000)
	timed := func(acks []*ack, findings []subject) time.Duration {
		start := time.Now()
		x := newIndex(acks)
		for _, finding := range findings {
			x.covering(finding, time.Unix(0, 0))
		}
		return time.Since(start)
	}

	var few, many time.Duration
	for b.Loop() {
		few += timed(fewAcks, fewFindings)
		many += timed(acks, findings)
	}
	b.ReportMetric(float64(many)/float64(few), "times")
}
