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
	version    = 1
	// muchWorse is how many times its level a fault must reach to end its acknowledgement.
	muchWorse = 10
)

// ack is one line of the file.
type ack struct {
	Address string    `json:"address"`
	Label   string    `json:"label,omitempty"` // for people
	Kind    string    `json:"kind,omitempty"`
	Until   time.Time `json:"until"`
	By      string    `json:"by,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	Note    string    `json:"note,omitempty"`

	// How bad the fault was when it was acknowledged.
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
	case a.Severity != "" && !slices.Contains(engine.Severities, a.Severity):
		return a, errors.New("the severity must be critical, major or minor")
	}
	return a, nil
}

// names reports whether the address is one end of a finding. The prefix is "" or "peer_".
func (a ack) names(finding *record.Record, prefix string) bool {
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

// isAt reports whether the address is a record's subject, or the far end of its cable.
func (a ack) isAt(r *record.Record) bool { return a.names(r, "") || a.names(r, "peer_") }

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

// isOutgrownBy reports whether a fault has got worse since it was acknowledged.
func (a ack) isOutgrownBy(finding *record.Record) bool {
	severity := slices.Index(engine.Severities, finding.Get("severity").String())
	if a.Severity != "" && severity >= 0 && severity < slices.Index(engine.Severities, a.Severity) {
		return true
	}
	if worsened, err := time.Parse(time.RFC3339, finding.Get("worsened").String()); err == nil && !a.Time.IsZero() && worsened.After(a.Time) {
		return true
	}
	level := a.Levels[finding.Get("kind").String()]
	return level > 0 && finding.Get("level").Float() >= muchWorse*level
}

func (a ack) covers(finding *record.Record, now time.Time) bool {
	isKind := a.Kind == "" || a.Kind == finding.Get("kind").String()
	return now.Before(a.Until) && isKind && a.isAt(finding) && !a.isOutgrownBy(finding)
}
