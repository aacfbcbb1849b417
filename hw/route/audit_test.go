package route_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/internal/sa"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/route"
)

func (r *rig) audit(routes *route.Routes) *route.Audit {
	r.t.Helper()
	audit, failure, err := routes.Audit(r.t.Context(), func(string) {})
	r.answered(failure, err)
	return audit
}

func loopsOf(audit *route.Audit) string {
	var channels []string
	for _, c := range slices.Concat(audit.CreditLoops...) {
		channels = append(channels, fmt.Sprint(nameOf(c.Port), ":", c.Lane))
	}
	slices.Sort(channels)
	return strings.Join(channels, " ")
}

// addValleys sends two LIDs down to a leaf and up again, which closes a ring of leaf01, spine01, leaf02 and spine02.
func (r *rig) addValleys() {
	r.tables["spine01"][10], r.tables["leaf02"][10] = 2, 4
	r.tables["spine02"][baseLID], r.tables["leaf01"][baseLID] = 1, 3
}

const (
	laneMapAttribute = 0x0017
	ringOnLane0      = "leaf01/3:0 leaf02/4:0 spine01/2:0 spine02/1:0"
)

// useLanes gives each destination a service level, and every switch one map. It counts the requests for either.
func (r *rig) useLanes(levels map[uint16]uint8, laneMap ...byte) (requests *int) {
	requests = new(int)
	r.Edit = func(reply *mad.Packet) bool {
		switch m := &reply.Message; {
		case m.Class() == mad.ClassSA:
			*requests++
			m.Data()[sa.PathSL] = levels[binary.BigEndian.Uint16(m.Data()[sa.PathDLID:])]
		case m.Attribute() == laneMapAttribute:
			*requests++
			clear(m.Data())
			copy(m.Data(), laneMap)
			m[4], m[5] = m[4]&0x80, 0 // a good status, with the bit of the direction
		}
		return r.answer(reply)
	}
	return requests
}

func TestAuditOfAHealthyTreeReadsNoLanes(t *testing.T) {
	r := newRig(t)
	requests := r.useLanes(nil)
	audit := r.audit(r.live())
	r.expect("the verdict", fmt.Sprint(audit.Adapters, audit.Faults, audit.Gaps, audit.CreditLoops, audit.ByLanes, *requests), "6 [] [] [] false 0")

	var loads []string
	for _, up := range audit.Uplinks {
		loads = append(loads, fmt.Sprint(namesOf(up.Ports), up.Routes))
	}
	slices.Sort(loads)
	r.expect("the uplinks", strings.Join(loads, "; "), "[leaf01/3 leaf01/4] [3 2]; [leaf02/3 leaf02/4] [3 2]; [leaf03/3 leaf03/4] [2 2]")
}

func TestCreditLoopsGoByLanes(t *testing.T) {
	for _, c := range []struct {
		name    string
		levels  map[uint16]uint8
		laneMap byte // of levels 0 and 1
		want    string
	}{
		{"one level", nil, 0x01, ringOnLane0},
		{"one level on another lane", nil, 0x21, strings.ReplaceAll(ringOnLane0, ":0", ":2")},
		{"two levels on two lanes", map[uint16]uint8{10: 1}, 0x01, ""},
		{"two levels on one lane", map[uint16]uint8{10: 1}, 0x00, ringOnLane0},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t)
			r.addValleys()
			r.useLanes(c.levels, c.laneMap)
			audit := r.audit(r.live())
			r.Must(audit.Undecided)
			r.expect("the loops", loopsOf(audit), c.want)
			r.expect("by lanes", fmt.Sprint(audit.ByLanes), fmt.Sprint(c.want == ""))
		})
	}
}

func TestACreditLoopIsUndecidedWithoutTheLanes(t *testing.T) {
	r := newRig(t)
	r.addValleys()
	r.Edit = func(reply *mad.Packet) bool { return reply.Message.Class() != mad.ClassSA && r.answer(reply) }
	for _, routes := range []*route.Routes{r.live(), r.stored()} {
		if audit := r.audit(routes); audit.Undecided == nil || loopsOf(audit) != ringOnLane0 {
			t.Errorf("got %q, undecided by %v", loopsOf(audit), audit.Undecided)
		}
	}

	for _, p := range r.ports("leaf01/3", "leaf02/4", "spine01/2", "spine02/1") {
		attr.PortInfo.Field("OperVLs").Put(p.Info[:], 1)
	}
	r.Must(r.audit(r.stored()).Undecided)
}

func TestAForwardingLoopIsNoCreditLoopAsWell(t *testing.T) {
	r := newRig(t)
	r.tables["spine01"][10] = 1
	audit := r.audit(r.live())
	r.expect("the faults and the credit loops", fmt.Sprint(len(audit.Faults), audit.CreditLoops), "1 []")
}

func TestAuditNamesATableThatItCannotRead(t *testing.T) {
	r := newRig(t)
	r.beforeBlock = func(name string) bool { return name != "spine02" }
	audit, failure, err := r.live().Audit(t.Context(), func(string) {})
	r.Must(err)
	if failure == nil || !strings.Contains(failure.Error(), "spine02") || len(audit.Faults) > 0 {
		t.Errorf("got %v, with the failure %v", audit.Faults, failure)
	}
}
