package acks

import (
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

// subjectFields names the field of a record that holds each type of place.
var subjectFields = map[string]string{"Port": "port", "Node": "node", "HostLink": "link"}

// coveringUnchecked gives nil unless every place of an unchecked record is acknowledged. Of their acknowledgements it
// gives the one that ends first, since the record counts again from then on.
func coveringUnchecked(c engine.Call, acks *index, fields engine.Table, now time.Time) (soonest *ack) {
	for _, place := range placesOf(c, fields) {
		s := subjectOf(&record.Record{Fields: c.RecordFields(place)})
		s.Kind, s.Counter = fields.Text("kind"), fields.Text("counter")
		covering := acks.coveringUnchecked(s, fields.Text("explained_by"), now)
		if covering == nil {
			return nil
		}
		if soonest == nil || covering.Until.Before(soonest.Until) {
			soonest = covering
		}
	}
	return soonest
}

// placesOf gives the fields that name each place of an unchecked record, or nil if it has one that no address can name.
func placesOf(c engine.Call, fields engine.Table) (places []*lua.LTable) {
	list, isList := fields.Get("places").(*lua.LTable)
	if !isList || list.Len() == 0 {
		if fields.Has("port") || fields.Has("node") || fields.Has("link") {
			return []*lua.LTable{fields.LTable}
		}
		return nil
	}

	for _, item := range engine.Items(list) {
		object, isObject := engine.As[engine.Object](item)
		if !isObject || subjectFields[object.TypeName()] == "" {
			return nil
		}
		place := bind.Table(c, bind.Named(subjectFields[object.TypeName()], item))
		if object.TypeName() == "HostLink" {
			place.RawSetString("host", fields.Get("host")) // a local link does not say whose it is
		}
		places = append(places, place)
	}
	return places
}
