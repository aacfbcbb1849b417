package fabric

import (
	"context"
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/mad"
)

// Options adjust discovery.
type Options struct {
	NoFDR10 bool // skip the vendor's query that tells FDR10 from QDR
	// Found, if set, gets each agent once its LID and its list of ports have been asked for. It may submit requests.
	Found func(agent *Port)
}

// ErrNoAnswer means that the node at which discovery was to start did not describe itself.
var ErrNoAnswer = errors.New("does not answer")

// sighting is what a probe through a port found at the far end.
type sighting struct {
	info      [40]byte // NodeInfo
	err       error
	probed    bool
	rechecked bool
}

type discovery struct {
	*Fabric
	client  *mad.Client
	options Options
	start   *Port
	radius  int         // hops beyond the start to explore; -1 for all
	seen    []*sighting // by Port.Index
	claims  []*Port     // likewise: for a port that has not been probed, the port whose probe arrived there
	waiting []*Port     // arrivals at new nodes that have not been read yet
	asked   int         // queries that are not done
	spare   []*query
	failed  map[*Node]error
}

// Discover finds every node that the local port reaches. It needs no subnet manager.
func Discover(ctx context.Context, client *mad.Client, options Options) (*Fabric, error) {
	d, err := explore(ctx, client, options, &Port{Routed: true}, -1)
	if errors.Is(err, ErrNoAnswer) {
		return nil, fmt.Errorf("the local port %w; if the fabric is protected, give its M_Key, or the manager's file of them with --m-keys", err)
	} else if err != nil {
		return nil, err
	}
	d.Origin = d.start
	d.noteLocalLinks()
	d.noteMissingPlanes()
	return d.Fabric, nil
}

// ReadRoute reads the node at the end of a route and, if neighbours is set, those cabled to it. It gives the port that answered.
func ReadRoute(ctx context.Context, client *mad.Client, options Options, route mad.Route, neighbours bool) (*Fabric, *Port, error) {
	radius := 0
	if neighbours {
		radius = 1
	}
	d, err := explore(ctx, client, options, &Port{Route: route, Routed: true}, radius)
	if err == nil && neighbours && len(route) > 0 {
		err = d.linkBack(ctx, route)
	}
	if err != nil {
		return nil, nil, err
	}
	d.Partial = true
	return d.Fabric, d.start.Agent(), nil
}

// ReadLID reads the node that has a LID, without its neighbours.
func ReadLID(ctx context.Context, client *mad.Client, options Options, lid uint16) (*Fabric, *Port, error) {
	at := &Port{Node: &Node{}}
	at.SetLID(lid, 0)
	d, err := explore(ctx, client, options, at, 0)
	if err != nil {
		return nil, nil, err
	}
	d.Partial = true
	return d.Fabric, d.start.Agent(), nil
}

// Ask makes r an SMP Get to an agent: by directed route where it has one, because LID routing of SMPs is not guaranteed.
func (p *Port) Ask(r *mad.Request, attribute *attr.Attribute, modifier uint8) *mad.Request {
	if p.Routed {
		return r.Directed(p.Route, attribute.ID, uint32(modifier))
	}
	return r.Routed(p.LID(), attribute.ID, uint32(modifier))
}

func explore(ctx context.Context, client *mad.Client, options Options, at *Port, radius int) (*discovery, error) {
	d := &discovery{Fabric: &Fabric{}, client: client, options: options, radius: radius, failed: map[*Node]error{}}
	reply, failure, err := client.Do(ctx, at.Ask(new(mad.Request), attr.NodeInfo, 0))
	if err != nil {
		return nil, err
	}
	if failure == nil {
		failure = checkNodeInfo(reply.Message.Data())
	}
	if failure != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoAnswer, failure)
	}
	d.start = d.place(d.AddFromInfo(reply.Message.Data()), reply.Message.Data())
	agent := d.start.Agent()
	agent.Route, agent.Routed, agent.Info = at.Route, at.Routed, at.Info
	d.readNode(d.start)
	if isLocal := at.Routed && at.Route == ""; isLocal {
		d.readLocalPlanes()
	}
	for more := true; more; more = d.testClaims() || d.joinSightings() || d.shortenRoutes() {
		if err := client.Run(ctx); err != nil {
			return nil, err
		}
	}
	d.sortNearestFirst(d.start)
	d.listProblems()
	d.FindSharedLIDs()
	return d, nil
}

