// Package managers finds the subnet managers and asks each for its state. It sends only Gets: a Set of SMInfo would
// demote a manager.
package managers

import (
	"context"
	"errors"
	"slices"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/sa"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

// longWait is how many timeouts a silent manager gets for its last chance. A process answers, and it may be busy.
const longWait = 3

var (
	portManager = attr.PortInfo.Field("SMLid")
	portCaps    = attr.PortInfo.Field("CapMask")
	smGUID      = attr.SMInfo.Field("SMGuid")
	smState     = attr.SMInfo.Field("SMState")
	smPriority  = attr.SMInfo.Field("Priority")
	smActivity  = attr.SMInfo.Field("ActCount")
)

// Reader fills the sets reading.Managers and reading.Settings.
type Reader struct {
	turns map[series]int
}

// candidate is a port at which a manager may run.
type candidate struct {
	port     *fabric.Port
	isPlaced bool // the topology has it; otherwise only its LID is known
	isMaster bool
	failure  error
	values   *reading.Values // nil if no manager runs there
}

// Fill brings the swept ports' settings up to date, and adds the rows of those sets that a list has.
func (r *Reader) Fill(ctx context.Context, client *mad.Client, sweep *reading.Sweep, sets *reading.SetList) error {
	if len(sweep.Nodes) == 0 || client.Local().NoSMP {
		return nil
	}
	local, failure, err := client.Do(ctx, new(mad.Request).Directed("", attr.PortInfo.ID, 0))
	if err != nil {
		return err
	}
	if failure != nil {
		for _, set := range []*reading.Set{reading.Managers, reading.Settings} {
			if sets.Has(set) {
				sweep.LoseRow(reading.Owner{}, set, "", failure)
			}
		}
		return nil
	}
	followed := uint16(portManager.Get(local.Message.Data()))
	ports := workingPorts(sweep, sets.Has(reading.Settings))
	if err := refresh(ctx, client, ports, r.nextTurn(sweep.Nodes[0], len(ports)), followed); err != nil {
		return err
	}

	if sets.Has(reading.Settings) {
		values := reading.Settings.NewValues()
		values.Gauge("settings_followed", float64(len(ports)))
		sweep.AddRow(reading.Owner{}, "", values, client.Now())
	}
	if !sets.Has(reading.Managers) {
		return nil
	}
	return askManagers(ctx, client, sweep, followed)
}

// askManagers adds the rows of the whole topology's managers, whichever of its ports were swept.
func askManagers(ctx context.Context, client *mad.Client, sweep *reading.Sweep, followed uint16) error {
	candidates := findCandidates(sweep.Nodes, followed)
	for _, c := range candidates {
		c.ask(client, false)
	}
	if err := client.Run(ctx); err != nil {
		return err
	}

	search := reading.Managers.NewValues()
	if mad.ValidLID(followed) {
		search.Count("followed_lid", uint64(followed))
	}
	if !slices.ContainsFunc(candidates, func(c *candidate) bool { return c.isMaster }) {
		// Only a master serves the SA, so it is a second witness before anybody says that there is none.
		_, failure, err := sa.New(client, followed).NodeInfo(ctx, client.Local().LID)
		if err != nil {
			return err
		}
		if failure == nil {
			search.Count("sa_answers", 1)
		}
	}
	sweep.AddRow(reading.Owner{}, "", search, client.Now())
	addRows(sweep, candidates, client)
	return nil
}

// addRows gives each port GUID one row, although two nodes may share it.
func addRows(sweep *reading.Sweep, candidates []*candidate, client *mad.Client) {
	listed := map[uint64]bool{}
	for _, c := range candidates {
		if c.values != nil && !listed[c.port.GUID] {
			listed[c.port.GUID] = true
			sweep.AddManager(c.port, c.values, client.Now())
		}
	}
}

// ask submits a Get of SMInfo. After a failure, the port says whether a manager should have answered.
func (c *candidate) ask(client *mad.Client, isLastChance bool) {
	request := c.port.Ask(new(mad.Request), attr.SMInfo, 0)
	if isLastChance {
		request.Attempts, request.Patience = 1, longWait*client.Config().Timeout
	}
	request.Done = func(reply *mad.Packet, err error) {
		switch c.failure = err; {
		case err == nil:
			c.take(reply.Message.Data())
		case !isLastChance:
			c.askPort(client)
		}
	}
	client.Submit(request)
}

func (c *candidate) take(info []byte) {
	c.values = reading.ManagerValues(smState.Get(info), smPriority.Get(info), smActivity.Get(info))
	c.isMaster = smState.Get(info) == attr.SMMaster
	if !c.isPlaced {
		c.port.GUID = smGUID.Get(info)
	}
}

func (c *candidate) askPort(client *mad.Client) {
	request := c.port.Ask(new(mad.Request), attr.PortInfo, c.port.Number)
	request.Done = func(reply *mad.Packet, err error) {
		// Linux answers "unsupported" where no process takes the request.
		isUnheard := errors.Is(c.failure, mad.ErrLost) || mad.Unsupported(c.failure)
		switch {
		case !c.isPlaced && errors.Is(err, mad.ErrLost):
			// The manager's node has left the fabric.
		case err == nil && portCaps.Get(reply.Message.Data())&attr.IsSM == 0:
			c.port.SetManager(false)
		case err == nil && isUnheard:
			c.values = reading.UnheardManager(reading.ManagerSilent)
			c.ask(client, true)
		default:
			c.values = reading.UnheardManager(reading.ManagerUnknown)
		}
	}
	client.Submit(request)
}

// findCandidates lists the ports that say that they have a manager, and the one that the local port follows. A saved
// topology may know nothing of the first.
func findCandidates(swept []*fabric.Node, followed uint16) (candidates []*candidate) {
	type place struct {
		node *fabric.Node
		lid  uint16 // the planes of a port share it, and one manager
	}
	listed := map[place]bool{}
	hasFollowed := !mad.ValidLID(followed)
	for _, node := range connectedTo(swept) {
		for _, agent := range node.Agents() {
			at := place{node, agent.LID()}
			isFollowed := mad.ValidLID(followed) && agent.LID() == followed
			if (agent.HasManager() || isFollowed) && !listed[at] {
				listed[at] = true
				hasFollowed = hasFollowed || isFollowed
				candidates = append(candidates, &candidate{port: agent, isPlaced: true})
			}
		}
	}
	if !hasFollowed {
		bare := &fabric.Port{Node: &fabric.Node{Type: fabric.CA}}
		bare.SetLID(followed, 0)
		candidates = append(candidates, &candidate{port: bare})
	}
	return candidates
}

// connectedTo lists some nodes, and all that cables lead to from them.
func connectedTo(some []*fabric.Node) []*fabric.Node {
	nodes := slices.Clone(some)
	listed := make(map[*fabric.Node]bool, len(nodes))
	for _, node := range nodes {
		listed[node] = true
	}
	for i := 0; i < len(nodes); i++ {
		for _, port := range nodes[i].Ports {
			if port != nil && port.Peer != nil && !listed[port.Peer.Node] {
				listed[port.Peer.Node] = true
				nodes = append(nodes, port.Peer.Node)
			}
		}
	}
	return nodes
}
