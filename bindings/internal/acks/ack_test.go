package acks

import (
	"fmt"
	"testing"
	"time"

	"github.com/ibtally/ibtally/engine/record"
)

func hostFinding(host string) *record.Record {
	return &record.Record{Fields: []record.Field{record.Text("host", host)}}
}

func linkFinding(host, device string) *record.Record {
	finding := hostFinding(host)
	finding.Fields = append(finding.Fields, record.Text("device", device), record.Integer("port", 1))
	return finding
}

func cableFinding(adapter string) *record.Record {
	return &record.Record{Fields: []record.Field{
		record.Text("node", "leaf01"), record.Integer("port", 3),
		record.Text("peer_node", adapter), record.Integer("peer_port", 1),
	}}
}

func TestWhatANameCovers(t *testing.T) {
	for _, c := range []struct {
		address string
		finding *record.Record
		covers  bool
	}{
		{"gpu001", hostFinding("gpu001"), true},
		{"gpu001", linkFinding("gpu001", "mlx5_0"), true},
		{"gpu001", linkFinding("GPU001.a.example", "mlx5_0"), true},
		{"gpu001", linkFinding("gpu0011", "mlx5_0"), false},
		{"gpu001.a.example", linkFinding("gpu001.a.example", "mlx5_0"), true},
		{"gpu001.a.example", linkFinding("gpu001", "mlx5_0"), true},
		{"gpu001.a.example", linkFinding("gpu001.b.example", "mlx5_0"), false},

		{"gpu001 mlx5_0", linkFinding("gpu001", "mlx5_0"), true},
		{"gpu001 mlx5_0", linkFinding("gpu001.a.example", "mlx5_0"), true},
		{"gpu001 mlx5_0", linkFinding("gpu001", "mlx5_1"), false},
		{"gpu001 mlx5_0", linkFinding("gpu002", "mlx5_0"), false},
		{"gpu001 mlx5_0", hostFinding("gpu001"), false},
		{"gpu001 mlx5_0/1", linkFinding("gpu001", "mlx5_0"), true},
		{"gpu001 mlx5_0/2", linkFinding("gpu001", "mlx5_0"), false},

		{"mlx5_0", linkFinding("gpu001", "mlx5_0"), false},
		{"mlx5_0/1", linkFinding("gpu001", "mlx5_0"), false},
		{"mlx5_0", linkFinding("", "mlx5_0"), false},
		{"mlx5_0", cableFinding("gpu001 mlx5_0"), false},

		{"leaf01/3", cableFinding("gpu001 mlx5_0"), true},
		{"gpu001", cableFinding("gpu001.a.example mlx5_0"), true},
		{"gpu001 mlx5_0", cableFinding("gpu001 mlx5_0"), true},
		{"gpu001 mlx5_0", cableFinding("gpu001 mlx5_1"), false},
	} {
		a, err := parse(fmt.Appendf(nil, `{"address":%q,"until":"2030-01-01T00:00:00Z"}`, c.address))
		if err != nil {
			t.Fatal(err)
		}
		if got := newIndex([]*ack{&a}).covering(subjectOf(c.finding), time.Unix(0, 0)) != nil; got != c.covers {
			t.Errorf("%q covers %v: %v", c.address, c.finding.Fields, got)
		}
	}
}
