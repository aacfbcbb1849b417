package record

import (
	"regexp"
	"slices"
	"strings"
)

// The columns of a table can have any names. These functions give them names that each format can take.

// MakeWayForType renames the field "type", which is the record's own, to TYPE_type.
func MakeWayForType(records []Record) {
	for _, r := range records {
		for i, f := range r.Fields {
			if f.Name == "type" {
				r.rename(i, r.Type+"_type")
			}
		}
	}
}

var notInSeriesName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// NameForSeries gives the fields names that Prometheus allows, so that count(*) becomes count. If no labels are declared,
// and their own would not tell the records apart, it numbers them in the field "index".
func NameForSeries(records []Record, declared []string) {
	seen, areAlike := map[string]bool{}, false
	for _, r := range records {
		for i, f := range r.Fields {
			if validLabel(f.Name) {
				continue
			}
			name := strings.Trim(notInSeriesName.ReplaceAllString(f.Name, "_"), "_")
			if !validLabel(name) {
				name = "column" + name
			}
			r.rename(i, name)
		}
		labels, _ := Shape{}.split(&r)
		labels = slices.DeleteFunc(labels, func(f Field) bool { return f.String() == "" })
		key := Value{Kind: Object, Items: labels}.String()
		areAlike = areAlike || seen[key]
		seen[key] = true
	}
	if !areAlike || declared != nil {
		return
	}
	for i := range records {
		r := &records[i]
		r.Fields = append(r.Fields, Integer("", uint64(i+1)))
		r.rename(len(r.Fields)-1, "index")
	}
}

// rename gives field i a name, with "row_" before it for as long as another field has that.
func (r *Record) rename(i int, name string) {
	for slices.ContainsFunc(r.Fields, func(f Field) bool { return f.Name == name }) {
		name = "row_" + name
	}
	r.Fields[i].Name = name
}