// readLocalPlanes starts on the other planes of the local port, each of which may lead to switches of its own.
func (d *discovery) readLocalPlanes() {
	n := d.start.Node
	for _, number := range []byte(d.client.Local().Planes) {
		if number == 0 || int(number) > n.NumPorts() || n.Ports[number] != nil {
			continue
		}
		plane := d.AddPort(n, number, d.start.GUID)
		plane.Routed = true
		d.makeRoom()
		d.readPort(plane, d.announce(plane))
	}
}

func checkNodeInfo(info []byte) error {
	kind, ports, arrival := NodeType(nodeType.Get(info)), nodePorts.Get(info), nodeArrival.Get(info)
	if kind < CA || kind > Router || ports == 255 || arrival > ports || arrival == 0 && kind != Switch {
		return fmt.Errorf("its NodeInfo is impossible (type %d, port %d of %d)", kind, arrival, ports)
	}
	return nil
}

// place gives the port of n at which a NodeInfo query arrived.
func (d *discovery) place(n *Node, info []byte) *Port {
	if n.Type == Switch {
		d.AddSwitchPorts(n, nodePortGUID.Get(info))
	}
	arrival := d.AddPort(n, uint8(nodeArrival.Get(info)), nodePortGUID.Get(info))
	d.makeRoom()
	return arrival
}

func (d *discovery) makeRoom() {
	for len(d.seen) < d.ports {
		d.seen, d.claims = append(d.seen, nil), append(d.claims, nil)
	}
}

// readWaiting starts on new nodes, nearest first. It keeps the queue of SMPs long enough to spread the window over
// many nodes, and no longer, which saves memory and cache misses on a large fabric.
func (d *discovery) readWaiting() {
	for len(d.waiting) > 0 && d.asked < 32*d.client.Config().SMPWindow {
		arrival := d.waiting[0]
		d.waiting = d.waiting[1:]
		d.readNode(arrival)
	}
}

// readNode reads a new node, starting from the port that was reached.
func (d *discovery) readNode(arrival *Port) {
	n, agent := arrival.Node, arrival.Agent()
	d.get(agent, attr.NodeDescription, nil)
	if n.Type != Switch {
		d.readPort(arrival, d.announce(arrival))
		return
	}
	// Port 0 comes first, since its capabilities say how to read the others.
	d.readPort(agent, func(error) {
		d.get(agent, attr.SwitchInfo, d.announce(agent))
		next, patience := 1, mad.NewPatience(d.client)
		var step func(error)
		step = func(err error) {
			if patience.Keep(err) && next < len(n.Ports) {
				next++
				d.readPort(n.Ports[next-1], step)
			}
		}
		step(nil)
		step(nil)
	})
}

func (d *discovery) announce(agent *Port) func(error) {
	if d.options.Found == nil {
		return nil
	}
	return func(error) { d.options.Found(agent) }
}

func (d *discovery) readPort(p *Port, then func(error)) { d.get(p, attr.PortInfo, then) }

// store keeps an attribute that was read of p or its node, and follows it up.
func (d *discovery) store(p *Port, attribute *attr.Attribute, data []byte) {
	switch attribute {
	case attr.NodeDescription:
		p.Node.Describe(string(data))
	case attr.SwitchInfo:
		copy(p.Node.SwitchInfo[:], data)
	case attr.MlnxExtPortInfo:
		for view, field := range FDR10Fields {
			p.FDR10[view] = field.Get(data)&1 == 1
		}
	case attr.PortInfo:
		if p.SetInfo(data); p.mayBeFDR10() && !d.options.NoFDR10 {
			d.get(p, attr.MlnxExtPortInfo, nil)
		}
		if p.Peer == nil && d.leadsOn(p) && d.claims[p.Index] == nil {
			d.probe(p)
		}
	}
}

// leadsOn reports whether discovery should look through p.
func (d *discovery) leadsOn(p *Port) bool {
	hops := len(p.Agent().Route)
	isLocal := p.Node.Type != Switch && hops == 0 && d.start.SendsThrough(p)
	forwards := p.Node.Type == Switch && p.Number != 0 || isLocal
	return forwards && p.LinkUp() && (d.radius < 0 || hops-len(d.start.Agent().Route) < d.radius)
}

