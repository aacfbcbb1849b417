// Package acks declares the Lua module for acknowledged faults, and says which records they cover.
package acks

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/fabric"
)

const (
	formatName = engine.AcksFormat
	// version need not rise for a new field: a reader skips a line with a field that it does not know, and says so.
	version = 1
)

// ack is one line of the file. One that lists faults or unchecked records covers those. Any other covers its place.
type ack struct {
	Address string    `json:"address"`
	Label   string    `json:"label,omitempty"` // for people
	Kind    string    `json:"kind,omitempty"`
	Until   time.Time `json:"until"`
	By      string    `json:"by,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	Note    string    `json:"note,omitempty"`

	From      time.Time `json:"from,omitzero"` // makes it a window of maintenance
	TakenBack time.Time `json:"taken_back,omitzero"`

	Faults    []sighting `json:"faults,omitempty"`
	Unchecked []sighting `json:"unchecked,omitempty"`

	// Ends pins a place to its hardware: the GUIDs of its nodes, and GUID/PORT of the other ends of their cables.
	Ends   []string `json:"ends,omitempty"`
	Except []string `json:"except,omitempty"` // kinds

	// How bad a fault at the place may be.
	Severity string             `json:"severity,omitempty"`
	Levels   map[string]float64 `json:"levels,omitempty"` // by kind

	address fabric.Address
	line    int
}

func parse(text []byte) (a ack, err error) {
	// A misspelt "kind" must not acknowledge every kind.
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&a); err != nil {
		if _, isTime := errors.AsType[*time.ParseError](err); isTime {
			return a, errors.New("write times as in 2027-01-31T12:00:00Z")
		}
		return a, errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	if a.address, err = fabric.ParseAddress(a.Address); err != nil {
		return a, err
	}
	switch {
	case a.address.Kind != fabric.ByName && a.address.Kind != fabric.ByGUID || a.address.Cage != "":
		return a, fmt.Errorf("%s: give a name or a GUID, with or without a port's number", a.Address)
	case a.Until.IsZero():
		return a, errors.New(`it needs "until"`)
	case !a.From.Before(a.Until):
		return a, errors.New(`"from" must be before "until"`)
	case !isSeverity(a.Severity) || slices.ContainsFunc(a.Faults, func(s sighting) bool { return !isSeverity(s.Severity) }):
		return a, errors.New("the severity must be critical, major or minor")
	}
	return a, nil
}

func isSeverity(text string) bool { return text == "" || slices.Contains(engine.Severities, text) }

// listsFaults reports whether it covers only what it lists. An empty list must not come to mean everything.
func (a *ack) listsFaults() bool { return a.Faults != nil || a.Unchecked != nil }

func (a *ack) end() time.Time {
	if !a.TakenBack.IsZero() {
		return a.TakenBack
	}
	return a.Until
}

func (a *ack) hasEnded(now time.Time) bool { return !a.TakenBack.IsZero() || !now.Before(a.Until) }

func (a *ack) isInForce(now time.Time) bool { return !a.hasEnded(now) && !now.Before(a.From) }

// identity is the same for two lines of which the later replaces the earlier, unless they are of different hardware.
type identity struct {
	address, kind string
	from          int64
}

func (a *ack) identity() identity { return identity{a.Address, a.Kind, a.From.Unix()} }

func (a *ack) sharesHardware(other *ack) bool {
	isShared := func(end string) bool { return slices.Contains(other.Ends, end) }
	return len(a.Ends) == 0 || len(other.Ends) == 0 || slices.ContainsFunc(a.Ends, isShared)
}

// names reports whether the address is one end of a finding. The prefix is "" or "peer_".
func (a *ack) names(finding *record.Record, prefix string) bool {
	get := func(name string) string { return finding.Get(prefix + name).String() }
	if a.address.Port >= 0 && get("port") != fmt.Sprint(a.address.Port) {
		return false
	}
	if a.address.Kind == fabric.ByGUID {
		guid := fmt.Sprintf("0x%016x", a.address.GUID)
		return get("node_guid") == guid || get("port_guid") == guid
	}
	name := a.address.Name
	return strings.EqualFold(name, get("name")) || namesNode(name, get("node")) || namesHost(name, get("host"), get("device"))
}

// isAt reports whether the place is a record's subject, or the far end of its cable.
func (a *ack) isAt(s subject) bool {
	if len(a.Ends) == 0 || s.NodeGUID == "" && s.AdapterGUID == "" {
		return a.names(s.record, "") || a.names(s.record, "peer_")
	}
	if s.NodeGUID == "" {
		return slices.Contains(a.Ends, s.AdapterGUID)
	}

	// A cable with a link must be one of the place's own, and not another in a port that used to lead there.
	isOwn := func(e end) bool {
		guid, _, _ := strings.Cut(e.key, "/")
		return slices.Contains(a.Ends, guid)
	}
	isUnlisted := func(e end) bool { return !slices.Contains(a.Ends, e.key) }
	ends := s.ends()
	return slices.ContainsFunc(ends, isOwn) || !slices.ContainsFunc(ends, isUnlisted) ||
		a.address.Kind == fabric.ByGUID && (a.names(s.record, "") || a.names(s.record, "peer_"))
}

// admits reports whether a kind at its place is among those that it covers.
func (a *ack) admits(kind string) bool {
	return (a.Kind == "" || a.Kind == kind) && !slices.Contains(a.Except, kind)
}

// namesNode reports whether a name is that of a node with this description, or of its host.
func namesNode(name, description string) bool {
	node := fabric.Node{Type: fabric.CA}
	node.Describe(description)
	names := []string{node.Name, node.ShortName(), node.Host(), withoutDomain(node.Host())}
	return slices.ContainsFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
}

// namesHost reports whether a name is "HOST" or "HOST DEVICE". A device alone names nothing, since every host has an mlx5_0.
func namesHost(name, host, device string) bool {
	namedHost, namedDevice, hasDevice := strings.Cut(name, " ")
	if host == "" || hasDevice && !strings.EqualFold(namedDevice, device) {
		return false
	}
	// Either may lack the domain, but two domains are two hosts.
	return strings.EqualFold(namedHost, host) ||
		strings.EqualFold(namedHost, withoutDomain(host)) ||
		strings.EqualFold(withoutDomain(namedHost), host)
}

func withoutDomain(host string) string {
	short, _, _ := strings.Cut(host, ".")
	return short
}

// growthTo says how a finding at its place is worse than it allows, or is "".
func (a *ack) growthTo(s subject) string {
	if a.From.IsZero() && s.isAfter("worsened", a.Time) {
		return "it got worse at " + s.localTime("worsened")
	}
	return sighting{Severity: a.Severity, Level: a.Levels[s.Kind]}.growthTo(s.sighting)
}
