package acks

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
)

// muchWorse is how many times its level a fault must reach to end its acknowledgement.
const muchWorse = 10

// sighting is what matters here of a finding or an unchecked record. The fields are named as they are there.
type sighting struct {
	Kind    string `json:"kind"`
	Key     string `json:"key,omitempty"`
	Counter string `json:"counter,omitempty"`

	// Where it is.
	NodeGUID     string `json:"node_guid,omitempty"`
	Port         *int   `json:"port,omitempty"`
	Serial       string `json:"serial,omitempty"`
	PeerNodeGUID string `json:"peer_node_guid,omitempty"`
	PeerPort     *int   `json:"peer_port,omitempty"`
	PeerSerial   string `json:"peer_serial,omitempty"`
	PortGUID     string `json:"port_guid,omitempty"`
	AdapterGUID  string `json:"adapter_guid,omitempty"`
	Host         string `json:"host,omitempty"`
	Device       string `json:"device,omitempty"`
	Name         string `json:"name,omitempty"`

	// How bad it is.
	Severity string  `json:"severity,omitempty"`
	Level    float64 `json:"level,omitempty"`
	PerHour  float64 `json:"per_hour,omitempty"`
	Gbps     float64 `json:"gbps,omitempty"`
}

// subject is a record that is looked up.
type subject struct {
	sighting
	record *record.Record
}

func subjectOf(r *record.Record) subject {
	text := func(name string) string { return r.Get(name).String() }
	port := func(name string) *int {
		if number, err := strconv.Atoi(text(name)); err == nil {
			return &number
		}
		return nil
	}
	return subject{record: r, sighting: sighting{
		Kind: text("kind"), Key: text("key"), Counter: text("counter"),
		NodeGUID: text("node_guid"), Port: port("port"), Serial: text("serial"),
		PeerNodeGUID: text("peer_node_guid"), PeerPort: port("peer_port"), PeerSerial: text("peer_serial"),
		PortGUID: text("port_guid"), AdapterGUID: text("adapter_guid"),
		Host: text("host"), Device: text("device"), Name: text("name"),
		Severity: text("severity"), Level: r.Get("level").Float(), PerHour: r.Get("per_hour").Float(), Gbps: r.Get("gbps").Float(),
	}}
}

// isAfter reports whether a field holds a time that is later than another, which is known.
func (s subject) isAfter(field string, other time.Time) bool {
	moment, err := time.Parse(time.RFC3339, s.record.Get(field).String())
	return err == nil && !other.IsZero() && moment.After(other)
}

// end is a port, a node, a host or one of a host's links, and the module in it.
type end struct{ key, serial string }

func withPort(name string, port *int) string {
	if port == nil {
		return name
	}
	return name + "/" + strconv.Itoa(*port)
}

// ends gives both ends of a cable that has a link, and one end of anything else.
func (s sighting) ends() []end {
	switch {
	case s.PeerNodeGUID != "" && s.NodeGUID != "":
		return []end{{withPort(s.NodeGUID, s.Port), s.Serial}, {withPort(s.PeerNodeGUID, s.PeerPort), s.PeerSerial}}
	case s.NodeGUID != "":
		return []end{{withPort(s.NodeGUID, s.Port), s.Serial}}
	}
	return []end{{key: withPort(strings.TrimSpace(cmp.Or(s.Host, s.Name)+" "+s.Device), s.Port)}}
}

// part tells apart several findings of one kind on one subject. A cable's key may name either of its ends.
func (s sighting) part() string {
	if s.NodeGUID == "" {
		return s.Key
	}
	_, afterKind, _ := strings.Cut(s.Key, " ")
	_, part, _ := strings.Cut(afterKind, " ")
	return part
}

func differ(known, now string) bool { return known != "" && now != "" && known != now }

// hasPartsOf reports whether a later sighting at the same place is of the same hardware, as far as both know it.
func (s sighting) hasPartsOf(later sighting) bool {
	known := s.ends()
	for _, now := range later.ends() {
		at := slices.IndexFunc(known, func(e end) bool { return e.key == now.key })
		isOtherPeer := at < 0 && len(known) > 1
		if isOtherPeer || at >= 0 && differ(known[at].serial, now.serial) {
			return false
		}
	}
	isOtherAdapter := s.NodeGUID == "" && (differ(s.PortGUID, later.PortGUID) || differ(s.AdapterGUID, later.AdapterGUID))
	return !isOtherAdapter
}

func isGraver(severity, than string) bool {
	rank := slices.Index(engine.Severities, severity)
	return rank >= 0 && rank < slices.Index(engine.Severities, than)
}

// growthTo says how a later sighting of the same fault is worse, or is "".
func (s sighting) growthTo(later sighting) string {
	switch {
	case isGraver(later.Severity, s.Severity):
		return fmt.Sprintf("it was %s, and became %s", s.Severity, later.Severity)
	case later.Gbps > 0 && later.Gbps < s.Gbps:
		return fmt.Sprintf("the link ran at %g Gb/s, and fell to %g", s.Gbps, later.Gbps)
	case s.PerHour > 0 && later.PerHour >= muchWorse*s.PerHour:
		return fmt.Sprintf("it came %.4g times an hour, and then %.4g", s.PerHour, later.PerHour)
	case s.Level > 0 && later.Level >= muchWorse*s.Level:
		return fmt.Sprintf("its level was %.3g, and rose to %.3g", s.Level, later.Level)
	}
	return ""
}

// localTime words a field that `isAfter` has found to be a time, as the scripts do in their sentences.
func (s subject) localTime(field string) string {
	moment, _ := time.Parse(time.RFC3339, s.record.Get(field).String())
	return moment.Local().Format(time.DateTime + " MST")
}
