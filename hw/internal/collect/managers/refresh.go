package managers

import (
	"context"
	"maps"
	"weak"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

// A topology is kept while its cables hold, but a manager can start, or change a setting, with no counter showing it.
// So each sweep reads a share of the ports again.
const (
	mostShares = 20
	leastShare = 64 // ports; so few cost nothing, and a small fabric need not wait for its turn
)

// series stands for the sweeps of the same ports of one topology, without keeping that alive.
type series struct {
	firstNode weak.Pointer[fabric.Node]
	ports     int
}

// nextTurn counts the earlier sweeps of a series. In the first, discovery has only just read the ports.
func (r *Reader) nextTurn(firstNode *fabric.Node, ports int) int {
	if r.turns == nil {
		r.turns = map[series]int{}
	}
	maps.DeleteFunc(r.turns, func(s series, _ int) bool { return s.firstNode.Value() == nil })
	this := series{weak.Make(firstNode), ports}
	turn := r.turns[this]
	r.turns[this]++
	return turn
}

// refresh brings the settings of some ports up to date in their topology.
func refresh(ctx context.Context, client *mad.Client, ports []*fabric.Port, turn int, followed uint16) error {
	shares := min(len(ports)/leastShare+1, mostShares)
	var due, others []*fabric.Port
	for i, port := range ports {
		isItsTurn := turn > 0 && i%shares == turn%shares
		followsAnother := port.ManagerLID() != 0 && port.ManagerLID() != followed
		if isItsTurn || followsAnother {
			due = append(due, port)
		} else {
			others = append(others, port)
		}
	}

	changed, err := reread(ctx, client, due)
	if changed && err == nil {
		// A manager changes all ports alike, and a mix of old and new values would look like a fault.
		_, err = reread(ctx, client, others)
	}
	return err
}

// workingPorts lists the active agents that a sweep has read, or of a sweep of rows those of its nodes.
func workingPorts(sweep *reading.Sweep, withSwitchPorts bool) (ports []*fabric.Port) {
	listed := map[*fabric.Port]bool{} // of the agents, since any other port comes once
	add := func(port *fabric.Port) {
		isWorking := port.Number == 0 || port.State() == fabric.StateActive
		isWanted := withSwitchPorts || port == port.Agent()
		if isWorking && isWanted && port.Known && !listed[port] {
			ports = append(ports, port)
		}
		if port == port.Agent() {
			listed[port] = true
		}
	}
	for i := range sweep.Entries {
		if e := &sweep.Entries[i]; e.Err == nil {
			add(e.Port.Agent())
			add(e.Port)
		}
	}
	if len(sweep.Entries) > 0 {
		return ports
	}
	for _, node := range sweep.Nodes {
		for _, agent := range node.Agents() {
			add(agent)
		}
	}
	return ports
}

// reread reports whether any of some ports has other settings now. One that does not answer keeps those that it had.
func reread(ctx context.Context, client *mad.Client, ports []*fabric.Port) (changed bool, err error) {
	isSilent := map[*fabric.Node]bool{}
	ask := func(port *fabric.Port, a *attr.Attribute, update func([]byte) bool, then func()) {
		request := port.Agent().Ask(new(mad.Request), a, port.Number)
		request.Attempts = 1
		request.Done = func(reply *mad.Packet, err error) {
			if err != nil {
				isSilent[port.Node] = true
			} else if !reply.Message.AllOnes() && update(reply.Message.Data()) {
				changed = true
			}
			then()
		}
		client.Submit(request)
	}

	var askNext func()
	askNext = func() {
		for len(ports) > 0 && isSilent[ports[0].Node] {
			ports = ports[1:]
		}
		if len(ports) == 0 {
			return
		}
		port := ports[0]
		ports = ports[1:]
		then := askNext
		if port.Number == 0 {
			then = func() { ask(port, attr.SwitchInfo, port.Node.UpdateLifetime, askNext) }
		}
		ask(port, attr.PortInfo, port.UpdateSettings, then)
	}
	for range client.Config().SMPWindow {
		askNext()
	}
	err = client.Run(ctx)
	return changed, err
}
