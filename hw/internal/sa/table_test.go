package sa_test

import (
	"testing"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/internal/sa"
	"github.com/ibtally/ibtally/hw/internal/wiretap"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

func TestManagersAreAskedForByTheirCapability(t *testing.T) {
	tap := wiretap.New(t, oneLeaf)
	capMask := attr.PortInfoRecord.Field("CapMask")
	query := attr.RecordQuery{Record: attr.PortInfoRecord, Template: make([]byte, 68), Mask: capMask.Component}
	capMask.Put(query.Template, attr.IsSM)
	records, failure, err := sa.New(tap.Client, 0).Table(t.Context(), query)
	if len(records) != 1 || failure != nil || err != nil {
		t.Errorf("%d records: %v, %v", len(records), failure, err)
	}
	tap.Expect("", "2/0 01030212 0012 80000000 @55:80"+zeros(27)+"02")
}

func TestTableThatWasCutShortIsAnError(t *testing.T) {
	for name, cut := range map[string]func(*mad.Packet){
		"after a whole record": func(p *mad.Packet) { p.Table = p.Table[:80] },
		"to one MAD":           func(p *mad.Packet) { p.Table = nil },
		"with no RMPP header":  func(p *mad.Packet) { p.Table, p.Message[sa.FlagsOffset] = nil, 0 },
		"inside a record":      func(p *mad.Packet) { p.Table, p.Message[sa.FlagsOffset] = p.Table[:83], 0 },
	} {
		tap := wiretap.New(t, oneLeaf)
		tap.Edit = func(p *mad.Packet) bool {
			cut(p)
			return true
		}
		records, failure, err := sa.New(tap.Client, 0).Table(t.Context(), attr.RecordQuery{Record: attr.LinkRecord})
		if records != nil || err != nil || reading.KindOf(failure) != "cut-short" {
			t.Errorf("%s: %d records: %v, %v", name, len(records), failure, err)
		}
	}
}