// probe asks who is at the other end of p's cable.
func (d *discovery) probe(p *Port) {
	s := d.seen[p.Index]
	if s == nil {
		s = new(sighting)
		d.seen[p.Index] = s
	}
	if len(p.Agent().Route) >= mad.MaxHops {
		return
	}
	q := d.query(p, attr.NodeInfo)
	q.sighting = s
	d.client.Submit(p.askWhoIsBeyond(&q.Request))
}

// askWhoIsBeyond makes r a query for the NodeInfo at the other end of p's cable.
func (p *Port) askWhoIsBeyond(r *mad.Request) *mad.Request {
	r.Directed(p.Agent().Route.Through(p.Number), attr.NodeInfo.ID, 0)
	r.Callee = mad.Callee{GUID: p.Node.GUID, Port: p.Number, Beyond: true}
	return r
}

// Callee names an agent in a request.
func (p *Port) Callee() mad.Callee { return mad.Callee{GUID: p.Node.GUID, Port: p.Number} }

// sight takes the outcome of a probe through p.
func (d *discovery) sight(p *Port, s *sighting, info []byte, err error) {
	if err == nil {
		err = checkNodeInfo(info)
	}
	if s.probed, s.err = true, err; err != nil {
		return
	}
	copy(s.info[:], info)
	// A known switch waits for joinSightings: it may be another one with the same GUID.
	if known := d.WithGUID(nodeGUID.Get(info)); p.Peer == nil && (len(known) == 0 || NodeType(nodeType.Get(info)) != Switch) {
		d.arrive(p, info)
	} else if len(known) == 1 && sameShape(known[0], info) && !s.rechecked {
		if far := known[0].Ports[nodeArrival.Get(info)]; far != nil && !far.Known && far.Peer == nil {
			d.claims[far.Index] = p
		}
	}
}

// arrive adds what was seen from a port: a new node, or another port of a known adapter.
func (d *discovery) arrive(from *Port, info []byte) {
	if plane := d.localPlane(info); plane != nil && plane.Peer == nil {
		Connect(from, plane)
		d.seen[from.Index] = nil
		return
	}
	var n *Node
	for _, known := range d.WithGUID(nodeGUID.Get(info)) {
		if known.Type != Switch && sameShape(known, info) && known.Ports[nodeArrival.Get(info)] == nil {
			n = known
		}
	}
	isNew := n == nil
	if isNew && len(d.Nodes) >= MaxNodes {
		d.seen[from.Index].err = fmt.Errorf("the fabric has more than %d nodes", MaxNodes)
		return
	} else if isNew {
		n = d.AddFromInfo(info)
	}
	arrival := d.place(n, info)
	arrival.Agent().Route, arrival.Agent().Routed = from.Agent().Route.Through(from.Number), true
	Connect(from, arrival)
	d.seen[from.Index] = nil
	if isNew {
		d.waiting = append(d.waiting, arrival)
		d.readWaiting()
	} else {
		d.readPort(arrival, d.announce(arrival))
	}
}

// localPlane gives the plane of the local port that a NodeInfo describes, or nil. Where planes are joined, discovery
// can come back to one before its own probe has been answered.
func (d *discovery) localPlane(info []byte) *Port {
	n := d.start.Node
	if nodeGUID.Get(info) != n.GUID || !sameShape(n, info) {
		return nil
	}
	if port := n.Ports[nodeArrival.Get(info)]; port != nil && port.Planes() != nil && port.Route == "" {
		return port
	}
	return nil
}

func sameShape(n *Node, info []byte) bool {
	return n.Type == NodeType(nodeType.Get(info)) && n.NumPorts() == int(nodePorts.Get(info))
}

// linkBack finds the neighbour through which a route reaches an adapter, which cannot be probed from the adapter itself.
func (d *discovery) linkBack(ctx context.Context, route mad.Route) error {
	if d.start.Peer != nil {
		return nil
	}
	before, err := explore(ctx, d.client, d.options, &Port{Route: route[:len(route)-1], Routed: true}, 0)
	if err != nil {
		return err
	}
	if ports, exit := before.start.Node.Ports, int(route[len(route)-1]); exit < len(ports) && ports[exit] != nil {
		for _, p := range ports {
			if p != nil {
				p.Index += d.ports
			}
		}
		d.ports += before.ports
		d.Nodes = append(d.Nodes, before.start.Node)
		Connect(d.start, ports[exit])
	}
	return nil
}
