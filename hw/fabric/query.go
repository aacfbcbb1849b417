package fabric

import (
	"fmt"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/mad"
)

// query is one SMP of a discovery. It is used again, so that a MAD costs no allocation.
type query struct {
	mad.Request
	discovery *discovery
	port      *Port
	attribute *attr.Attribute
	then      func(error)
	sighting  *sighting // set for a probe
}

func (d *discovery) query(p *Port, attribute *attr.Attribute) (q *query) {
	if n := len(d.spare); n > 0 {
		q, d.spare = d.spare[n-1], d.spare[:n-1]
	} else {
		q = &query{discovery: d}
		q.Done = q.done
	}
	d.asked++
	q.port, q.attribute, q.then, q.sighting = p, attribute, nil, nil
	return q
}

// get asks p's agent about p or its node. A failure marks the node, and then runs either way.
func (d *discovery) get(p *Port, attribute *attr.Attribute, then func(error)) {
	q, modifier := d.query(p, attribute), uint8(0)
	if q.then = then; attribute == attr.PortInfo || attribute == attr.MlnxExtPortInfo {
		modifier = p.Number
	}
	d.client.Submit(p.Agent().Ask(&q.Request, attribute, modifier))
}

func (q *query) done(reply *mad.Packet, err error) {
	d, p := q.discovery, q.port
	var data []byte
	if err == nil {
		data = reply.Message.Data()
	}
	switch {
	case q.sighting != nil:
		d.sight(p, q.sighting, data, err)
	case err == nil:
		d.store(p, q.attribute, data)
	case q.attribute != attr.MlnxExtPortInfo && d.failed[p.Node] == nil:
		d.failed[p.Node] = fmt.Errorf("%s: %w", q.attribute.Name, err)
	}
	if q.then != nil {
		q.then(err)
	}
	d.spare, d.asked = append(d.spare, q), d.asked-1
	d.readWaiting()
}
