package ibdiagnet

import (
	"errors"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
)

var managerColumns = []string{"NodeGUID", "PortNumber", "SmState"}

// addManagers gives a sweep the rows of SM_INFO. The column Sm_Key is never read.
func (d *Dump) addManagers(sweep *reading.Sweep, p *parser, s *section) {
	heard := map[*fabric.Port]*reading.Values{}
	err := s.each(managerColumns, func(r *row) {
		port := p.port(r, "NodeGUID", "PortNumber")
		values := reading.ManagerValues(r.number("SmState", 8), r.optional("Priority", 4), r.optional("ActCount", 32))
		if r.err == nil {
			heard[port.Agent()] = values
		}
	})
	if err == nil && s.cut {
		err = errManagersCut
	}
	if err != nil {
		// A part of the list could lack the master, or the second one.
		sweep.LoseRow(reading.Owner{}, reading.Managers, "", err)
		return
	}

	sweep.AddRow(reading.Owner{}, "", reading.Managers.NewValues(), d.Time)
	listed := map[uint64]bool{}
	for _, node := range d.Fabric.Nodes {
		for _, agent := range node.Agents() {
			values := heard[agent]
			if values == nil && agent.HasManager() {
				values = reading.UnheardManager(reading.ManagerUnknown)
			}
			if values != nil && !listed[agent.GUID] {
				listed[agent.GUID] = true
				sweep.AddManager(agent, values, d.Time)
			}
		}
	}
}

var errManagersCut = errors.New("the dump is cut short inside SM_INFO: copy the whole file again")
