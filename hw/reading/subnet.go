package reading

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
)

// Managers has a row for each subnet manager, whose part is its port's GUID. One more row, with no part, says that
// they were looked for.
var Managers = NewRowSet(Subnet, "managers",
	Text("manager_state", "A subnet manager's state: master, standby, discovering or inactive; silent if its port answers "+
		"and it does not; unknown if it could not be asked."),
	Code("manager_lid", "The LID of a subnet manager's port."),
	Code("manager_priority", "A subnet manager's priority, from 0 to 15. The highest becomes master."),
	Gauge("manager_activity", "SMPs", "A subnet manager's ActCount. Asking raises it, so a rise does not prove that it sweeps."),
	Code("followed_lid", "The LID of the subnet manager that last set up the local port. It outlives that manager."),
	Code("sa_answers", "1 if the SA answers although no manager says that it is master; otherwise absent."),
)

// Settings keeps up to date, in a topology that is read many times, what the manager has set at its ports.
var Settings = NewRowSet(Subnet, "settings",
	Gauge("settings_followed", "ports", "The ports whose MTU, lanes and lifetimes a series of sweeps reads again, in turns."),
)

// The states of a manager that has not given its own.
const (
	ManagerSilent  = "silent"
	ManagerUnknown = "unknown"
)

var managerStates = map[uint64]string{
	attr.SMInactive: "inactive", attr.SMDiscovering: "discovering", attr.SMStandby: "standby", attr.SMMaster: "master",
}

// ManagerValues describes a manager that has answered. A state that no manager can have is unknown.
func ManagerValues(state, priority, activity uint64) *Values {
	name, isPossible := managerStates[state]
	if !isPossible {
		return UnheardManager(ManagerUnknown)
	}
	values := Managers.NewValues()
	values.Text("manager_state", name)
	values.Count("manager_priority", priority)
	values.Gauge("manager_activity", float64(activity))
	return values
}

// UnheardManager describes a manager that has not.
func UnheardManager(state string) *Values {
	values := Managers.NewValues()
	values.Text("manager_state", state)
	return values
}

// AddManager adds the row of the manager at a port.
func (s *Sweep) AddManager(port *fabric.Port, values *Values, read time.Time) {
	values.Count("manager_lid", uint64(port.LID()))
	s.AddRow(Owner{}, fmt.Sprintf("0x%016x", port.GUID), values, read)
}

// RecordSets has a set for each of the SA's tables that can be had whole and without a key. A row with no part says
// that the table was read, since it may be empty.
var RecordSets = []*Set{
	recordSet(attr.NodeRecord), recordSet(attr.PortInfoRecord), recordSet(attr.SMInfoRecord),
	recordSet(attr.LinkRecord), recordSet(attr.MCMemberRecord),
}

const recordField = "sa_record"

func recordSet(kind *attr.Record) *Set {
	return NewRowSet(Subnet, kind.Name, Text(recordField, "One of the SA's records, in hexadecimal. `sa.query` decodes it from a snapshot."))
}

// AddRecords adds the rows of a whole table.
func (s *Sweep) AddRecords(set *Set, records [][]byte, read time.Time) {
	s.AddRow(Owner{}, "", set.NewValues(), read)
	for i, record := range records {
		values := set.NewValues()
		values.Text(recordField, hex.EncodeToString(record))
		s.AddRow(Owner{}, strconv.Itoa(i+1), values, read)
	}
}

// Records answers a query from the rows that AddRecords has made.
func (s *Sweep) Records(q attr.RecordQuery) (records [][]byte, failure error) {
	failure = NotStored(q.Record.Name)
	for _, i := range s.RowsOf(Owner{}) {
		switch row := &s.Rows[i]; {
		case row.Set != q.Record.Name:
		case row.Err != nil:
			return nil, fmt.Errorf("when the %s was taken: %w", s.storedIn(), row.Err)
		case row.Part == "":
			failure = nil
		default:
			record, err := hex.DecodeString(row.Sample.Text(row.Sample.Layout.Index(recordField)))
			if err != nil || len(record) != q.Record.Size {
				return nil, fmt.Errorf("%s %s is damaged: copy the file again", row.Set, row.Part)
			}
			if q.Matches(record) {
				records = append(records, record)
			}
		}
	}
	return records, failure
}

// NotStored is the failure of a question that a file cannot answer.
func NotStored(what string) error {
	return WithKind("not-stored", fmt.Errorf("the file does not hold %s: ask a live fabric", what))
}
